"""Arguments, grids, options and errors of a launch, on the CPU devices."""

import array
import copy
import math
import os
import pickle
import shutil
import warnings
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pytest
import tilekern as triton
import tilekern.language as tl
import torch
from tilekern.backends.compiler import GPUTarget
from tilekern.compiler import ASTSource
from tilekern.compiler.errors import CompileTimeAssertionFailure
from tilekern.errors import Remark
from tilekern.runtime import driver, hooks
from tilekern.runtime.errors import KernelFault
from tilekern.runtime.jit import mangle_type
from tilekern.tools.tensor_descriptor import TensorDescriptor


@pytest.fixture(autouse=True)
def on_cpu():
    before = driver.active
    driver.select("cpu")
    yield
    driver.set_active(before)


@triton.jit
def scale(source, out, count, factor=2, BLOCK: tl.constexpr = 8):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + index, tl.load(source + index, index < count) * factor, index < count)


@triton.jit
def put(out, value):
    tl.store(out, value)


class OnlyDlpack:
    def __init__(self, tensor):
        self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__


class LookAlike:
    def __init__(self, tensor):
        self._kept, self.dtype, self.data_ptr = tensor, tensor.dtype, tensor.data_ptr


@pytest.mark.parametrize("device", ["cpu", "sim:sm_80", "sim:gfx942"])
@pytest.mark.parametrize("wrap", [torch.clone, torch.nn.Parameter, torch.Tensor.numpy, OnlyDlpack, LookAlike])
def test_every_kind_of_tensor(device, wrap):
    driver.select(device)
    source, out = torch.arange(21.0), torch.zeros(20)
    target = out.numpy() if wrap in (torch.clone, torch.nn.Parameter) else wrap(out)
    scale[lambda meta: (triton.cdiv(meta["count"], meta["BLOCK"]),)](wrap(source[1:]), target, 20, BLOCK=4)
    assert out.tolist() == (2 * source[1:]).tolist()


def test_a_view_reaches_all_of_its_storage():
    @triton.jit
    def previous(view, out):
        tl.store(out, tl.load(view - 1))

    for whole in (torch.arange(4), np.arange(4)):
        out = np.zeros(1, np.int64)
        previous[(1,)](whole[3:], out)
        assert out[0] == 2


@pytest.mark.parametrize("kind", [torch.Tensor, torch.nn.Parameter])
def test_the_elements_of_pytorchs_tensors(kind):
    def name(element):
        return mangle_type(torch.empty(2, dtype=getattr(torch, element)).as_subclass(kind))

    names = {"bool": "u1", "bfloat16": "bf16", "float8_e5m2": "fp8e5"} | {f"float{n}": f"fp{n}" for n in (16, 32, 64)}
    names |= {f"{sign}int{n}": f"{sign or 'i'}{n}" for sign in ("", "u") for n in (8, 16, 32, 64)}
    assert {element: name(element) for element in names} == {element: f"*{ours}" for element, ours in names.items()}
    for element in ("uint4", "complex64", "bits16"):
        with pytest.raises(TypeError, match=f"has elements of torch.{element}, which kernels lack"):
            name(element)


def test_a_subclass_gives_its_own_address():
    class Shifted(torch.Tensor):
        def data_ptr(self):
            return super().data_ptr() + 4

    out = torch.zeros(2)
    put[(1,)](out.as_subclass(Shifted), 7)
    assert out.tolist() == [0, 7]


def test_a_replaced_run_sees_every_launch():
    kernel, out, grids = copy.deepcopy(put), torch.zeros(1), []
    launch = kernel[(1,)]
    kernel.run = lambda *args, grid, warmup: grids.append(grid)
    kernel[(2,)](out, 3)
    assert (grids, out.item()) == ([(2,)], 0)
    del kernel
    launch(out, 5)
    assert out.item() == 5


def test_a_table_of_addresses():
    @triton.jit
    def follow(table, out):
        tl.store(out, tl.load(tl.load(table).to(tl.pointer_type(tl.float32)) + 1))

    hidden, out = torch.tensor([3.0, 4.0]), torch.zeros(1)
    follow[(1,)](torch.tensor([hidden.data_ptr()]), out)
    assert out.item() == 4
    with pytest.raises(KernelFault, match="out-of-bounds"):
        follow[(1,)](torch.tensor([4096]), out)


