"""Lets a PyTorch program that asks for "cuda" run on the CPU.

Every tensor lives in host memory. Those that would be on the CPU in a real run have a mark on their storage; the
others say that they are on `cuda:0`. Moving a tensor between the two kinds copies it, as it would with a GPU, so a
reference that was taken with `x.cpu()` does not change when a kernel writes to `x`.
"""

from __future__ import annotations

import contextvars
import functools
import numbers
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import torch
import torch.utils._device as default_device
from torch.overrides import TorchFunctionMode

from tilekern.takeover import cuda_module

CPU = torch.device("cpu")
CUDA = torch.device("cuda", 0)
Tensor = torch.Tensor
# Whether the innermost call into PyTorch would run on the CPU in a real run.
_calls_for_host = contextvars.ContextVar("calls_for_host", default=True)


def _storage(tensor: Any) -> Any:
    try:
        return tensor.untyped_storage()
    except RuntimeError:  # Sparse and wrapped tensors have none.
        return None


def _on_host(tensor: Any) -> bool:
    storage = _storage(tensor)
    # Memory that cannot be resized is borrowed, from NumPy for one.
    return storage is None or getattr(storage, "_on_host", not storage.resizable())


def _tensors(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, (list, tuple)):
            yield from (item for item in value if isinstance(item, Tensor))


def _place(result: Any, on_host: bool) -> Any:
    for tensor in _tensors([result]):
        if (storage := _storage(tensor)) is not None:
            storage._on_host = on_host
    return result


def _kind(device: Any) -> str:
    return "cuda" if isinstance(device, int) else str(torch.device(device).type)


def _device_of(tensor: Any) -> Any:
    return CUDA if tensor.is_cpu and not _on_host(tensor) else tensor.device


def _move(tensor: Any, device: Any, **options: Any) -> Any:
    kind = _kind(device)
    if kind not in ("cpu", "cuda"):
        return tensor.to(device, **options)
    options["copy"] = options.get("copy", False) or _on_host(tensor) != (kind == "cpu")
    return _place(tensor.to(CPU, **options), kind == "cpu")


def _to(tensor: Any, *args: Any, **options: Any) -> Any:
    rest = list(args)
    if "device" in options or not rest or isinstance(rest[0], torch.dtype):
        device = options.pop("device", None)
    elif isinstance(device := rest.pop(0), Tensor):
        device, rest = _device_of(device), [device.dtype, *rest]
    options.update(zip(("dtype", "non_blocking", "copy"), rest))
    return _move(tensor, _device_of(tensor) if device is None else device, **options)


def _converted(function: Callable[..., Any]) -> Callable[..., Any]:
    """`as_tensor` and its like move a tensor that they are given, and must not claim the memory of an array."""

    def convert(data: Any, dtype: Any = None, device: Any = None, **options: Any) -> Any:
        is_tensor = isinstance(data, Tensor)
        result = function(data, dtype=dtype, device=data.device if is_tensor else CPU, **options)
        _place(result, not is_tensor or _on_host(data))
        device = default_device.CURRENT_DEVICE if device is None else device
        return result if device is None else _move(result, device)

    return convert


SPECIAL: dict[Any, Callable[..., Any]] = {
    Tensor.device.__get__: _device_of,
    Tensor.is_cuda.__get__: lambda tensor: _device_of(tensor).type == "cuda",
    Tensor.is_cpu.__get__: lambda tensor: _device_of(tensor).type == "cpu",
    Tensor.get_device: lambda tensor: 0 if _device_of(tensor).type == "cuda" else -1,
    Tensor.to: _to,
    Tensor.type_as: lambda tensor, other: _to(tensor, other),
    Tensor.cpu: lambda tensor, **options: _move(tensor, CPU, **options),
    Tensor.cuda: lambda tensor, device=None, non_blocking=False, **options: _move(tensor, CUDA, **options),
    Tensor.pin_memory: lambda tensor, device=None: tensor,
    Tensor.record_stream: lambda tensor, stream: None,
    torch.as_tensor: _converted(torch.as_tensor),
    torch.asarray: _converted(torch.asarray),
    torch.device: torch.device,
    torch._C._nn._parse_to: torch._C._nn._parse_to,
}


