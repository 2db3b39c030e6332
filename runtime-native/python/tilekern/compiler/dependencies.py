"""What a function may read, judged from the names that it mentions."""

from __future__ import annotations

import dis
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache, partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from tilekern.language.types import constexpr

ABSENT = ...
# Nobody edits these while a program runs.
_LIBRARIES = ("numpy", "tilekern", "torch", "triton")
_STANDARD_FOLDER = os.path.dirname(os.__file__)
_VARIABLE = re.compile(r"(?<![.\w])[^\W\d]\w*")
_ATTRIBUTE = re.compile(r"(?<=\.)[^\W\d]\w*")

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


@lru_cache(maxsize=4096)
def _code_mentions(code: CodeType) -> tuple[frozenset[str], frozenset[str]]:
    """The outside variables that it reads, and every name that may be an attribute."""
    variables = {step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    attributes = set(code.co_names)
    for inner in (_code_mentions(each) for each in code.co_consts if isinstance(each, CodeType)):
        variables |= inner[0]
        attributes |= inner[1]
    return frozenset(variables.union(code.co_freevars)), frozenset(attributes)


def _mentions(function: Any) -> tuple[Iterable[str], frozenset[str]]:
    if isinstance(function, FunctionType):
        return _code_mentions(function.__code__)
    variables = set(_VARIABLE.findall(function.src)).difference(function.fn.__code__.co_varnames)
    return variables, frozenset(_ATTRIBUTE.findall(function.src))


def is_library(value: Any) -> bool:
    if isinstance(value, FunctionType):
        module = value.__globals__.get("__name__", "")
    else:
        module = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    package = str(module).partition(".")[0]
    if package in sys.stdlib_module_names:
        # A script's own module may share a name with one of Python's, but then it lies elsewhere.
        return (getattr(sys.modules.get(package), "__file__", None) or _STANDARD_FOLDER).startswith(_STANDARD_FOLDER)
    return package in _LIBRARIES


def _stands_for(value: Any) -> Any:
    """What is behind a mere wrapper, or ABSENT."""
    if isinstance(value, constexpr):
        return value.value
    if isinstance(value, (MethodType, staticmethod, classmethod)):
        return value.__func__
    if isinstance(value, (property, cached_property, partial)):
        return value.fget if isinstance(value, property) else value.func
    return ABSENT if isinstance(value, ModuleType) else _own_names(value).get("__wrapped__", ABSENT)


def _own_names(value: Any) -> Mapping[str, Any]:
    names = getattr(value, "__dict__", None)
    return names if isinstance(names, Mapping) else {}


def reachable(function: Any, arguments: Iterable[Any] = ()) -> Iterator[tuple[Any, str, Any]]:
    """The owner, name and value of all that calling a function may read, through the functions that it mentions too."""
    seen: dict[tuple[int, frozenset[str]], Any] = {}
    # Each value, with the attributes that the function which mentions it may read.
    pending: list[tuple[Any, frozenset[str]]] = [(function, frozenset(("__call__", "__init__")))]
    # Any function on the way may be handed these.
    objects = {id(each): each for each in arguments}
    while pending:
        value, names = pending.pop()
        has_source = hasattr(type(value), "_unsafe_update_src")
        is_function = has_source or isinstance(value, FunctionType)
        if (mark := (id(value), frozenset() if is_function else names)) in seen:
            continue
        seen[mark] = value
        if isinstance(value, MethodType):
            objects[id(value.__self__)] = value.__self__
        if (inner := _stands_for(value)) is not ABSENT:
            pending.append((inner, names))
        places: list[Place] = []
        if is_function and not is_library(plain := value.fn if has_source else value):
            variables, names = _mentions(value)
            places = [place_of(plain, name) for name in sorted(variables)]
            places.append((value, "_src" if has_source else "__code__"))
            pending += [(each, names) for each in objects.values()]
        elif not is_function and not (isinstance(value, (ModuleType, type)) and is_library(value)):
            places = [(value, name) for name in sorted(names) if name in _own_names(value)]
            if isinstance(value, type):
                pending += [(base, names) for base in value.__bases__]
            elif not isinstance(value, ModuleType) and _own_names(value):
                objects[id(value)] = value
                pending.append((type(value), names))
        for owner, name in places:
            if (found := read(owner, name)) is not ABSENT:
                yield owner, name, found
                pending.append((found, names))
