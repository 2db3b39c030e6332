"""A launch's live arguments in the repro format's terms, and copies of the memory that they reach."""

from __future__ import annotations

import bisect
import contextlib
import functools
import gc
import importlib
import math
import warnings
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch

from tilekern.repro.extraction import Extraction
from tilekern.repro.live_objects import NotExpressible, has_class
from tilekern.repro.privacy import scrubbed
from tilekern.repro.tools import Json

_FLOAT8 = {"e4m3fn": "fp8e4nv", "e5m2": "fp8e5", "e4m3fnuz": "fp8e4b8", "e5m2fnuz": "fp8e5b16"}
# What a 64-bit integer must be to pass for an address.
_ADDRESSES = range(1 << 20, 1 << 57)
_LARGEST_TABLE = 1 << 20
# Kernels are specialised on whether an address is a multiple of this.
_ALIGNMENT = 16


def type_name(dtype: object) -> str:
    """The format's name for a type of PyTorch or of the language."""
    name = str(dtype).removeprefix("torch.")
    if name.startswith("float8_"):
        return _FLOAT8.get(name.removeprefix("float8_"), "u8")
    if name.startswith("complex"):
        raise NotExpressible("a repro holds no complex tensor")
    for long, short in (("bool", "i1"), ("uint", "u"), ("int", "i"), ("bfloat", "bf"), ("float4_e2m1fn_x2", "u8")):
        name = name.replace(long, short)
    return name.replace("float", "fp")


def unwatched() -> Any:
    """A context in which the program's modes, such as the stand-in for "cuda", do not see our work on its tensors."""
    return torch._C.DisableTorchFunction()


def _as_bytes(storage: Any) -> Any:
    return torch.zeros(0, dtype=torch.uint8, device=storage.device).set_(storage)


