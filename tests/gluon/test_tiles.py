"""Gluon's layouts: where they put elements, what follows from them, and what does not fit."""

import json
import re
from pathlib import Path

import pytest

from tests.frontend.support import kernel, translate
from tests.gluon.planting import MATCHES, places, planted

INPUTS = Path(__file__).with_name("inputs")
TILES = INPUTS / "tiles.py"
BEFORE = """
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import blackwell, hopper
ROW = gl.BlockedLayout([1], [32], [4], [0])
ROWS = gl.BlockedLayout([1, 1], [1, 32], [4, 1], [1, 0])
HALVES = gl.BlockedLayout([1], [32], [4], [0], [[1]])
COPIES = gl.BlockedLayout([1], [32], [4], [0], [[0]])
PLAIN = gl.SwizzledSharedLayout(1, 1, 1, [1, 0])
"""


def gluon(body):
    return kernel(body, before=BEFORE).replace("@triton.jit", "@gluon.jit")


@pytest.mark.parametrize("device", ["cpu", "sim:sm_80"])
@pytest.mark.parametrize(
    "call",
    [
        "centre('rows', 'columns')",
        "centre('mma', 'wgmma')",
        "centre('operand', 'linear')",
        "centre('linear', 'auto')",
        "centre('auto', 'mma')",
        "shuffle()",
        "product('mma', 2)",
        "product('mma', 4)",
        "product('rows', 0)",
        *(f"views('rows', '{shared}')" for shared in ("plain", "swizzled", "boxes", "transposed", "padded")),
        "views('mma', 'boxes')",
    ],
)
def test_values(shell, device, call):
    assert shell.tkrun(TILES, "--call", call, "--device", device).expect(0).verdict == MATCHES


@pytest.mark.parametrize("call", ["tally([[1, 0]])", "tally([[0, 1], [0, 0], [1, 0]])", "matmul()"])
def test_a_program_of_several_thread_blocks(shell, call):
    assert shell.tkrun(INPUTS / "blocks.py", "--call", call, "--device", "sim:sm_90a").expect(0).verdict == MATCHES


@pytest.mark.parametrize("arguments", ["", "True", "cta_split_num=(2, 2)"])
def test_each_thread_block_has_its_own_tensor_memory(shell, arguments):
    launch = INPUTS / "blocks.py", "--call", f"tensor_matmul({arguments})"
    assert shell.tkrun(*launch, "--device", "sim:sm_100a").expect(0).verdict == MATCHES


def test_an_mbarrier_whose_layout_is_for_other_blocks_is_each_ones_own(shell):
    """As under Triton 3.6."""
    change = (
        "[4], blackwell.mbarrier.MBarrierLayout([[1], [2]])",
        "[1], blackwell.mbarrier.MBarrierLayout([[0], [1], [2]])",
    )
    path = planted(shell, INPUTS / "blocks.py", "the mbarrier", change)
    assert shell.tkrun(path, "--call", "tensor_matmul()", "--device", "sim:sm_100a").expect(0).verdict == MATCHES


@pytest.mark.parametrize(
    ("comment", "change", "arguments", "message"),
    [
        ("the columns", ("[[0, 1], [0, 0]]", "[[0, 0], [0, 1]]"), "", "moving elements from one block to another"),
        ("the columns", ("[[0, 1], [0, 0]]", "[[0, 1], [1, 0]]"), "", "moving elements from one block to another"),
        ("the scales", ("[[1, 0], [0, 0]]", "ROWS"), "True", "moving elements from one block to another"),
        (
            "the mbarrier",
            (
                "[4], blackwell.mbarrier.MBarrierLayout([[1], [2]])",
                "[2], blackwell.mbarrier.MBarrierLayout([[0], [1]])",
            ),
            "",
            "not one that they share",
        ),
    ],
)
def test_tensor_cores_reach_no_other_thread_block(shell, comment, change, arguments, message):
    path = planted(shell, INPUTS / "blocks.py", comment, change)
    shell.tkc(path, "--call", f"tensor_matmul({arguments})", "--target", "sm_100a").expect(1, "main.py:", message)


