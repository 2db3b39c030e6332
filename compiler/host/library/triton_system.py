"""The rest of Triton's host API: the driver, tensor descriptors, and benchmarks, which are skipped."""

import os

import _host
import torch


def _ignore(*args, **kwargs):
    return None


def _timing(fn, *args, quantiles=None, return_mode=None, **kwargs):
    time = _host.skip_benchmark(fn)
    if quantiles is not None and len(quantiles) > 1:
        return [time] * len(quantiles)
    return time


class _Target:
    def __init__(self):
        target = _host.target()
        self.backend = target.backend
        self.arch = target.name if target.backend == "hip" else target.capability
        self.warp_size = target.warp_size


class _Driver:
    """Also its own `active` driver and `utils`."""

    def __getattr__(self, name):
        return self if name in ("active", "utils") else _host.unknown(f"'{name}' of Triton's driver is not followed")

    def get_current_target(self):
        return _Target()

    def get_active_torch_device(self):
        return torch.device("cuda", 0)

    def get_current_device(self):
        return 0

    def get_current_stream(self, device=None):
        return 0

    def get_device_interface(self):
        return torch.cuda

    def get_device_capability(self, device=None):
        return torch.cuda.get_device_capability()

    def get_device_properties(self, device=None):
        target = _host.target()
        return {
            "max_shared_mem": target.shared_bytes,
            "max_num_regs": 65536,
            "multiprocessor_count": target.multiprocessors,
            "warpSize": target.warp_size,
        }


class TensorWrapper:
    """A tensor's memory as another type, which may be one that torch lacks."""

    def __init__(self, base, dtype):
        self.base = base
        self.dtype = dtype

    def __getattr__(self, name):
        return getattr(self.base, name)


def reinterpret(tensor, dtype):
    base = tensor.base if isinstance(tensor, TensorWrapper) else tensor
    return TensorWrapper(base, dtype)


@_host.module("triton.runtime")
class runtime:
    driver = _Driver()

    @_host.module("triton.runtime.jit")
    class jit:
        reinterpret = reinterpret
        TensorWrapper = TensorWrapper


class _Report:
    def __init__(self, fn):
        self.fn = fn

    def run(self, *args, **kwargs):
        return _host.skip_unseen(self.fn)


@_host.module("triton.testing")
class testing:
    do_bench = _timing
    do_bench_cudagraph = _timing
    Benchmark = _ignore

    def perf_report(benchmarks):
        return _Report

    def assert_close(x, y, atol=None, rtol=None, err_msg=""):
        atol, rtol = 1e-2 if atol is None else atol, 0 if rtol is None else rtol
        torch.testing.assert_allclose(x, y, rtol, atol)


class TensorDescriptor:
    def __init__(self, base, shape, strides, block_shape, padding="zero", round_f32_to_tf32=False):
        self.base = base
        self.shape = shape
        self.strides = strides
        self.block_shape = block_shape
        self.padding = padding
        self.round_f32_to_tf32 = round_f32_to_tf32

    @staticmethod
    def from_tensor(tensor, block_shape, padding="zero", round_f32_to_tf32=False):
        return TensorDescriptor(tensor, tensor.shape, tensor.stride(), block_shape, padding, round_f32_to_tf32)

    def as_tensor(self):
        if len(self.block_shape) != len(self.shape) or self.padding not in ("zero", "nan"):
            raise ValueError("a descriptor needs a block of its own rank, and a padding of 'zero' or 'nan'")
        return self.base.as_strided(self.shape, self.strides)


class _gluon:
    class TensorDescriptor(TensorDescriptor):
        def __init__(self, base, shape, strides, block_shape, layout, padding="zero", round_f32_to_tf32=False):
            super().__init__(base, shape, strides, block_shape, padding, round_f32_to_tf32)
            self.layout = layout
            layout.check_for_tma(8 * base.element_size(), len(shape))

        @staticmethod
        def from_tensor(tensor, block_shape, layout, padding="zero", round_f32_to_tf32=False):
            whole = (tensor, tensor.shape, tensor.stride())
            return _gluon.TensorDescriptor(*whole, block_shape, layout, padding, round_f32_to_tf32)


@_host.module("triton.tools")
class tools:
    @_host.module("triton.tools.tensor_descriptor")
    class tensor_descriptor:
        TensorDescriptor = TensorDescriptor


class _Switches:
    """A group of knobs that only choose how Triton compiles. Each can be set, also within a `scope()`."""

    def scope(self):
        return self

    def __enter__(self):
        return self

    def __exit__(self, *details):
        return None

    def __getattr__(self, name):
        return _host.unknown(f"Triton's knob '{name}' is not followed")


class _Knobs:
    """A group with knobs that change results, each given as its variable and its default."""

    def __init__(self, **defaults):
        self._defaults = defaults
        _host.launching().knobs_in_use.append(self)

    def scope(self):
        return _Scope(self)

    def __getattr__(self, name):
        if name not in self._defaults:
            return _host.unknown(f"Triton's knob '{name}' is not followed")
        variable, default = self._defaults[name]
        text = os.environ.by_script.get(variable)
        if text is None:
            return default
        return text.lower() in ("1", "true", "yes", "on", "y") if isinstance(default, bool) else text


class _Scope:
    def __init__(self, group):
        self._group = group

    def __enter__(self):
        self._before = dict(vars(self._group))

    def __exit__(self, *details):
        for name in list(vars(self._group)):
            vars(self._group).pop(name)
        for name, value in self._before.items():
            setattr(self._group, name, value)


@_host.module("triton.knobs")
class knobs:
    language = _Knobs(
        fp32_default=("TRITON_F32_DEFAULT", None),
        default_fp_fusion=("TRITON_DEFAULT_FP_FUSION", True),
        force_disable_fp_fusion=("TRITON_FORCE_DISABLE_FP_FUSION", False),
    )
    runtime = _Knobs(debug=("TRITON_DEBUG", False), interpret=(None, False))
    nvidia = _Switches()
    amd = _Switches()
    compilation = _Switches()
    cache = _Switches()
    autotuning = _Switches()


@_host.module("triton.profiler")
class profiler:
    activate = deactivate = finalize = _ignore

    def scope(*args, **kwargs):
        return _Switches()

    def start(*args, **kwargs):
        # What is profiled is a benchmark, unless it is all that the script launches.
        if _host.has_launched():
            _host.remark("what follows the start of the profiler is a benchmark, and is skipped")
            _host.skip_unseen()
            raise SystemExit


class _CublasLt:
    def __init__(self, workspace):
        pass

    def matmul(self, a, b, c):
        c.copy_(a.float() @ b.float().T)


@_host.module("triton._C")
class _C:
    @_host.module("triton._C.libtriton")
    class libtriton:
        @_host.module("triton._C.libtriton.nvidia")
        class nvidia:
            @_host.module("triton._C.libtriton.nvidia.cublas")
            class cublas:
                CublasLt = _CublasLt


set_allocator = _ignore