class FreshTensors:
    """Knows which tensors come straight from `torch.empty`. No launch or trial before has anything to do with them."""

    def __init__(self) -> None:
        self._samples: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()

    def watch(self) -> None:
        # PyTorch lists its constructors once, to give them a default device, and must list the real ones.
        getattr(importlib.import_module("torch.utils._device"), "_device_constructors", list)()
        for owner, name in [
            *((torch, n) for n in ("empty", "empty_like", "empty_strided")),
            (torch.Tensor, "new_empty"),
        ]:
            setattr(owner, name, self._watched(getattr(owner, name)))

    def _watched(self, create: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(create)
        def watched(*args: Any, **kwargs: Any) -> Any:
            tensor = create(*args, **kwargs)
            if not torch.compiler.is_compiling() and type(tensor) is torch.Tensor and not tensor.is_meta:
                with unwatched(), contextlib.suppress(RuntimeError):
                    self._samples[tensor.untyped_storage()] = self._sample(tensor.untyped_storage())
            return tensor

        return watched

    @staticmethod
    def _sample(storage: Any) -> Any:
        return _as_bytes(storage)[:: storage.nbytes() // 4096 | 1].clone()

    def take(self, tensor: Any, role: object = None, is_trial: bool = False) -> bool:
        """Whether it is still fresh; from now on it is not. The sample shows writes that PyTorch does not count.

        The autotuner's trials leave it fresh for a launch that gives it the same role, which will overwrite them.
        """
        storage = tensor.untyped_storage()
        sample = self._samples.pop(storage, None)
        if sample is None or (not tensor.is_inference() and tensor._version != 0):
            return False
        if torch.is_tensor(sample):
            now = self._sample(storage)
            is_fresh = bool(now.shape == sample.shape and (now == sample).all())
        else:
            is_fresh = sample == role
        if is_fresh and is_trial:
            self._samples[storage] = role
        return is_fresh


@dataclass
class Region:
    """A storage, from the multiple of 16 at or before its start."""

    storage: Any
    name: str
    is_fresh: bool
    dtypes: list[str] = field(default_factory=list)
    relocations: list[Json] = field(default_factory=list)

    @property
    def start(self) -> int:
        return int(self.storage.data_ptr()) // _ALIGNMENT * _ALIGNMENT

    def holds(self, storage: Any) -> bool:
        offset = storage.data_ptr() - self.storage.data_ptr()
        return bool(storage.device == self.storage.device and 0 <= offset <= self.storage.nbytes() - storage.nbytes())

    def copy(self) -> Any:
        """Its bytes now, as a tensor on the CPU."""
        with unwatched():
            padding = torch.zeros(self.storage.data_ptr() - self.start, dtype=torch.uint8, device="cpu")
            return torch.cat([padding, _as_bytes(self.storage).cpu()])


def _live_tensors() -> list[Any]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tensors = [item for item in gc.get_objects() if type(item) in (torch.Tensor, torch.nn.Parameter)]
    return [tensor for tensor in tensors if tensor.layout is torch.strided and torch._C._has_storage(tensor)]


def tensors_in(value: Any) -> list[Any]:
    if isinstance(value, tuple | list):
        return [tensor for item in value for tensor in tensors_in(item)]
    if isinstance(value, torch.Tensor):
        return [value]
    return tensors_in(value.base) if has_class(value, "TensorDescriptor", "TensorWrapper") else []


class Snapshot:
    def __init__(self, arguments: dict[str, Any], extraction: Extraction, is_fresh: Callable[[Any, str], bool]) -> None:
        self.regions: list[Region] = []
        # Each tensor that the kernel can reach, as a view with the tensor's own type.
        self.views: list[tuple[Json, Any]] = []
        self._extraction = extraction
        self._is_fresh = is_fresh
        # A storage may lie within a larger one, as after `from_numpy`.
        named = [(name, tensor) for name, value in arguments.items() for tensor in tensors_in(value)]
        for name, tensor in sorted(named, key=lambda pair: -pair[1].untyped_storage().nbytes()):
            self._region_of(tensor, name)
        self.arguments = {name: self.encode(value) for name, value in arguments.items()}
        self._follow_addresses()

    def _region_of(self, tensor: Any, name: str = "") -> int:
        storage = tensor.untyped_storage()
        index = next((i for i, region in enumerate(self.regions) if region.holds(storage)), len(self.regions))
        if index == len(self.regions):
            self.regions.append(Region(storage, name, self._is_fresh(tensor, name)))
        return index

    def _view(self, tensor: Any, name: str = "") -> Json:
        base = tensor.base if has_class(tensor, "TensorWrapper") else tensor
        index = self._region_of(base, name)
        region = self.regions[index]
        offset = (base.data_ptr() - region.start) // base.element_size() if base.numel() else 0
        view: Json = {"buffer": index, "dtype": type_name(tensor.dtype), "offset": offset}
        view |= {"shape": list(base.shape), "strides": list(base.stride())}
        region.dtypes.append(view["dtype"])
        self.views.append((view, base.dtype))
        return view

    def encode(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor) or has_class(value, "TensorWrapper"):
            return self._view(value)
        if has_class(value, "TensorDescriptor"):
            return self._descriptor(value)
        if has_class(value, "constexpr"):
            return {"constexpr": self.encode(value.value)}
        if value is None or type(value) is bool:
            return value
        if type(value) is str:
            return scrubbed(value)
        if type(value) is int and -(2**63) <= value < 2**64:
            return value if abs(value) < 2**53 else {"int": str(value)}
        if isinstance(value, float):
            is_plain = math.isfinite(value) and repr(float(value)) != "-0.0"
            return {"float": float(value) if is_plain else repr(float(value)).removesuffix(".0")}
        if isinstance(value, tuple) or (isinstance(value, list) and tensors_in(value)):
            items = [self.encode(item) for item in value]
            if hasattr(value, "_fields"):
                return {"fields": dict(zip(value._fields, items)), "class": self._extraction.expression(type(value))}
            return items
        if type(value).__module__ == "numpy" and hasattr(value, "item") and value.ndim == 0:
            return self.encode(value.item())
        if hasattr(value, "data_ptr") and isinstance(getattr(value, "dtype", None), torch.dtype):
            return self._pointer(value.data_ptr(), value.dtype)
        return {"python": self._extraction.expression(value)}

    def _pointer(self, address: int, dtype: Any) -> Json:
        """For a library's own kind of tensor, of which a launch reads only these two: the rest of the storage there."""
        if (tensor := self._tensor_at(self._sorted_live(), address)) is None:
            raise NotExpressible("an argument points outside PyTorch's tensors")
        storage = tensor.untyped_storage()
        rest = _as_bytes(storage)[address - storage.data_ptr() :]
        return self._view(rest[: len(rest) - len(rest) % dtype.itemsize].view(dtype), "pointer")

    def _descriptor(self, descriptor: Any) -> Json:
        view = self._view(descriptor.base)
        view = {**view, "shape": [int(n) for n in descriptor.shape], "strides": [int(n) for n in descriptor.strides]}
        block = [int(length) for length in descriptor.block_shape]
        rounding = {"roundsToTf32": True} if getattr(descriptor, "round_f32_to_tf32", False) else {}
        swizzle = {"swizzle": descriptor.layout.swizzle_byte_width} if hasattr(descriptor, "layout") else {}
        padding = getattr(descriptor, "padding", "zero")
        pairs = {"fp4Padded": True} if swizzle and descriptor.layout.fp4_padded else {}
        steps = {"cgaLayout": descriptor.layout._steps_of_blocks} if swizzle and descriptor.layout.cga_layout else {}
        return {"descriptor": view, "block": block, "padding": padding, **rounding, **swizzle, **pairs, **steps}

    def _follow_addresses(self) -> None:
        """Integers that point into live tensors become relocations, and those tensors join the snapshot."""
        live: list[Any] | None = None
        for region in self.regions:  # It grows meanwhile.
            is_table = not region.is_fresh and {"i64", "u64"} & set(region.dtypes)
            if not is_table or region.storage.nbytes() > _LARGEST_TABLE or region.storage.nbytes() % 8:
                continue
            words = region.copy().view(torch.int64)
            for position in ((words >= _ADDRESSES.start) & (words < _ADDRESSES.stop)).nonzero().flatten().tolist():
                live = self._sorted_live() if live is None else live
                address = int(words[position])
                if (tensor := self._tensor_at(live, address)) is not None:
                    index = self._view(tensor, f"{region.name}.{position}")["buffer"]
                    offset = address - self.regions[index].start
                    region.relocations.append({"at": 8 * position, "buffer": index, "offset": offset})

    @staticmethod
    def _sorted_live() -> list[Any]:
        """By address, and the largest tensor of each storage last."""
        found = [
            (t.untyped_storage().data_ptr(), t.numel(), i, t) for i, t in enumerate(_live_tensors()) if not t.is_meta
        ]
        return sorted(found)

    @staticmethod
    def _tensor_at(live: list[Any], address: int) -> Any:
        after = bisect.bisect_right(live, (address, math.inf))
        if after == 0:
            return None
        start, _, _, tensor = live[after - 1]
        return tensor if address < start + tensor.untyped_storage().nbytes() else None
