"""torch's devices, modes and testing. Device queries are answered from the target."""

import math

import _host
import _tilekern
import torch

__version__ = "2.11.0"
inf, nan, pi, e = math.inf, math.nan, math.pi, math.e
Size = _tilekern.torch_size()
dtype = _host.dtype_class()
strided = "torch.strided"
contiguous_format = "torch.contiguous_format"
preserve_format = "torch.preserve_format"
channels_last = "torch.channels_last"


def _ignore(*args, **kwargs):
    return None


def _no(*args, **kwargs):
    return False


def _yes(*args, **kwargs):
    return True


class _Mode:
    """A context manager or decorator that changes no value, such as `torch.cuda.stream`."""

    def __init__(self, *args, **kwargs):
        pass

    def __call__(self, *args, **kwargs):
        return args[0]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        return False


def _decorator(function=None, **options):
    return function if function is not None else lambda decorated: decorated


def set_printoptions(precision=None, threshold=None, edgeitems=None, linewidth=None, profile=None, sci_mode=None):
    pass


def set_float32_matmul_precision(precision):
    if precision not in ("highest", "high", "medium"):
        _host.may_fail(f"{precision!r} is not known as a precision")


def use_deterministic_algorithms(mode, *, warn_only=False):
    if not isinstance(mode, bool):
        raise TypeError("the mode must be a bool")


def set_num_threads(count):
    if count < 1:
        raise RuntimeError("the number of threads must be positive")


def _on_device(device=None):
    """There is one GPU."""
    if device is not None and not _host.is_unknown(device) and torch.device(device).index not in (None, 0):
        _host.may_fail(f"there may be no device {device}")


compile = _decorator
set_default_device = _host.set_default_device


def set_default_dtype(dtype):
    _host.default_dtype(dtype)


class device:
    def __init__(self, type, index=None):
        name, _, number = (f"cuda:{type}" if isinstance(type, int) else str(type)).partition(":")
        if name not in ("cpu", "cuda", "meta", "mps", "xpu"):
            _host.may_fail(f"'{name}' is not known as a type of device")
        self.type = name
        self.index = int(number) if number else index

    def __str__(self):
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self):
        return f"device('{self}')"

    def __eq__(self, other):
        return isinstance(other, device) and str(self) == str(other)

    def __enter__(self):
        self._before = "cuda" if _host.is_gpu(None) else "cpu"
        _host.set_default_device(self)
        return self

    def __exit__(self, *exception):
        _host.set_default_device(self._before)


class _Properties:
    def __init__(self):
        target = _host.target()
        self.name = f"NVIDIA {target.name}"
        self.major, self.minor = divmod(target.capability, 10)
        self.multi_processor_count = target.multiprocessors
        self.warp_size = target.warp_size
        self.max_threads_per_block = target.max_threads
        self.regs_per_multiprocessor = 65536
        self.shared_memory_per_block_optin = target.shared_bytes

    def __getattr__(self, name):
        return _host.unknown(f"the target does not tell a device's '{name}'")


class _Stream(_Mode):
    """Also an event."""

    cuda_stream = 0
    synchronize = wait_stream = wait_event = record = wait = _ignore

    def elapsed_time(self, end):
        return _host.unknown_number("the time is not known while host code is followed")


class _Graph:
    """The launches of a capture wait for `replay`. Torch's own work cannot wait, since it is not kept as steps."""

    def capture_begin(self, pool=None, capture_error_mode=None):
        self._launches = _host.launching().start_capture()
        self._operations = _host.operations()

    def capture_end(self):
        _host.launching().end_capture()
        if _host.operations() != self._operations:
            _host.guess("torch's own operations in a CUDA graph are followed once, as it is captured")

    def replay(self):
        for launch in self._launches:
            launch()


class _Capture:
    def __init__(self, cuda_graph, pool=None, stream=None, capture_error_mode=None):
        self._graph = cuda_graph

    def __enter__(self):
        self._graph.capture_begin()

    def __exit__(self, *exception):
        self._graph.capture_end()