def test_the_simulator_counts_a_stray_offset_in_its_own_buffers_type():
    @triton.jit
    def pick(out, rows):
        tl.store(out, tl.load(rows + 6))

    driver.select("sim:sm_80")
    with pytest.raises(KernelFault, match="offset 6 of buffer 'rows', which has 6 int32 elements"):
        pick[(1,)](torch.zeros(1, dtype=torch.bfloat16), torch.zeros(6, dtype=torch.int32))


def test_a_read_only_array_is_not_written():
    frozen = np.frombuffer(bytes(16), np.float32)
    scale[(1,)](frozen, np.ones(4, np.float32), 4)
    with pytest.raises(triton.CompilationError, match="const"):
        put[(1,)](frozen, 1.0)


@pytest.mark.parametrize(
    ("value", "name"),
    [
        (True, "u1"),
        (-(2**31), "i32"),
        (2**31, "i64"),
        (2**63, "u64"),
        (0.5, "fp32"),
        (np.int16(3), "i32"),
        (np.float64(3), "fp32"),
        (None, "constexpr"),
        (tl.constexpr(3), "constexpr"),
        (torch.zeros(1, dtype=torch.float8_e4m3fn), "*fp8e4nv"),
        (np.zeros(1, bool), "*u1"),
        (triton.reinterpret(torch.zeros(1, dtype=torch.int16), tl.uint16), "*u16"),
        ((2, (0.5, "relu")), ("i32", ("fp32", "constexpr"))),
    ],
)
def test_types_of_arguments(value, name):
    assert mangle_type(value) == name


def test_constants_beyond_64_bits_are_told_apart():
    @triton.jit
    def high_bits(out, value: tl.constexpr):
        tl.store(out, value >> 60)

    out = np.zeros(1, np.int64)
    for value in (2**63, 2**64 - 1, -1, -(2**64), 2**70, 2**63):
        high_bits[(1,)](out, value)
        assert out[0] == value >> 60


@pytest.mark.parametrize("value", [0, 1, -1, 16, -(2**31), 2**31, -(2**63), 2**63 - 1])
def test_integers_arrive_whole(value):
    out = np.full(1, 7, np.int64)
    put[(1,)](out, value)
    assert out[0] == value


def test_annotations_choose_the_type():
    @triton.jit
    def typed(out, wide: tl.float64, small: tl.int8):
        tl.store(out, wide + small)

    out = np.zeros(1)
    typed[(1,)](out, 0.1, -3)
    assert out[0] == 0.1 - 3
    with pytest.raises(OverflowError, match="'small' is 300"):
        typed[(1,)](out, 0.1, 300)
    with pytest.raises(TypeError, match="'small' is a float"):
        typed[(1,)](out, 0.1, 1.5)


class Window(NamedTuple):
    data: object
    start: int
    step: object = 2


def test_tuples_and_named_tuples():
    @triton.jit
    def gather(window, rest):
        tl.static_assert(window.step == 3 and isinstance(window, Window))
        tl.store(rest[0], tl.load(window.data + window.start * window.step) + rest[1][0] + Window(0, 0).step)

    out = torch.zeros(1)
    gather[(1,)](Window(torch.arange(9.0), 2, tl.constexpr(3)), (out, (0.5,)))
    assert out.item() == 8.5


def test_preload_restores_constants_or_refuses(monkeypatch):
    @triton.jit
    def kernel(nested, unused: tl.constexpr):
        tl.static_assert(nested[1][0] == 2)

    saved = []
    monkeypatch.setattr(triton.knobs.runtime, "jit_cache_hook", lambda key, **_: saved.append(key))
    compiled = [kernel.warmup((5, (tl.constexpr(2),)), unused, grid=(1,)) for unused in (tl.float16, kernel)]
    assert kernel.preload(saved[0]).hash == compiled[0].hash
    with pytest.raises(TypeError, match="cannot restore"):
        kernel.preload(saved[1])


