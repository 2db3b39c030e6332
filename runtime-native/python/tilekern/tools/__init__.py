"""Helpers for host code."""

from tilekern._lazy import lazy_exports

__getattr__ = lazy_exports(__name__, {})
