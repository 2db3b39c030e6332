"""Launching kernels."""

from tilekern._lazy import lazy_exports

# As in Triton, the object hides its module.
from tilekern.runtime.driver import driver

_EXPORTS = {
    "autotune": "autotuner",
    "Autotuner": "autotuner",
    "Config": "autotuner",
    "heuristics": "autotuner",
    "Heuristics": "autotuner",
    "InterpreterError": "errors",
    "JITFunction": "jit",
    "KernelInterface": "jit",
    "MockTensor": "tensors",
    "OutOfResources": "errors",
    "reinterpret": "tensors",
    "TensorWrapper": "tensors",
}

__all__ = [*_EXPORTS, "driver"]
__getattr__ = lazy_exports(__name__, _EXPORTS)
