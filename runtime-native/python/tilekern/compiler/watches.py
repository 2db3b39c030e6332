"""What a launch checks where a value has no place to be read from again."""

from __future__ import annotations

import pickle
from collections.abc import Callable
from types import ModuleType
from typing import Any

from tilekern import _native
from tilekern.language.names import expression_of


def own_copy(value: Any) -> Any:
    """Of lists, dicts and sets, which a function may change. Other objects keep their identity."""
    if type(value) is dict:
        return {key: own_copy(item) for key, item in value.items()}
    return type(value)(map(own_copy, value)) if type(value) in (list, tuple, set) else value


class Failure:
    """Stands for the result of a call that raised, which a kernel may have asked about with `hasattr`."""


def _pickled(value: Any) -> bytes | None:
    try:
        return pickle.dumps(value)
    except Exception:
        return None


class Replay:
    """A call that is made again at each launch, since it may read anything."""

    def __init__(self, call: Callable[[], Any], result: Any) -> None:
        self._call = call
        self._constants: dict[Any, Any] = {}
        self._fingerprint = _native.fingerprint(result, self._constants)
        # Only an object can be made anew and yet be the same.
        self._pickle = _pickled(result) if self._constants else None
        self.gives_scalar = isinstance(result, (int, float, str))

    @property
    def holds(self) -> bool:
        try:
            result = self._call()
        except Exception:
            result = Failure
        if _native.fingerprint(result, self._constants.copy()) == self._fingerprint:
            return True
        return self._pickle is not None and _pickled(result) == self._pickle


class Never:
    """Stands for what cannot be checked, so that every launch translates the kernel again."""

    holds = False


# Counts the assignments to the language's modules, which is quicker than reading each name that a kernel uses.
language_edits = {"count": 0}


class WatchedModule(ModuleType):
    def __setattr__(self, name: str, value: Any) -> None:
        is_first_use = name not in vars(self) and expression_of(value) is not None
        is_same = name == "__class__" or vars(self).get(name, Never) is value
        super().__setattr__(name, value)
        language_edits["count"] += not (is_first_use or is_same or isinstance(value, ModuleType))

    def __delattr__(self, name: str) -> None:
        super().__delattr__(name)
        language_edits["count"] += 1