class _DefaultGenerators:
    def __getitem__(self, device):
        return torch.gpu_generator


def get_rng_state():
    return torch.default_generator.get_state()


def set_rng_state(new_state):
    torch.default_generator.set_state(new_state)


class _ForkedGenerators:
    def __init__(self, devices=None, enabled=True, **options):
        self._generators = [torch.default_generator] * enabled
        self._generators += [torch.gpu_generator] * (enabled and (devices is None or len(devices) > 0))

    def __enter__(self):
        self._states = [generator.get_state() for generator in self._generators]

    def __exit__(self, *exception):
        for generator, state in zip(self._generators, self._states):
            generator.set_state(state)


@_host.module("torch.random")
class random:
    manual_seed, fork_rng = torch.manual_seed, _ForkedGenerators
    get_rng_state, set_rng_state = get_rng_state, set_rng_state


@_host.module("torch.cuda")
class cuda:
    CUDAGraph, graph = _Graph, _Capture
    default_generators = _DefaultGenerators()
    is_available = is_initialized = _yes
    synchronize = set_device = reset_peak_memory_stats = _on_device
    empty_cache = init = lambda: None
    device = stream = _DeviceGuard = _Mode
    Stream = Event = current_stream = default_stream = _Stream

    def manual_seed(seed):
        torch.gpu_generator.manual_seed(seed)

    manual_seed_all = manual_seed

    def get_rng_state(device=None):
        return torch.gpu_generator.get_state()

    def set_rng_state(new_state, device=None):
        torch.gpu_generator.set_state(new_state)

    def device_count():
        return 1

    def current_device():
        return 0

    def get_device_properties(device=None):
        return _Properties()

    def get_device_capability(device=None):
        return divmod(_host.target().capability, 10)

    def get_device_name(device=None):
        return _Properties().name

    def is_bf16_supported(including_emulation=True):
        return including_emulation or _host.target().capability >= 80

    def is_current_stream_capturing():
        return _host.launching().is_capturing()

    @_host.module("torch.cuda.amp")
    class amp:
        custom_fwd, custom_bwd = torch.amp.custom_fwd, torch.amp.custom_bwd

        def autocast(enabled=True, dtype=torch.float16, cache_enabled=True):
            return torch.autocast("cuda", dtype, enabled)


@_host.module("torch.xpu")
class xpu:
    is_available = _no


mps = npu = xpu


@_host.module("torch.backends")
class backends:
    mps = xpu


@_host.module("torch.version")
class version:
    cuda = "13.0"
    hip = None


@_host.module("torch.compiler")
class compiler:
    disable = allow_in_graph = assume_constant_result = _decorator
    is_compiling = _no


@_host.module("torch.utils")
class utils:
    @_host.module("torch.utils._triton")
    class _triton:
        has_triton = has_triton_package = _yes


@_host.module("torch.distributed")
class distributed:
    is_available = is_initialized = _no

    @_host.module("torch.distributed.tensor")
    class tensor:
        class DTensor:
            """No tensor is one."""


class finfo:
    def __init__(self, type=None):
        formats = {torch.float16: (5, 10), torch.bfloat16: (8, 7), torch.float32: (8, 23), torch.float64: (11, 52)}
        # These spend their top codes on numbers, not on infinities: exponent, fraction, bias and the largest value.
        irregular = {
            torch.float8_e4m3fn: (4, 3, 7, 448.0),
            torch.float8_e4m3fnuz: (4, 3, 8, 240.0),
            torch.float8_e5m2fnuz: (5, 2, 16, 57344.0),
        }
        formats[torch.float8_e5m2] = (5, 2)
        type = torch.get_default_dtype() if type is None else type
        if type in irregular:
            exponent, fraction, bias, self.max = irregular[type]
        else:
            exponent, fraction = formats.get(type, _host.unknown(f"torch.finfo({type}) is not followed"))
            bias = 2 ** (exponent - 1) - 1
            self.max = (2 - 2.0**-fraction) * 2.0**bias
        self.bits = 1 + exponent + fraction
        self.eps = 2.0**-fraction
        self.min = -self.max
        self.tiny = self.smallest_normal = 2.0 ** (1 - bias)


