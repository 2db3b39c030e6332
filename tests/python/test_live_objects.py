"""What kernels read of the running program, and that a change to any of it is noticed."""

import copy
import enum
import gc
import math
import sys
import types
import weakref
from dataclasses import dataclass

import numpy as np
import pytest
import tilekern as triton
import tilekern.language as tl
from tilekern.errors import Remark
from tilekern.language import core
from tilekern.language.extra import libdevice
from tilekern.language.types import SCALAR_TYPES
from tilekern.runtime import driver

THIS = sys.modules[__name__]
OFFSET = tl.constexpr(1)
TABLE = {"rows": [1, 2]}
settings = types.ModuleType("settings")
vars(settings).update(gain=1)


@pytest.fixture(autouse=True)
def on_cpu():
    before = driver.active
    driver.select("cpu")
    yield
    driver.set_active(before)


def result(kernel, *args, **kwargs):
    out = np.zeros(1, np.float32)
    kernel[(1,)](out, *args, **kwargs)
    return out[0]


@triton.jit
def inner():
    return OFFSET


@triton.constexpr_function
def last_row():
    return plain_helper() * settings.gain


def plain_helper():
    return TABLE["rows"][-1]


@triton.jit
def everything(out):
    tl.store(out, 1000 * inner() + 100 * last_row() + 10 * TABLE["rows"][0] + min(settings.gain, 7))


@triton.jit
def constant(out, VALUE: tl.constexpr):
    tl.store(out, VALUE)


def test_an_unchanged_program_compiles_once(monkeypatch):
    out = np.zeros(1, np.float32)
    first = everything[(1,)](out)
    monkeypatch.setattr(THIS, "OFFSET", tl.constexpr(1))
    monkeypatch.setattr(THIS, "TABLE", {"rows": [1, 2]})
    monkeypatch.setattr(tl, "store", tl.store)
    constant[(1,)](out, 8128)  # Compiling another kernel changes nothing either.
    assert everything[(1,)](out) is first and out[0] == 1211


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda patch: patch.setattr(THIS, "OFFSET", tl.constexpr(2)), 2211),
        (lambda patch: patch.setattr(OFFSET, "value", 3), 3211),
        (lambda patch: patch.setattr(inner, "src", inner.src.replace("OFFSET", "4")), 4211),
        (lambda patch: patch.setattr(everything, "src", everything.src.replace("1000", "5000")), 5211),
        (lambda patch: patch.setattr(THIS, "inner", last_row), 2211),
        (lambda patch: patch.setitem(TABLE, "rows", [3, 4]), 1431),
        (lambda patch: patch.setattr(THIS, "plain_helper", lambda: 6), 1611),
        (lambda patch: patch.setattr(settings, "gain", 3), 1613),
        (lambda patch: patch.setattr(THIS, "min", max, raising=False), 1217),
    ],
)
def test_an_edit_is_noticed(change, expected, monkeypatch):
    assert result(everything) == 1211
    key = everything.cache_key
    change(monkeypatch)
    assert result(everything) == expected
    assert everything.cache_key != key
    monkeypatch.undo()
    assert (result(everything), everything.cache_key) == (1211, key)


def test_a_closure():
    @triton.jit
    def kernel(out):
        tl.store(out, captured)

    with pytest.raises(triton.CompilationError, match="'captured' is not defined"):
        result(kernel)
    for captured in (tl.constexpr(1), tl.constexpr(2)):
        assert result(kernel) == captured.value


def test_a_plain_global_is_a_remark_or_under_strict_an_error(monkeypatch):
    @triton.jit
    def kernel(out):
        tl.store(out, plain)

    plain = 3
    with pytest.warns(Remark, match="Triton refuses the global 'plain'"):
        assert result(kernel) == 3
    monkeypatch.setenv("TILEKERN_STRICT", "1")
    with pytest.raises(triton.CompilationError, match="Triton refuses the global 'plain'"):
        result(copy.deepcopy(kernel))


def test_a_copy_has_its_own_source():
    twin = copy.deepcopy(constant)
    twin._unsafe_update_src(twin.src.replace("out, VALUE)", "out, -VALUE)"))
    assert (result(constant, 2), result(twin, 2)) == (2, -2)


def test_constants_that_python_calls_equal_are_told_apart():
    @triton.jit
    def kind(out, VALUE: tl.constexpr):
        tl.store(out, len(f"{VALUE}"))

    assert [result(kind, value) for value in (1, 1.0, True, 0.0, -0.0, (1,), [1])] == [1, 3, 4, 3, 4, 4, 3]


def test_numpys_scalars_are_numbers():
    assert [result(constant, value) for value in (np.int16(3), np.float32(0.5), np.True_)] == [3, 0.5, 1]


class Mode(enum.IntEnum):
    FAST = 2


@dataclass
class Shape:
    side: int

    @property
    def area(self):
        return self.side**2

    def volume(self):
        return self.area * self.side


