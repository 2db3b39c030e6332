"""Importing by name. A module that cannot be found is an unknown value, as it is for the `import` statement."""


def import_module(name: str) -> object:
    return __import__(name)
