"""Lets a PyTorch program that asks for "cuda" run on the CPU.

Every tensor lives in host memory. Those that would be on the CPU in a real run have a mark on their storage; the
others say that they are on `cuda:0`. Moving a tensor between the two kinds copies it, as it would with a GPU, so a
reference that was taken with `x.cpu()` does not change when a kernel writes to `x`.
"""

from __future__ import annotations

import functools
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType
from typing import Any

import torch
import torch.utils._device as default_device
import torch.utils.checkpoint
from torch._subclasses import FakeTensorMode, fake_tensor
from torch.overrides import TorchFunctionMode

from tilekern.takeover import cuda_module, exporting, operators
from tilekern.takeover.placement import is_on_host, pin, storage_of

CPU = torch.device("cpu")
CUDA = torch.device("cuda", 0)
Tensor = torch.Tensor
_FAKE = torch._C._TorchDispatchModeKey.FAKE


def _tensors(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, (list, tuple)):
            yield from (item for item in value if isinstance(item, Tensor))


def _is_real(tensor: Any) -> bool:
    return not hasattr(tensor, "fake_mode")


def _place(result: Any, on_host: bool) -> Any:
    for tensor in _tensors([result]):
        if (storage := storage_of(tensor)) is not None:
            storage._on_host = on_host
    return result


def _kind(device: Any) -> str:
    return "cuda" if isinstance(device, int) else str(torch.device(device).type)


def _device_of(tensor: Any) -> Any:
    return CUDA if tensor.is_cpu and not is_on_host(tensor) else tensor.device


def _move(tensor: Any, device: Any, **options: Any) -> Any:
    kind = _kind(device)
    if kind not in ("cpu", "cuda"):
        return tensor.to(device, **options)
    options["copy"] = options.get("copy", False) or is_on_host(tensor) != (kind == "cpu")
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
        _place(result, not is_tensor or is_on_host(data))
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
    Tensor.pin_memory: lambda tensor, device=None: pin(tensor),
    Tensor.record_stream: lambda tensor, stream: None,
    torch.as_tensor: _converted(torch.as_tensor),
    torch.asarray: _converted(torch.asarray),
    torch.device: torch.device,
    torch._C._nn._parse_to: torch._C._nn._parse_to,
}


_EMPTY = {torch.empty, torch.empty_like, torch.empty_strided, Tensor.new_empty, Tensor.new_empty_strided}


def _mark_unwritten(tensor: Any) -> None:
    """Fills it with what `--check` takes for memory that nothing wrote; see compiler/tensors/unwritten.h."""
    if tensor.is_cpu and type(tensor) is Tensor and (storage := storage_of(tensor)) is not None:
        whole = torch.empty(0, dtype=torch.uint8, device=CPU).set_(storage)
        whole[0::2], whole[1::2] = 0xFB, 0x7F


def _call_with_fakes(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    if function is torch.tensor and _kind(kwargs.get("device") or CPU) == "cuda":
        # It keeps its value in a real tensor, which a move to "cuda" would drop.
        return _relabel(function(*args, **{**kwargs, "device": CPU}), CUDA)
    try:
        return function(*args, **kwargs)
    except RuntimeError as error:
        if not any(words in str(error) for words in ("not linked with support for cuda", "CUDA error")):
            raise
    # Indexing and a few methods select the tensor's device first, which a PyTorch without CUDA cannot.
    on_gpu = _relabel([tensor for tensor in _tensors(args) if tensor.is_cuda], CPU)
    try:
        return _relabel(function(*args, **kwargs), CUDA)
    finally:
        _relabel(on_gpu, CUDA)


def _relabel(fakes: Any, device: Any) -> Any:
    for fake in _tensors([fakes]):
        fake.fake_device = device
    return fakes


class StandIn(TorchFunctionMode):  # type: ignore[misc]
    """While it handles a call the mode is off, so the functions above see tensors as they are."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = dict(kwargs or {})
        # A fake tensor, as compilers trace with, has no memory and can be on "cuda" by itself.
        if torch._C._get_dispatch_mode(_FAKE) is not None and not any(map(_is_real, _tensors(args))):
            return _call_with_fakes(function, args, kwargs)
        if (special := SPECIAL.get(function)) is not None:
            return special(*args, **kwargs)
        pins = kwargs.pop("pin_memory", None)
        result = self._call(function, args, kwargs)
        if function in _EMPTY and os.environ.get("TILEKERN_CHECK", "") not in ("", "0"):
            _mark_unwritten(result)
        return pin(result) if pins else result

    def _call(self, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        device = kwargs.get("device")
        if device is None and function in default_device._device_constructors():
            device = default_device.CURRENT_DEVICE
        if device is not None and (kind := _kind(device)) in ("cpu", "cuda"):
            return _place(operators.call(function, args, {**kwargs, "device": CPU}, kind == "cpu"), kind == "cpu")
        on_host = all(map(is_on_host, _tensors([*args, *kwargs.values()])))
        result = operators.call(function, args, kwargs, on_host)
        return _place(result, True) if on_host else result


def _with_stand_in(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with StandIn():
            return function(*args, **kwargs)

    return wrapper


def _without_mode(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def wrapper(tensor: Any) -> Any:
        with torch._C.DisableTorchFunction():
            return function(tensor)

    return wrapper


def _enter_in_new_thread(*event: Any) -> None:
    sys.setprofile(None)
    StandIn().__enter__()


def adapt(_: ModuleType) -> None:
    cuda_module.install()
    # Inductor would generate C++ for these tensors, and no kernel of ours.
    os.environ.setdefault("TORCHDYNAMO_DISABLE", "1")
    exporting.install(StandIn, _device_of)
    # Otherwise `as_tensor` and its like make a real tensor on "cuda" before they make the fake one.
    FakeTensorMode.avoid_device_init = True
    # A PyTorch that was built with CUDA would open the GPU for its first fake tensor.
    fake_tensor.init_gpu_context = lambda device: None
    StandIn().__enter__()
    # A mode belongs to one thread, and is off inside the calls that it handles: operators, and `backward()`.
    operators.redirect(_with_stand_in)
    threading.setprofile(_enter_in_new_thread)
    torch.autograd._engine_run_backward = _with_stand_in(torch.autograd._engine_run_backward)
    # Checkpoints compare the devices of what they save, which they first see with the mode off.
    checks = torch.utils.checkpoint._allowed_determinism_checks_to_fns
    checks["default"] = _without_mode(checks["default"])
