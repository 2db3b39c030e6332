"""What describes a target."""
