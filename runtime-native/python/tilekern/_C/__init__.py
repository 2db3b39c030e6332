"""The part of Triton's extension module that programs call."""
