"""What `torch.cuda` answers while the CPU stands in for a GPU: one device, shaped like the target, that never lags."""

from __future__ import annotations

import contextlib
import functools
import struct
import time
from types import SimpleNamespace
from typing import Any

import torch

from tilekern.runtime.driver import CpuDriver, driver
from tilekern.takeover import cuda_graphs

PRETENDED_MEMORY = 16 << 30


class Event:
    def __init__(self, *args: Any, **options: Any) -> None:
        self._seconds = 0.0

    def record(self, stream: Any = None) -> None:
        self._seconds = time.perf_counter()

    def elapsed_time(self, end: Event) -> float:
        return (end._seconds - self._seconds) * 1e3

    def query(self) -> bool:
        return True

    def synchronize(self) -> None:
        """A launch on the CPU has finished when it returns."""

    def wait(self, stream: Any = None) -> None:
        """Nothing is ever pending."""


class Stream(contextlib.nullcontext[Any]):
    cuda_stream = 0
    device = torch.device("cuda", 0)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(self)

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record()
        return event

    def query(self) -> bool:
        return True

    def is_capturing(self) -> bool:
        return cuda_graphs.is_current_stream_capturing()

    def synchronize(self, other: Any = None) -> None:
        """Nothing is ever pending."""

    wait_event = wait_stream = synchronize


def _exchange_device(index: int) -> int:
    """Gives the device that was current. A negative index changes nothing."""
    if index > 0:
        raise RuntimeError(f"CUDA error: invalid device ordinal {index}: the CPU stands in for one GPU")
    return -1 if index < 0 else 0


class Selection(contextlib.nullcontext[None]):
    """`with torch.cuda.device(d)` and its like, where there is only one device."""

    def __init__(self, device: Any) -> None:
        super().__init__()
        device = torch.device(device) if isinstance(device, str) else getattr(device, "device", device)
        self.idx = self.prev_idx = device if isinstance(device, int) else getattr(device, "index", None) or 0
        _exchange_device(self.idx)


class _AnyGenerator(type(torch.Generator)):  # type: ignore[misc]
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, torch._C.Generator)


class Generator(torch._C.Generator, metaclass=_AnyGenerator):  # type: ignore[misc]
    def __new__(cls, device: Any = "cpu") -> Any:
        return torch._C.Generator()


class PhiloxState:
    """The GPU's default generator, from which libraries take a seed and an offset for their own kernels."""

    device = torch.device("cuda", 0)

    def __init__(self) -> None:
        self._seed, self._offset = torch.initial_seed(), 0

    def manual_seed(self, seed: int) -> PhiloxState:
        """PyTorch's own operations, on tensors of both kinds, draw from the CPU's generator."""
        torch.default_generator.manual_seed(seed)
        self._seed, self._offset = torch.initial_seed(), 0
        return self

    def initial_seed(self) -> int:
        return int(self._seed)

    def get_offset(self) -> int:
        return self._offset

    def set_offset(self, offset: int) -> None:
        self._offset = offset

    def get_state(self) -> Any:
        return torch.tensor(list(struct.pack("QQ", self._seed, self._offset)), dtype=torch.uint8, device="cpu")

    def set_state(self, state: Any) -> None:
        self._seed, self._offset = struct.unpack("QQ", bytes(state.tolist()))


def get_device_capability(device: Any = None) -> tuple[int, int]:
    arch = driver.active.get_current_target().arch
    # As PyTorch has it, gfx942 is (9, 4).
    return divmod(arch, 10) if isinstance(arch, int) else (int(arch[3:-2]), int(arch[-2], 16))


def get_device_properties(device: Any = None) -> SimpleNamespace:
    target = driver.active.get_current_target()
    known = driver.active.utils.get_device_properties(0)
    major, minor = get_device_capability()
    name = f"NVIDIA sm_{target.arch}" if target.backend == "cuda" else f"AMD {target.arch}"
    return SimpleNamespace(
        name=f"{name} on the CPU",
        gcnArchName=str(target.arch),
        major=major,
        minor=minor,
        multi_processor_count=known["multiprocessor_count"],
        warp_size=target.warp_size,
        regs_per_multiprocessor=known["max_num_regs"],
        max_threads_per_block=1024,
        max_threads_per_multi_processor=2048,
        shared_memory_per_block=min(known["max_shared_mem"], 48 << 10),
        shared_memory_per_block_optin=known["max_shared_mem"],
        shared_memory_per_multiprocessor=known["max_shared_mem"],
        L2_cache_size=32 << 20,
        total_memory=PRETENDED_MEMORY,
    )


def _constant(value: object) -> Any:
    return lambda *args, **options: value


def _autocast_on_cpu() -> None:
    original = torch.autocast.__init__

    @functools.wraps(original)
    def initialise(self: Any, device_type: str, dtype: Any = None, *args: Any, **options: Any) -> None:
        if device_type == "cuda":
            device_type, dtype = "cpu", dtype or torch.float16
        original(self, device_type, dtype, *args, **options)

    torch.autocast.__init__ = initialise


CONSTANTS: dict[object, str] = {
    None: "init set_stream synchronize empty_cache reset_peak_memory_stats reset_max_memory_allocated",
    True: "is_available is_bf16_supported",
    0: "current_device memory_allocated memory_reserved max_memory_allocated max_memory_reserved",
    (PRETENDED_MEMORY, PRETENDED_MEMORY): "mem_get_info",
    Stream(): "current_stream default_stream",
}
SHARED_WITH_ACCELERATOR = "current_stream device_count empty_cache is_available memory_allocated set_stream synchronize"


def install() -> None:
    # Dynamo refuses one function under two names, so each name gets its own.
    philox = PhiloxState()
    replacements = {name: _constant(value) for value, names in CONSTANTS.items() for name in names.split()}
    replacements.update(
        device_count=_constant(1),
        get_device_capability=get_device_capability,
        get_device_properties=get_device_properties,
        get_device_name=lambda device=None: get_device_properties().name,
        default_generators=(philox,),
        manual_seed=philox.manual_seed,
        manual_seed_all=philox.manual_seed,
        get_rng_state=lambda device=None: torch.get_rng_state(),
        set_rng_state=lambda state, device=None: torch.set_rng_state(state),
        Event=Event,
        Stream=Stream,
        device=Selection,
        device_of=Selection,
        stream=lambda stream: contextlib.nullcontext(),
        _DeviceGuard=Selection,
        _exchange_device=_exchange_device,
        _maybe_exchange_device=functools.partial(_exchange_device),
        set_device=Selection,
    )
    vars(torch.cuda).update(replacements | cuda_graphs.REPLACEMENTS)
    vars(torch.cuda.graphs).update(cuda_graphs.REPLACEMENTS)
    # PyTorch's interface to any vendor's device.
    accelerator = {name: _constant(replacements[name]()) for name in SHARED_WITH_ACCELERATOR.split()}
    accelerator.update(current_accelerator=_constant(torch.device("cuda")), current_device_index=_constant(0))
    vars(torch.accelerator).update(accelerator, device_index=Selection, set_device_index=Selection)
    torch.Generator = Generator
    _autocast_on_cpu()
    CpuDriver.torch_device = "cuda:0"
