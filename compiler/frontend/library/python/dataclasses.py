"""The evaluator itself builds and compares the instances of a dataclass."""

from typing import Any

from _tilekern import as_dataclass


class Field:
    def __init__(self, make: Any) -> None:
        self.make = make


def dataclass(cls: Any = None, **options: Any) -> Any:
    return as_dataclass if cls is None else as_dataclass(cls)


def field(*, default: Any = None, default_factory: Any = None, **options: Any) -> Field:
    return Field(default_factory or (lambda: default))


def asdict(instance: Any) -> dict[str, Any]:
    return {name: getattr(instance, name) for name in type(instance)._fields}


def replace(instance: Any, /, **changes: Any) -> Any:
    return type(instance)(**{**asdict(instance), **changes})
