"""The commands capture, compare and fleet. docs/reporting.md describes them."""
