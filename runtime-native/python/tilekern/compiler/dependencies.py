"""What a function may read, judged from the names that it mentions."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from tilekern.language.types import constexpr

ABSENT = ...
# Nobody edits these while a program runs.
_LIBRARIES = {*sys.stdlib_module_names, "numpy", "tilekern", "torch", "triton"} - {"__main__"}
_IDENTIFIER = re.compile(r"[^\W\d]\w*")

# A dict and a key, or any other object and the name of an attribute.
Place = tuple[Any, str]


def read(owner: Any, name: str) -> Any:
    try:
        return owner.get(name, ABSENT) if type(owner) is dict else getattr(owner, name)
    except (AttributeError, ValueError):
        # The second is from a closure's variable that is not yet assigned.
        return ABSENT


def place_of(function: FunctionType, name: str) -> Place:
    """Where a function finds a name that is not its own."""
    if name in function.__code__.co_freevars and function.__closure__:
        return function.__closure__[function.__code__.co_freevars.index(name)], "cell_contents"
    return function.__globals__, name


def _code_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    yield from code.co_freevars
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_names(constant)


def is_library(value: Any) -> bool:
    if isinstance(value, FunctionType):
        module = value.__globals__.get("__name__", "")
    else:
        module = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    # A script's own module may share a name with one of Python's, but then it lies elsewhere.
    package = str(module).partition(".")[0]
    if package in sys.stdlib_module_names:
        return str(getattr(sys.modules.get(package), "__file__", None) or sys.base_prefix).startswith(sys.base_prefix)
    return package in _LIBRARIES


def reachable(function: Any, arguments: Iterable[Any] = ()) -> Iterator[tuple[Any, str, Any]]:
    """The owner, name and value of all that calling a function may read, through the functions that it mentions too."""
    seen: set[tuple[int, int]] = set()
    pending: list[tuple[Any, tuple[str, ...]]] = [(function, ("__call__", "__init__"))]
    given = list(arguments)
    while pending:
        value, names = pending.pop()
        is_function = isinstance(value, FunctionType) or hasattr(type(value), "_unsafe_update_src")
        if (mark := (id(value), 0 if is_function else hash(names))) in seen:
            continue
        seen.add(mark)
        places: list[Place] = []
        if isinstance(value, constexpr):
            pending.append((value.value, names))
        elif isinstance(value, MethodType):
            given.append(value.__self__)
            pending.append((value.__func__, names))
        elif isinstance(value, property):
            pending.append((value.fget, names))
        elif not isinstance(value, (ModuleType, FunctionType)) and "__wrapped__" in getattr(value, "__dict__", ()):
            pending.append((value.__wrapped__, names))
        elif is_function and not is_library(plain := getattr(value, "fn", value)):
            mentioned = _code_names(plain.__code__) if plain is value else _IDENTIFIER.findall(value.src)
            names = tuple(sorted(set(mentioned)))
            places = [place_of(plain, name) for name in names] + ([] if plain is value else [(value, "_src")])
            pending += [(argument, names) for argument in given]
        elif not is_function and not (isinstance(value, (ModuleType, type)) and is_library(value)):
            places = [(value, name) for name in names if name in getattr(value, "__dict__", ())]
            if not isinstance(value, (ModuleType, type)):
                given += [value] if places and not any(value is each for each in given) else []
                pending.append((type(value), names))
        for owner, name in places:
            if (found := read(owner, name)) is not ABSENT:
                yield owner, name, found
                pending.append((found, names))