def test_objects_as_constants():
    @triton.jit
    def measure(out, SHAPE: tl.constexpr, MODE: tl.constexpr, TYPE: tl.constexpr, FUNCTION: tl.constexpr):
        tl.static_assert(MODE == Mode.FAST and MODE.name == "FAST" and isinstance(SHAPE, Shape))
        tl.store(out, FUNCTION(tl.full((), SHAPE.volume(), TYPE) * MODE) + math.floor(math.pi))

    shape = Shape(2)
    assert result(measure, shape, Mode.FAST, tl.float32, tl.sqrt) == 7
    shape.side = 8
    assert result(measure, shape, Mode.FAST, tl.float64, libdevice.sqrt) == 35
    assert result(measure, shape, Mode.FAST, tl.float32, tl.sqrt) == 35


def test_types_cross_both_ways():
    @triton.constexpr_function
    def widened(element):
        assert isinstance(element, tl.dtype) and element.is_fp16() and element == tl.float16
        return tl.pointer_type(tl.float32).element_ty

    @triton.jit
    def kernel(out):
        small = tl.full((), 2048, tl.float16)
        tl.store(out, small.to(widened(small.dtype)) + 1)

    assert result(kernel) == 2049


@pytest.mark.parametrize("name", [name for name in SCALAR_TYPES if name != "void"])
def test_the_host_and_the_compiler_agree_on_types(name):
    @triton.jit
    def ask(out, TYPE: tl.constexpr, QUESTION: tl.constexpr):
        answer: tl.constexpr = getattr(TYPE, QUESTION)
        tl.store(out, answer() if QUESTION.startswith(("is_", "get_")) else answer)

    element = getattr(tl, name)
    figures = ["fp_mantissa_width", "exponent_bias"] if element.is_floating() else ["get_int_min_value", "is_bool"]
    for question in ["primitive_bitwidth", "is_int_signed", "is_fp8", "is_standard_floating", "is_bf16", *figures]:
        expected = getattr(element, question)
        assert result(ask, element, question) == (expected() if callable(expected) else expected), question

    @triton.jit
    def ask_kind(out, TYPE: tl.constexpr):
        tl.store(out, TYPE.kind().value)

    assert result(ask_kind, element) == element.kind().value


def test_a_librarys_own_builtins(monkeypatch):
    @core.builtin
    def twice_plus(x, amount, _semantic=None):
        assert isinstance(x, tl.tensor) and x.dtype == tl.float32 and amount.value == 3
        return tl.sum(2 * x + amount, 0, _semantic=_semantic)

    @core.extern
    def cube_root(x, _semantic=None):
        table = {(core.dtype("fp32"),): ("__nv_cbrtf", core.dtype("fp32"))}
        return core.extern_elementwise("", "", [x], table, is_pure=True, _semantic=_semantic)

    @triton.jit
    def kernel(out):
        tl.store(out, tl.extra.libdevice.added_later(twice_plus(tl.full((2,), 14.5, tl.float32), 3)))

    monkeypatch.setattr(libdevice, "added_later", cube_root, raising=False)
    assert result(kernel) == 4


def test_an_aggregate():
    @core._aggregate
    class Counter:
        total: tl.tensor
        step: tl.constexpr

        def __init__(self, total, step):
            self.total = total
            self.step = tl.constexpr(step)

        @triton.jit
        def advanced(self):
            return Counter(self.total + self.step, self.step)

    @triton.jit
    def kernel(out, count):
        counter = Counter(tl.load(out), 3)
        for _ in range(count):
            counter = counter.advanced()
        tl.store(out, counter.total)

    assert result(kernel, 4) == 12


def test_exceptions_of_called_functions():
    @triton.constexpr_function
    def fail(exception):
        raise exception

    @triton.jit
    def kernel(out, EXCEPTION: tl.constexpr):
        tl.store(out, fail(EXCEPTION))

    cause = LookupError("no such size")
    with pytest.raises(triton.CompilationError, match=f":{kernel.line + 1}:23: error: LookupError: no such") as caught:
        result(kernel, cause)
    assert caught.value.__cause__ is cause
    with pytest.raises(KeyboardInterrupt):
        result(kernel, KeyboardInterrupt())


def test_a_tile_does_not_outlive_its_compile():
    kept = []

    @triton.jit
    def kernel(out):
        keep(tl.load(out))

    keep = core.builtin(lambda tile: kept.append(tile))
    result(kernel)
    with pytest.raises(RuntimeError, match="has ended"):
        kept[0] + 1


def test_a_container_that_holds_itself():
    loop = []
    loop.append(loop)
    with pytest.raises(triton.CompilationError, match="nest too deeply"):
        result(constant, loop)


def test_a_dropped_kernel_is_freed():
    def make():
        @triton.jit
        def kernel(out):
            tl.store(out, shape.side)

        shape = Shape(3)
        assert result(kernel) == 3
        return weakref.ref(shape)

    reference = make()
    gc.collect()
    assert reference() is None


def test_the_language_on_the_host():
    assert tl.load is core.load and "cumsum" in dir(tl) and not hasattr(tl, "lode")
    assert tl.constexpr(7) // 2 == 3 and list(range(tl.constexpr(2))) == [0, 1]
    assert (triton.cdiv(7, tl.constexpr(2)), triton.next_power_of_2(33), triton.next_power_of_2(0)) == (4, 64, 0)
    assert tl.target_info.is_cuda() and driver.select("sim:gfx942") and tl.target_info.is_hip()
    with pytest.raises(ValueError, match="only inside a @triton.jit function"):
        tl.arange(0, 4)