def test_a_host_descriptor():
    @triton.jit
    def corner(source, out):
        out.store([0, 0], source.load([2, 4]))

    matrix, out = torch.arange(24.0).reshape(3, 8), torch.zeros(2, 4)
    for padding, filler in (("zero", 0.0), ("nan", float("nan"))):
        descriptors = TensorDescriptor.from_tensor(matrix, [2, 4], padding), TensorDescriptor.from_tensor(out, [2, 4])
        corner[(1,)](*descriptors)
        torch.testing.assert_close(out, torch.tensor([[20, 21, 22, 23], [filler] * 4]), equal_nan=True)
    with pytest.raises(ValueError, match="16-byte aligned"):
        TensorDescriptor.from_tensor(torch.zeros(3, 5), [2, 4])


@pytest.mark.parametrize(
    ("args", "kwargs", "error", "words"),
    [
        ((), {}, TypeError, "missing 'count'"),
        ((4, 2, 8, 9), {}, TypeError, "takes 5 arguments, but is given 6"),
        ((4,), {"count": 4}, TypeError, "'count' twice"),
        ((2**64,), {}, OverflowError, "'count' is an integer of more than 64 bits"),
        (({},), {}, TypeError, "'count' is a dict"),
        ((array.array("i", [4]),), {}, TypeError, "'count' is a array"),
        ((torch.zeros(1, dtype=torch.complex64),), {}, TypeError, "'count' has elements of torch.complex64"),
        ((4,), {"num_warp": 4}, KeyError, "did you mean 'num_warps'"),
        ((4,), {"BLOCKS": 4}, TypeError, "did you mean 'BLOCK'"),
        ((4,), {"num_warps": 3}, ValueError, "power of 2"),
        ((4,), {"num_warps": 64}, triton.OutOfResources, "needs 2048, and the device has 1024"),
        ((4,), {"num_stages": "3"}, ValueError, "num_stages must be a small integer"),
    ],
)
def test_bad_arguments(args, kwargs, error, words):
    with pytest.raises(error, match=words):
        scale[(1,)](torch.zeros(4), torch.zeros(4), *args, **kwargs)


def test_a_tensor_that_is_not_on_the_host():
    with pytest.raises(ValueError, match="'out' is not in the host's memory"):
        put[(1,)](torch.zeros(1, device="meta"), 1)


@pytest.mark.parametrize("grid", [None, 4, (), (1, 1, 1, 1), (1.0,), (-1,), "1", (2**32,), (1, 65536), lambda meta: 4])
def test_bad_grids(grid):
    with pytest.raises((TypeError, ValueError), match="grid"):
        put[grid](torch.zeros(1), 1)


@pytest.mark.parametrize("grid", [(0,), (3, 0), [1, 1, np.int64(0)]])
def test_an_empty_grid_does_nothing(grid):
    out = torch.zeros(1)
    put[grid](out, 1)
    assert out.item() == 0


def test_a_plain_global_is_a_remark():
    plain, wrapped = 3, tl.constexpr(4)

    @triton.jit
    def add(out):
        tl.store(out, wrapped + plain)

    with pytest.warns(Remark) as remarks:
        add[(1,)](out := torch.zeros(1))
    assert [str(remark.message) for remark in remarks] == [
        "Triton refuses the global 'plain', which is not a tl.constexpr(...)"
    ]
    assert out.item() == 7


def test_an_unused_hint_is_a_remark():
    with pytest.warns(Remark, match="grf_mode is accepted, and has no effect"):
        put[(1,)](torch.zeros(1), 1, grf_mode="large")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        put[(1,)](torch.zeros(1), 1, num_ctas=1, launch_pdl=False, maxnreg=None)


@pytest.mark.parametrize("device", ["cpu", "sim:sm_90a"])
def test_the_programs_of_a_cooperative_launch_may_wait_for_each_other(device):
    @triton.jit
    def meet(arrived, out):
        tl.atomic_add(arrived, 1)
        while tl.atomic_add(arrived, 0) < tl.num_programs(0):
            pass
        tl.store(out + tl.program_id(0), tl.load(arrived))

    driver.select(device)
    arrived, out = torch.zeros(1, dtype=torch.int32), torch.zeros(12, dtype=torch.int32)
    meet[(12,)](arrived, out, launch_cooperative_grid=True)
    assert out.tolist() == [12] * 12