@pytest.mark.parametrize("call", ["product(32, False, 4)", "product(32, True, 8)", "product(16, True, 4)"])
def test_mfma(shell, call):
    assert shell.tkrun(INPUTS / "amd.py", "--call", call, "--device", "sim:gfx942").expect(0).verdict == MATCHES


@pytest.mark.parametrize(
    ("vector", "shared", "is_direct"),
    [
        *((vector, shared, True) for vector in (2, 8) for shared in ("plain", "swizzled", "padded")),
        (4, "plain", False),
        (8, "broken", False),
        (8, "columns", False),
    ],
)
def test_loads_to_lds(shell, vector, shared, is_direct):
    launch = INPUTS / "amd.py", "--call", f"ring({vector}, '{shared}')"
    assert shell.tkrun(*launch, "--device", "sim:gfx950").expect(0).verdict == MATCHES
    assert ("global_load_lds" in shell.tkc(*launch, "--target", "gfx950").expect(0).stdout) == is_direct


@pytest.mark.parametrize("change", [None, ("(1)", "(2)")])
def test_a_missing_wait_for_a_load_to_lds_is_reported(shell, change):
    path = planted(shell, INPUTS / "amd.py", "arrived", change)
    error = shell.tkrun(path, "--call", "ring(8, 'swizzled')", "--device", "sim:gfx950").expect(1).stderr
    assert "that has not been waited for" in error and places(INPUTS / "amd.py", ["read"])[0] in error


@pytest.mark.parametrize("side", [16, 32])
def test_scaled_mfma_from_shared_memory(shell, side):
    launch = INPUTS / "amd.py", "--call", f"scaled({side})"
    assert shell.tkrun(*launch, "--device", "sim:gfx950").expect(0).verdict == MATCHES
    assert "llvm.amdgcn.mfma.scale" in shell.tkc(*launch, "--target", "gfx950", "--emit", "llvm").expect(0).stdout


@pytest.mark.parametrize(
    "line",
    [
        "gl.store(p, gl.sum(gl.arange(0, 256, HALVES), 0))",
        "gl.store(p + gl.arange(0, 256, COPIES), gl.convert_layout(gl.load(p + gl.arange(0, 256, HALVES)), COPIES))",
    ],
)
def test_thread_blocks_exchange_nothing_without_a_cluster(shell, line):
    source = gluon(line)
    error = shell.tkc(shell.write("k.py", source), "--sig", "*fp32:16,i32", "--target", "sm_80").expect(1).stderr
    assert f"k.py:{len(source.splitlines())}:" in error and "needs a cluster of thread blocks" in error


@pytest.mark.parametrize(("file", "target"), [("placements.jsonl", "sm_90a"), ("placements_amd.jsonl", "gfx942")])
def test_elements_lie_where_triton_puts_them(tmp_path, file, target):
    """The file holds what Triton 3.9's `to_linear_layout` gives, without the registers that hold copies."""
    cases = [json.loads(line) for line in (INPUTS / file).read_text().splitlines()]
    lines = []
    for layout, shape, bases in cases:
        fields = "[t.offset_bases]" if len(bases) == 1 else "[t.reg_bases, t.lane_bases, t.warp_bases, t.block_bases]"
        lines += [
            f"t = gl.to_linear_layout({layout}, {shape})",
            f"gl.static_assert({fields}[:{len(bases)}] == {bases}, str(t))",
        ]
    assert translate(tmp_path, gluon("\n".join(lines)), "--target", target).ir


@pytest.mark.parametrize(("size", "widest"), [(1, "b32"), (2, "v2.b32"), (4, "v4.b32")])
def test_a_layout_is_kept_even_where_another_is_faster(shell, size, widest):
    body = f"at = p + gl.arange(0, 1024, gl.BlockedLayout([{size}], [32], [4], [0]))\ngl.store(at, gl.load(at) + 1)"
    ptx = shell.tkc(shell.write("k.py", gluon(body)), "--sig", "*fp32:16,i32").expect(0).stdout
    assert set(re.findall(r"(?:ld|st)\.global\.(\S+)", ptx)) == {widest}


