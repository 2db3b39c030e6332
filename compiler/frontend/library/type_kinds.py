"""What `dtype.kind()` gives."""

from enum import Enum


class KIND(Enum):
    BOOLEAN = 0
    INTEGRAL = 1
    FLOATING = 2