@triton.jit
def gather(source, out, count, stride, bias, BLOCK: tl.constexpr):
    index = tl.arange(0, BLOCK)
    tl.store(out + index, tl.load(source + index * stride, index < count), index < count)


@pytest.mark.parametrize(("start", "count", "stride"), [(0, 512, 1), (0, 5, 1), (0, 512, 2), (1, 512, 1), (3, 7, 3)])
@pytest.mark.parametrize("by_signature", [False, True])
def test_a_compiled_kernel_is_right_for_values_unlike_its_first(start, count, stride, by_signature):
    driver.select("sim:sm_80")
    x, out = torch.arange(1.0, 2049.0), torch.zeros(512)
    signature = {"source": "*fp32:16", "out": "*fp32:16", "count": "i32:16", "stride": "i32:1"}
    source = ASTSource(gather, signature, {"bias": None, "BLOCK": 512})
    compiled = triton.compile(source) if by_signature else gather[(1,)](x, torch.zeros(512), 512, 1, None, 512)
    compiled[(1,)](x[start:], out, count, stride, None, 512)
    assert torch.equal(out[:count], x[start::stride][:count]) and not out[count:].any()


def test_a_compiled_kernel_refuses_other_types_and_constants():
    x = torch.zeros(8)
    launch = gather[(1,)](x, x, 8, 1, None, 8)[(1,)]
    for block in (8, tl.constexpr(8), np.int64(8), None):
        launch(x, x, 8, 1, None, block)
    with pytest.raises(TypeError, match="'source' has elements of float16, and the kernel was compiled for float32"):
        launch(x.half(), x, 8, 1, None, 8)
    with pytest.raises(ValueError, match="'BLOCK' is 4, and the kernel was compiled for 8"):
        launch(x, x, 8, 1, None, 4)
    with pytest.raises(ValueError, match="'bias' is another Tensor, and the kernel was compiled for None"):
        launch(x, x, 8, 1, x, 8)


@pytest.mark.skipif(not shutil.which("ptxas"), reason="needs ptxas")
@pytest.mark.parametrize("device", ["cpu", "sim:sm_90a"])
def test_a_cpu_device_gives_the_assemblers_registers(device):
    driver.select(device)
    few = put[(1,)](torch.zeros(1), 1.0)
    many = scale[(1,)](torch.zeros(8), torch.zeros(8), 7, 2, 16384, binding_hints=True)
    assert 0 < few.n_regs < 16 < many.n_regs and few.n_spills == 0


@pytest.mark.skipif(not shutil.which("cuobjdump"), reason="needs cuobjdump")
def test_sass_is_made_on_request():
    driver.select("sim:sm_90a")
    stages = put[(1,)](torch.zeros(1), 1.0).asm
    assert "sass" not in stages and "STG" in stages["sass"]


def test_errors_point_at_the_users_line():
    @triton.jit
    def helper(x):
        return x + tl.arange(0, 8)

    @triton.jit
    def outer(out):
        tl.store(out, helper(tl.arange(0, 4)))

    with pytest.raises(triton.CompilationError) as caught:
        outer[(1,)](torch.zeros(1))
    error = pickle.loads(pickle.dumps(caught.value))
    assert f"{__file__}:{helper.line + 1}:16: error: cannot broadcast" in str(error)
    assert f"{__file__}:{outer.line + 1}:23: note: in this call of 'helper'" in str(error)
    assert (error.node.lineno, error.src.strip()) == (helper.line + 1, "return x + tl.arange(0, 8)")
    assert "cannot broadcast" in str(caught.value.__cause__)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (torch.exp, "torch's 'exp' cannot take a kernel's tile: use tl.exp"),
        (math.tanh, "math's 'tanh' cannot take a kernel's tile: use libdevice.tanh"),
        (torch.nn.functional.gelu, "torch's 'gelu' cannot take a kernel's tile: use the functions of triton.language"),
        (lambda first, second: first, "missing 1 required positional argument"),
    ],
)
def test_a_librarys_function_of_a_tile(function, words):
    @triton.jit
    def apply(x, FUNCTION: tl.constexpr):
        tl.store(x + tl.arange(0, 4), FUNCTION(tl.load(x + tl.arange(0, 4))))

    with pytest.raises(triton.CompilationError, match=words):
        apply[(1,)](torch.ones(4), function)