def test_a_linear_layout_stays_one(tmp_path):
    body = (
        "x = gl.zeros([8, 256], gl.int8, gl.to_linear_layout(ROWS, [8, 256]))\n"
        "gl.static_assert(gl.map_elementwise(lambda each: each + 1, x).type.layout == x.type.layout)\n"
        "half, _ = x.reshape([8, 2, 128]).permute(0, 2, 1).split()\n"
        "gl.static_assert(half.type.layout == gl.to_linear_layout(ROWS, [8, 128]))"
    )
    assert translate(tmp_path, gluon(body)).ir


def test_addresses_are_not_held_across_a_conversion(shell):
    body = (
        "wide: gl.constexpr = gl.BlockedLayout([8], [32], [4], [0])\n"
        "out = p + gl.arange(0, 1024, ROW) * n\n"
        "gl.store(out, gl.convert_layout(gl.load(p + gl.arange(0, 1024, wide)), ROW))"
    )
    ptx = shell.tkc(shell.write("k.py", gluon(body)), "--sig", "*fp32:16,i32").expect(0).stdout
    assert ptx.split("bar.sync")[0].count("add.s64") < 4 <= ptx.count("add.s64")


def test_a_tile_that_fills_the_registers_is_transposed_in_one_round(shell):
    body = (
        "across: gl.constexpr = gl.BlockedLayout([1, 1], [1, 32], [1, 4], [1, 0])\n"
        "down: gl.constexpr = gl.BlockedLayout([1, 1], [32, 1], [4, 1], [0, 1])\n"
        "rows, columns = gl.arange(0, 128, gl.SliceLayout(1, across)), gl.arange(0, 128, gl.SliceLayout(0, across))\n"
        "tile = gl.convert_layout(gl.load(p + rows[:, None] * n + columns[None, :]), down)\n"
        "rows, columns = gl.arange(0, 128, gl.SliceLayout(1, down)), gl.arange(0, 128, gl.SliceLayout(0, down))\n"
        "gl.store(p + rows[:, None] + columns[None, :] * n, tile)"
    )
    path = shell.write("k.py", gluon(body))
    ptx = shell.tkc(path, "--sig", "*fp32:16,i32", "--target", "sm_90a").expect(0).stdout
    assert ptx.count("bar.sync") == 1
    assert ptx.split("ld.global")[0].count("add.s64") == 1


@pytest.mark.parametrize("k_width", [2, 4])
def test_mma_takes_its_operands_where_they_are(shell, k_width):
    ptx = shell.tkc(TILES, "--call", f"product('mma', {k_width})", "--target", "sm_80").expect(0).stdout
    assert "mma.sync" in ptx and ".shared" not in ptx and "shfl" not in ptx


@pytest.mark.parametrize(("ending", "size"), [("pass", 1024), ("first._keep_alive()", 2048)])
def test_an_allocation_ends_at_its_last_use(shell, ending, size):
    made = "gl.allocate_shared_memory(gl.int8, [32, 32], PLAIN, gl.zeros([32, 32], gl.int8, ROWS))"
    source = shell.write("k.py", gluon(f"first = {made}\nsecond = {made}\n{ending}"))
    assert shell.tkc(source, "--sig", "*fp32:16,i32", "--json").json["compiled"]["record"]["shared_bytes"] == size