def _call(function: Callable[..., Any], args: Any, kwargs: dict[str, Any], on_host: bool) -> Any:
    outer = _calls_for_host.set(on_host)
    try:
        return function(*args, **kwargs)
    finally:
        _calls_for_host.reset(outer)


class StandIn(TorchFunctionMode):  # type: ignore[misc]
    """While it handles a call the mode is off, so the functions above see tensors as they are."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = dict(kwargs or {})
        if (special := SPECIAL.get(function)) is not None:
            return special(*args, **kwargs)
        kwargs.pop("pin_memory", None)
        device = kwargs.get("device")
        if device is None and function in default_device._device_constructors():
            device = default_device.CURRENT_DEVICE
        if device is not None and (kind := _kind(device)) in ("cpu", "cuda"):
            return _place(_call(function, args, {**kwargs, "device": CPU}, kind == "cpu"), kind == "cpu")
        on_host = all(map(_on_host, _tensors([*args, *kwargs.values()])))
        result = _call(function, args, kwargs, on_host)
        return _place(result, True) if on_host else result


def _with_stand_in(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with StandIn():
            return function(*args, **kwargs)

    return wrapper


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
    other = next(_tensors(others), number)
    wanted = torch.result_type(other, number)
    return wide if torch.result_type(other, wide) == wanted else wide.to(wanted)


def _replacing(operator: Any, replacement: Callable[..., Any]) -> Callable[..., Any]:
    """A CPU kernel that leaves to PyTorch's own the calls that are meant for the CPU."""
    own = torch.library.get_kernel(operator, "CPU")
    takes_tensor = [str(argument.type) == "Tensor" for argument in operator._schema.arguments]

    def kernel(keys: Any, *args: Any, **kwargs: Any) -> Any:
        if _calls_for_host.get():
            boxed = [
                _as_operand(value, args) if takes and isinstance(value, numbers.Number) else value
                for takes, value in zip(takes_tensor, args)
            ]
            return own.call_boxed(keys, *boxed, **kwargs)
        if kwargs.get("device") is not None:
            kwargs["device"] = CUDA
        # What the replacement does with the mode off, as the launch of a kernel does, is the host's work.
        return _call(_with_stand_in(replacement), args, kwargs, True)

    return kernel


def _redirect_operators() -> None:
    """An operator's implementation for CUDA becomes the CPU's. For a custom one, it takes the place of any other."""
    register = torch.library.Library.impl
    taken: dict[tuple[str, Any], str] = {}

    @functools.wraps(register)
    def impl(library: Any, op_name: Any, fn: Any, dispatch_key: str = "", **options: Any) -> None:
        key = dispatch_key or library.dispatch_key
        if (library.ns, key) == ("aten", "CUDA") and not options.get("with_keyset") and (own := _replaceable(op_name)):
            fn, dispatch_key, options = _replacing(own, fn), "CPU", {**options, "with_keyset": True}
        elif library.ns not in ("aten", "prims") and fn is not torch.library.fallthrough_kernel:
            fn = _with_stand_in(fn) if key in ("CPU", "CUDA", "CompositeExplicitAutograd") else fn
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


def _enter_in_new_thread(*event: Any) -> None:
    sys.setprofile(None)
    StandIn().__enter__()


@functools.cache
def install() -> None:
    cuda_module.install()
    # Inductor would generate C++ for these tensors, and no kernel of ours.
    os.environ.setdefault("TORCHDYNAMO_DISABLE", "1")
    StandIn().__enter__()
    # A mode belongs to one thread, and is off inside the calls that it handles: operators, and `backward()`.
    _redirect_operators()
    threading.setprofile(_enter_in_new_thread)
    torch.autograd._engine_run_backward = _with_stand_in(torch.autograd._engine_run_backward)