class iinfo:
    def __init__(self, type):
        self.bits = 8 * type.itemsize
        self.min = -(2 ** (self.bits - 1)) if type.is_signed else 0
        self.max = self.min + 2**self.bits - 1


# ---- Comparisons


def _default_tolerances(*types):
    table = {torch.float16: (1e-3, 1e-5), torch.bfloat16: (1.6e-2, 1e-5), torch.float32: (1.3e-6, 1e-5)}
    pairs = [(1e-7, 1e-7) if type == torch.float64 else table.get(type, (0, 0)) for type in types]
    return max([pair[0] for pair in pairs]), max([pair[1] for pair in pairs])


def _assert_tensors_close(actual, expected, rtol, atol, equal_nan, options):
    if isinstance(actual, torch.Tensor) != isinstance(expected, torch.Tensor) and options.get("strict", True):
        raise AssertionError("assert_close gets a tensor and something else")
    if isinstance(actual, torch.Tensor) and options.get("strict", True):
        same = actual.dtype == expected.dtype or not options.get("check_dtype", True)
        assert same, f"assert_close gets {actual.dtype} and {expected.dtype}"
        same = actual.is_cuda == expected.is_cuda or not options.get("check_device", True)
        assert same, f"assert_close gets tensors on {actual.device} and {expected.device}"
        same = not options.get("check_stride", False) or actual.stride() == expected.stride()
        assert same, f"assert_close gets the strides {actual.stride()} and {expected.stride()}"
    actual, expected = [
        torch.as_tensor(side, torch.float64 if isinstance(side, float) else None) for side in (actual, expected)
    ]
    assert actual.shape == expected.shape, f"assert_close gets the shapes {actual.shape} and {expected.shape}"
    defaults = _default_tolerances(actual.dtype, expected.dtype)
    rtol, atol = defaults[0] if rtol is None else rtol, defaults[1] if atol is None else atol
    if _host.is_unknown(_host.compare(actual, expected, rtol, atol, equal_nan)):
        return
    holds = torch.isclose(actual.cpu(), expected.cpu(), rtol, atol, equal_nan).all().item()
    if _host.is_tensor(holds):
        _host.unchecked("these tensors take too long to compare, or hold memory that nothing wrote")
    elif not holds:
        raise AssertionError("assert_close fails for tensors that no kernel has written")


def _assert_close(actual, expected, *, rtol=None, atol=None, equal_nan=False, **options):
    if _host.is_unknown([actual, expected, rtol, atol]):
        _host.compare(actual, expected, rtol, atol, equal_nan)
    elif (rtol is None) != (atol is None):
        raise ValueError("assert_close takes both rtol and atol, or neither")
    elif isinstance(actual, (list, tuple, dict)):
        assert len(actual) == len(expected), f"assert_close gets {len(actual)} and {len(expected)} items"
        for key in actual if isinstance(actual, dict) else range(len(actual)):
            _assert_close(actual[key], expected[key], rtol=rtol, atol=atol, equal_nan=equal_nan, **options)
    elif actual is not None or expected is not None:
        _assert_tensors_close(actual, expected, rtol, atol, equal_nan, options)


@_host.module("torch.testing")
class testing:
    assert_close = _assert_close

    def assert_allclose(actual, expected, rtol=None, atol=None, equal_nan=True, msg=""):
        rtol, atol = 1e-4 if rtol is None else rtol, 1e-5 if atol is None else atol
        _assert_close(actual, expected, rtol=rtol, atol=atol, equal_nan=equal_nan, strict=False)