def test_classes_of_errors():
    @triton.jit
    def square(out, SIDE: tl.constexpr):
        tl.static_assert(SIDE > 1, "too small")
        tile = tl.load(out + tl.arange(0, SIDE)[:, None] * SIDE + tl.arange(0, SIDE))
        tl.store(out + tl.arange(0, SIDE)[:, None] * SIDE + tl.arange(0, SIDE), tl.dot(tile, tile))

    with pytest.raises(CompileTimeAssertionFailure, match="too small"):
        square[(1,)](torch.zeros(1), 1)
    with pytest.raises(KernelFault, match=rf"{square.line + 2}:16: error: out-of-bounds load .* buffer 'out'"):
        square[(1,)](torch.zeros(255), 16)
    driver.select("sim:sm_80")
    with pytest.raises(triton.OutOfResources, match="each thread would hold"):
        square.warmup(torch.float32, 1024, grid=(1,), num_warps=1)
    with pytest.raises(RuntimeError, match=r"square\[grid\]"):
        square(1, 2)


def test_checking(monkeypatch):
    @triton.jit
    def race(source, out):
        tl.store(out, tl.load(source) + tl.program_id(0))

    monkeypatch.setenv("TILEKERN_CHECK", "1")
    both = torch.tensor([5.0, 0.0])
    race[(1,)](both, both[1:])
    assert both.tolist() == [5, 5]
    with pytest.raises(KernelFault, match=rf":{race.line + 1}:9: error: .*race"):
        race[(2,)](both, both[1:])


def test_printing(capsys):
    @triton.jit
    def talk(value):
        tl.static_print("compiling for", value.dtype)
        tl.device_print("it is", value)

    for value in (5, 6):
        talk[(1,)](value)
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "compiling for int32" and [line[-8:] for line in lines[1:]] == ["it is: 5", "it is: 6"]


def test_a_compiled_kernel_launches_by_itself():
    source, out = torch.arange(8.0), torch.zeros(8)
    kernel = scale.warmup(torch.float32, torch.float32, 7, 3, grid=(1,), num_warps=2)
    assert out.sum() == 0 and kernel is scale.run(source, out, 5, 3, grid=(0,), warmup=False, num_warps=2)
    assert (kernel.name, kernel.metadata.num_warps, kernel.metadata.shared) == ("scale", 2, 0)
    assert ".entry scale" in kernel.asm["ptx"]
    kernel[(1, 1, 1)](source, out, 3, 5, 8)
    kernel[(1, 1, 1)](source, out[4:], 2, 7)
    assert out.tolist() == [0, 5, 10, 0, 0, 7, 0, 0]
    with pytest.raises(TypeError, match="takes 5 arguments, but is given 1"):
        kernel[(1,)](source)
    with pytest.raises(TypeError, match="'source' is a float"):
        kernel[(1,)](0.5, out, 3, 5)


@pytest.mark.parametrize("arguments", [(None, 3, 2), (None, 3), (3,)])
def test_a_compiled_kernel_takes_its_constants_or_not(arguments):
    @triton.jit
    def times(out, unused, value, FACTOR: tl.constexpr):
        tl.store(out, value * FACTOR)

    out = torch.zeros(1)
    times[(1,)](out, None, 5, 2)[(1,)](out, *arguments)
    assert out.item() == 6


