"""The evaluator itself turns the attributes of an enum into its members."""

from _tilekern import as_enum, as_int_enum


@as_enum
class Enum:
    pass


@as_int_enum
class IntEnum:
    pass


class auto:  # noqa: N801
    pass


def unique(enumeration: type) -> type:
    return enumeration