def test_tiles_of_two_layouts_meet_with_a_remark(tmp_path):
    source = gluon("gl.store(p + gl.arange(0, 256, ROW), gl.arange(0, 256, gl.BlockedLayout([2], [32], [4], [0])))")
    assert "tiles of different layouts" in translate(tmp_path, source).remarks[0]
    assert "tiles of different layouts" in translate(tmp_path, source, "--strict").error["message"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("gl.arange(0, 64, gl.BlockedLayout([1], [32], [8], [0]))", "is for 8 warps, but num_warps is 4"),
        ("gl.arange(0, 64, gl.BlockedLayout([1], [64], [4], [0]))", "is for 64 threads in a warp"),
        ("gl.arange(0, 64, gl.BlockedLayout([3], [32], [4], [0]))", "needs powers of two in its size_per_thread"),
        ("gl.arange(0, 64, gl.BlockedLayout([1], [32], [4], [1]))", "dimensions once in its order"),
        ("gl.arange(0, 64, ROWS)", "has 2 dimensions in its size_per_thread, but the tile has 1"),
        ("gl.arange(0, 48, ROW)", "powers of two, not [48]"),
        ("gl.arange(0, 64, gl.SliceLayout(2, ROWS))", "has a dim beyond"),
        ("gl.arange(0, 64, PLAIN)", "needs a distributed layout"),
        ("gl.arange(0, 4, gl.DistributedLinearLayout([[1], [1]], [[0]] * 5, [[0]] * 2, [], [4]))", "each only once"),
        ("gl.arange(0, 4, gl.DistributedLinearLayout([[1]], [[0]] * 5, [[0]] * 2, [], [4]))", "exactly its shape"),
        ("gl.convert_layout(gl.zeros([256], gl.int8, ROW), gl.SliceLayout(0, ROWS), True)", "is not trivial"),
        ("gl.arange(0, 64, gl.BlockedLayout([1], [32], [4], [0], [[2]]))", "into equal, whole parts"),
        ("gl.allocate_shared_memory(gl.int8, [8, 8], ROWS)", "needs a shared layout"),
        ("gl.allocate_shared_memory(gl.int8, [8], PLAIN)", "does not fit [8]"),
        ("gl.allocate_shared_memory(gl.int8, [8, 64], gl.NVMMASharedLayout(128, 8))", "8 rows of 128 bytes"),
        ("gl.allocate_shared_memory(gl.int8, [4], gl.SharedLinearLayout([[1], [1]]))", "each element of [4] once"),
        ("gl.allocate_shared_memory(gl.int32, [512, 512], PLAIN)", "needs 1048576 bytes of shared memory"),
        ("gl.allocate_shared_memory(gl.int8, [2, 8, 8], PLAIN).index(2)", "from 0 to 1, not 2"),
        ("gl.allocate_shared_memory(gl.int8, [8, 8], PLAIN).slice(2, 4)", "a start that is a multiple"),
        ("gl.allocate_shared_memory(gl.int8, [8, 8], PLAIN, gl.zeros([8, 8], gl.int16))", "cannot store i16[8, 8]"),
        ("hopper.mbarrier.init(gl.allocate_shared_memory(gl.int8, [8, 8], PLAIN), 1)", "an mbarrier is one int64"),
        ("blackwell.clc.try_cancel(p)", "lacks gluon.language.nvidia.blackwell.clc.try_cancel"),
        ("gl.amd.cdna3.buffer_load(p, n)", "a tile of 32-bit offsets"),
        ("gl.amd.cdna4.scaled_upcast(p)", "lacks gluon.language.amd.cdna4.scaled_upcast"),
        ("gl.amd.cdna4.mfma_scaled(n, n, 'e4m3', n, n, 'e4m3', n)", "needs an accumulator in an AMDMFMALayout"),
        ("gl.amd.cdna4.async_copy.global_load_to_shared(p, p)", "needs a shared memory descriptor"),
        ("gl.fp4_to_fp(p, gl.float16, 0)", "lacks gluon.language.fp4_to_fp"),
        ("gl.convert_layuot(p, ROW)", "has no 'convert_layuot'"),
    ],
)
def test_bad_input_is_an_error_at_its_line(tmp_path, line, message):
    source = gluon(line)
    error = translate(tmp_path, source, "--target", "sm_90a").error
    assert message in error["rendered"]
    assert f"main.py:{len(source.splitlines())}:" in error["rendered"].splitlines()[0]


def test_an_operation_that_the_target_lacks(tmp_path):
    error = translate(tmp_path, gluon("hopper.fence_async_shared()"), "--target", "sm_80").error
    assert error["message"] == "fence_async_shared() is not supported on sm_80"
