"""A GPU's highest rates on paper."""

from __future__ import annotations

import subprocess
from collections.abc import Sequence
from typing import Any

from tilekern.runtime.driver import driver


def _properties(device: int | None) -> Any:
    return driver.active.utils.get_device_properties(driver.active.get_current_device() if device is None else device)


def _bits(dtype: Any) -> int:
    """Of a type of PyTorch's or of ours."""
    return int(getattr(dtype, "primitive_bitwidth", None) or dtype.itemsize * 8)


def _teraflops(per_cycle: int, kilohertz: float, device: int | None) -> float:
    return float(_properties(device)["multiprocessor_count"] * per_cycle * kilohertz * 1e-9)


def nvsmi(attrs: Sequence[str]) -> list[int]:
    """Asks nvidia-smi for some integer properties of the first GPU, such as "clocks.max.sm"."""
    query = ["nvidia-smi", "--id=0", f"--query-gpu={','.join(attrs)}", "--format=csv,noheader,nounits"]
    return [int(field) for field in subprocess.run(query, capture_output=True, text=True, check=True).stdout.split(",")]


def get_dram_gbps(device: int | None = None) -> float:
    properties = _properties(device)
    transfers_per_second = 2 * 1e3 * properties["mem_clock_rate"]
    return float(transfers_per_second * properties["mem_bus_width"] / 8 / 1e9)


def get_max_tensorcore_tflops(dtype: Any, clock_rate: float, device: int | None = None) -> float:
    """With the clock in kHz. Like Triton's, the figure is that of Ampere's tensor cores on all later GPUs."""
    arch = driver.active.get_current_target().arch
    before_ampere = isinstance(arch, int) and arch < 80
    return _teraflops((16384 if before_ampere else 32768) // _bits(dtype), clock_rate, device)


def get_max_simd_tflops(dtype: Any, clock_rate: float, device: int | None = None) -> float:
    """With the clock in kHz."""
    return _teraflops(4096 // _bits(dtype), clock_rate, device)