def test_compiling_for_a_target():
    signature = {"source": "*fp32", "out": "*fp32", "count": "i32", "factor": "fp32", "BLOCK": "constexpr"}
    aligned = {(i,): [["tt.divisibility", 16]] for i in range(3)}
    source = ASTSource(scale, signature, {"BLOCK": 1024}, aligned)
    nvidia = triton.compile(source, GPUTarget("cuda", 80, 32), {"num_warps": 8})
    assert ".target sm_80" in nvidia.asm["ptx"] and "ld.global.v4" in nvidia.asm["ptx"]
    assert "amdgpu_kernel" in triton.compile(source, GPUTarget("hip", "gfx942", 64)).asm["llir"]
    with pytest.raises(TypeError, match="'count' of scale needs a type"):
        triton.compile(ASTSource(scale, {"source": "*fp32", "out": "*fp32"}))


def test_hooks_see_launches():
    seen = []
    kernel, out = copy.deepcopy(put), torch.zeros(1)
    kernel.add_pre_run_hook(lambda *args, **kwargs: seen.append(kwargs))
    hooks.interceptors.append(lambda launch, proceed: seen.append((launch.grid, out.item(), proceed(), out.item())))
    try:
        kernel[(2,)](out, value=3)[(1, 2)](out, 4)
    finally:
        hooks.interceptors.clear()
    assert seen == [{"value": 3}, ((2, 1, 1), 0, None, 3), ((1, 2, 1), 3, None, 4)]


def test_threads_share_a_kernel():
    kernel = copy.deepcopy(scale)

    def work(seed):
        source, out = np.arange(4096.0) + seed, np.zeros(4096)
        kernel[(4096 // 64,)](source, out, 4096, 3, BLOCK=64 << seed % 2)
        return np.array_equal(out, 3 * source)

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(64)))
    assert len(kernel.device_caches[0][0]) == 2


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_launches_and_compiles():
    out = np.zeros(1, np.int32)
    put[(1,)](out, 2)
    if (child := os.fork()) == 0:
        try:
            put[(1,)](out, 3)
            scale[(1,)](out, out, 1, 5, BLOCK=2)
        finally:
            os._exit(out[0])
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 15


def test_warming_up_on_other_threads():
    kernel, out = copy.deepcopy(scale), torch.zeros(8)
    with ThreadPoolExecutor(2) as pool, triton.AsyncCompileMode(pool):
        futures = [kernel.warmup(out, out, 8, 2.0, BLOCK=block, grid=(1,)) for block in (8, 16, 8)]
    assert futures[0] is futures[2] and len(kernel.device_caches[0][0]) == 2
    assert kernel[(1,)](out, out, 8, 2.0, BLOCK=16) is futures[1].result() and futures[1].name == "scale"
    with pytest.raises(triton.CompilationError), ThreadPoolExecutor(1) as pool, triton.AsyncCompileMode(pool):
        kernel.warmup(out, out, 8, 2.0, BLOCK="wide", grid=(1,))


def test_the_binder_describes_a_call():
    out = torch.zeros(8)
    bound, types, options = scale.device_caches[0][4](out, out, 16, 2.0, BLOCK=8, num_warps=2)
    assert types == [("*fp32", "D"), ("*fp32", "D"), ("i32", "D"), ("fp32", ""), ("constexpr", 8)]
    assert list(bound) == scale.arg_names and options == {"num_warps": 2}


@pytest.mark.filterwarnings("ignore::tilekern.errors.Remark")
def test_what_has_no_effect_changes_no_result():
    hints = {"num_ctas": 2, "schedule_hint": "attention", "grf_mode": "large", "ptx_version": 80, "launch_pdl": True}
    hints |= {"ptx_options": "-O1", "allow_flush_denorm": True, "num_consumer_groups": 2, "cluster_dims": (2, 1, 1)}
    source, out = torch.tensor([1e-42, 1, -3, 1e30]), torch.zeros(4)
    with triton.knobs.compilation.scope():
        triton.knobs.compilation.override = triton.knobs.compilation.always_compile = True
        copy.deepcopy(scale)[(1,)](source, out, 4, 3.0, BLOCK=4, **hints)
    assert torch.equal(out, source * 3)
    with pytest.raises(KeyError, match="ir_override"):
        scale[(1,)](source, out, 4, 3.0, BLOCK=4, **triton.Config({}, ir_override="other.ttir").all_kwargs())
