"""Launches tkc's output on PyTorch's tensors and stream, so that one timer serves both compilers."""

import ctypes
import subprocess
import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import torch
import triton

# CUfunction_attribute
LOCAL_SIZE_BYTES = 3
NUM_REGS = 4
MAX_DYNAMIC_SHARED_SIZE_BYTES = 8


@cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call(name: str, *arguments: object) -> None:
    if status := getattr(_driver(), name)(*arguments):
        text = ctypes.c_char_p()
        _driver().cuGetErrorName(status, ctypes.byref(text))
        raise RuntimeError(f"{name} failed: {(text.value or b'').decode()} ({status})")


def _assemble(ptx: str, target: str) -> bytes:
    """With the ptxas that Triton uses, so that the ratio compares the compilers and not two assemblers."""
    knobs = triton.knobs.nvidia
    ptxas = knobs.ptxas_blackwell if int(target.strip("sm_a")) >= 100 else knobs.ptxas
    with tempfile.TemporaryDirectory() as folder:
        source, binary = Path(folder, "kernel.ptx"), Path(folder, "kernel.cubin")
        source.write_text(ptx)
        done = subprocess.run(
            [ptxas.path, f"--gpu-name={target}", source, "-o", binary], capture_output=True, text=True
        )
        if done.returncode != 0:
            raise RuntimeError(done.stderr)
        return binary.read_bytes()


class CudaLaunch:
    """`compiled` is that member of tkc's response. Scalars come from it, and tensors from `arguments`, by name."""

    def __init__(self, compiled: Any, arguments: Mapping[str, Any]) -> None:
        record = compiled["record"]
        module, self._function = ctypes.c_void_p(), ctypes.c_void_p()
        _call("cuModuleLoadData", ctypes.byref(module), _assemble(compiled["output"]["ptx"], compiled["target"]))
        _call("cuModuleGetFunction", ctypes.byref(self._function), module, record["entry"].encode())
        _call("cuFuncSetAttribute", self._function, MAX_DYNAMIC_SHARED_SIZE_BYTES, record["shared_bytes"])

        # The driver reads as many bytes from a slot as its parameter has, and those are the low ones.
        self._slots = [
            ctypes.c_uint64(arguments[entry["name"]].data_ptr() if entry["type"] == "ptr" else int(entry["bits"], 16))
            for entry in compiled["parameters"]
        ]
        self._parameters = (ctypes.c_void_p * len(self._slots))(*map(ctypes.addressof, self._slots))
        self._sizes = (*compiled["grid"], record["threads"], 1, 1, record["shared_bytes"])
        self._stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)

    def __call__(self) -> None:
        _call("cuLaunchKernel", self._function, *self._sizes, self._stream, self._parameters, None)

    def attribute(self, which: int) -> int:
        value = ctypes.c_int()
        _call("cuFuncGetAttribute", ctypes.byref(value), which, self._function)
        return value.value
