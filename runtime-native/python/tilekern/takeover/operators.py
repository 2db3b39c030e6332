"""Brings the implementations that libraries register for CUDA to the CPU that stands in for it."""

from __future__ import annotations

import contextvars
import functools
import numbers
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch

# Whether the innermost call into PyTorch would run on the CPU in a real run.
_calls_for_host = contextvars.ContextVar("calls_for_host", default=True)


def call(function: Callable[..., Any], args: Any, kwargs: dict[str, Any], on_host: bool) -> Any:
    outer = _calls_for_host.set(on_host)
    try:
        return function(*args, **kwargs)
    finally:
        _calls_for_host.reset(outer)


def _replaceable(name: Any) -> Any:
    """PyTorch's operator of this name, if its CPU kernel can be kept beside a replacement."""
    packet, _, overload = str(name).removeprefix("aten::").removeprefix("aten.").partition(".")
    operator = getattr(getattr(torch.ops.aten, packet, None), overload or "default", None)
    if operator is None or not hasattr(torch.library, "get_kernel"):
        return None
    return operator if torch._C._dispatch_has_computed_kernel_for_dispatch_key(operator.name(), "CPU") else None


def _as_operand(number: Any, others: Sequence[Any]) -> Any:
    """A tensor that promotes as the number does. A kernel that is written in Python gets `x * 2` with a plain 2."""
    wide = torch.tensor(number, dtype={float: torch.float64, complex: torch.complex128}.get(type(number)))
    other = next(filter(torch.is_tensor, others), wide if len(others) == 1 else number)
    wanted = torch.result_type(other, number)
    return wide if torch.result_type(other, wide) == wanted else wide.to(wanted)


def _replacing(operator: Any, replacement: Callable[..., Any]) -> Callable[..., Any]:
    """A CPU kernel that leaves to PyTorch's own the calls that are meant for the CPU."""
    own = torch.library.get_kernel(operator, "CPU")
    takes_tensor = [str(argument.type) == "Tensor" for argument in operator._schema.arguments]

    def own_kernel(keys: Any, wrapped: list[bool], *args: Any, **kwargs: Any) -> Any:
        boxed = [_as_operand(value, args) if is_wrapped else value for is_wrapped, value in zip(wrapped, args)]
        return own.call_boxed(keys, *boxed, **kwargs)

    def kernel(keys: Any, *args: Any, **kwargs: Any) -> Any:
        wrapped = [takes and isinstance(value, numbers.Number) for takes, value in zip(takes_tensor, args)]
        # PyTorch wraps a number as a CPU tensor, also on its way into an operation on the GPU.
        if _calls_for_host.get() or (any(wrapped) and not any(map(torch.is_tensor, args))):
            return call(own_kernel, (keys, wrapped, *args), kwargs, True)
        if kwargs.get("device") is not None:
            kwargs["device"] = torch.device("cuda", 0)
        # What the replacement does with the mode off, as the launch of a kernel does, is the host's work.
        return call(replacement, args, kwargs, True)

    return kernel


def redirect(with_stand_in: Callable[[Any], Any]) -> None:
    """An operator's implementation for CUDA becomes the CPU's. For a custom one, it takes the place of any other."""
    register = torch.library.Library.impl
    taken: dict[tuple[str, Any], str] = {}

    @functools.wraps(register)
    def impl(library: Any, op_name: Any, fn: Any, dispatch_key: str = "", **options: Any) -> None:
        key = dispatch_key or library.dispatch_key
        is_replacement = (library.ns, key) == ("aten", "CUDA") and not options.get("with_keyset")
        if is_replacement and (own := _replaceable(op_name)):
            fn, dispatch_key, options = _replacing(own, with_stand_in(fn)), "CPU", {**options, "with_keyset": True}
        elif library.ns not in ("aten", "prims") and fn is not torch.library.fallthrough_kernel:
            fn = with_stand_in(fn) if key in ("CPU", "CUDA", "CompositeExplicitAutograd") else fn
            if key in ("CPU", "CUDA"):
                earlier = taken.get((library.ns, op_name), key)
                if earlier == "CUDA" and key == "CPU":
                    return
                taken[library.ns, op_name], dispatch_key = key, "CPU"
                options |= {"allow_override": True} if earlier != key else {}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            register(library, op_name, fn, dispatch_key, **options)

    torch.library.Library.impl = impl
