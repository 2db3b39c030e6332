"""A kernel's run-time values, as the Python functions that it calls see them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tilekern.language.names import known_as

BINARY_OPERATORS = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "truediv": "/",
    "floordiv": "//",
    "mod": "%",
    "pow": "**",
    "lshift": "<<",
    "rshift": ">>",
    "and": "&",
    "or": "|",
    "xor": "^",
}
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
UNARY_OPERATORS = {"neg": "-", "pos": "+", "invert": "~"}


class Handle:
    """A value of the compiler's. Whatever is done to it is done by the compile that it belongs to."""

    __slots__ = ("_index", "_reader")

    def __init__(self, reader: Any, index: int) -> None:
        self._reader = reader
        self._index = index

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or not self._reader.apply("hasattr", self, name):
            raise AttributeError(f"{self!r} has no attribute {name!r}")
        return self._reader.apply("getattr", self, name)

    def __call__(self, *args: Any, _semantic: Any = None, _generator: Any = None, **kwargs: Any) -> Any:
        return self._reader.apply(self, *args, **kwargs)

    def __hash__(self) -> int:
        return id(self)


def _forward(expression: str) -> Callable[..., Any]:
    return lambda self, *operands, _semantic=None: self._reader.apply(expression, self, *operands)


_METHODS = {
    **{name: f"lambda a, b: a {sign} b" for name, sign in (BINARY_OPERATORS | COMPARISONS).items()},
    **{f"r{name}": f"lambda b, a: a {sign} b" for name, sign in BINARY_OPERATORS.items()},
    **{name: f"lambda a: {sign}a" for name, sign in UNARY_OPERATORS.items()},
    **{"getitem": "lambda a, b: a[b]", "bool": "bool", "repr": "repr"},
}
for _name, _expression in _METHODS.items():
    setattr(Handle, f"__{_name}__", _forward(_expression))
Handle.__iter__ = lambda self: iter(self._reader.apply("list", self))  # type: ignore[attr-defined]


@known_as("tl.tensor")
class tensor(Handle):
    __slots__ = ()


@known_as("tl.tensor_descriptor")
class tensor_descriptor(Handle):
    __slots__ = ()
