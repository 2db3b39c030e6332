"""Gluon on Blackwell. No such GPU has run it, so its code is also compared with Triton's, which has."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.commands.support import ROOT
from tests.frontend.support import translate
from tests.gluon.planting import MATCHES, places, planted
from tests.gluon.test_tiles import gluon
from tests.kernels.harness.tcgen05 import accesses_in, dots_in
from tests.pypi import installed

INPUTS = Path(__file__).with_name("inputs")
SOURCE = ROOT / "runtime-native/selftest/kernels/gluon_forms.py"
CALLS = [
    "swap()",
    "swap('32x32b_splitn', warps=8)",
    "swap('16x64b', dtype='float16', stride=2)",
    "swap('16x128b', (256, 64), dtype='int8', warps=8)",
    "swap('16x256b', (64, 64), (64, 64), 'bfloat16')",
    "swap(shape=(64, 128), block=(64, 64), warps=16)",
    "swap(shape=(64, 16), block=(64, 16), dtype='float16', stride=2)",
    "swap(shape=(128, 2), block=(128, 1), warps=8)",
    "swap(shape=(64, 2), block=(64, 2))",
    "product()",
    "product(shape=(256, 128, 32), block=(128, 64), swizzle=64, turned=(True, True), warps=8)",
    "product(('bfloat16', 'bfloat16', 'float32'), (64, 256, 32), (64, 128), swizzle=32)",
    "product(('float16', 'float16', 'float16'), (128, 8, 64), turned=(False, True))",
    "product(FLOATS, (64, 32, 32), turned=(False, True), place_of_a='stored')",
    "product(('float8_e4m3fn', 'float8_e5m2', 'float32'), (128, 128, 64), swizzle=64, turned=(True, False))",
    "product(('int8', 'int8', 'int32'), (128, 32, 128), turned=(False, True))",
    "product(FLOATS, (128, 64, 16), swizzle=32, turned=(False, True), place_of_a='copied')",
    "product(FLOATS, (256, 64, 64), turned=(False, True), place_of_a='copied')",
    "product(shape=(256, 64, 64), place_of_a='stored')",
    "scaled()",
    "scaled(('e5m2', 'e4m3'), shape=(128, 32, 256), warps=8)",
    "scaled(('e2m1', 'e2m1'), copies=True)",
    "scaled(('e2m1', 'e2m1'), 16, (128, 256, 256), copies=True)",
    "scaled(('e2m1', 'e4m3'), shape=(256, 64, 128))",
    "scaled(('e5m2', 'e2m1'), copies=True)",
    "roles()",
    "roles(8)",
    "move_rows()",
    "move_rows(8, 32)",
]
SIM = ("--device", "sim:sm_100a")
# Triton 3.9 does not compile these for sm_100a.
OURS = ["extremes()", "product(place_of_a='copied')", "product(('int8', 'uint8', 'int32'), (64, 128, 128))"]
ROWS = "blackwell.TensorMemoryLayout([128, 64], 1)"
SUMS = f"blackwell.allocate_tensor_memory(gl.float32, [128, 64], {ROWS})"
HALF = "blackwell.allocate_tensor_memory(gl.float32, [128, 256], blackwell.TensorMemoryLayout([128, 256], 1))"


def ptx_of(shell, call, target="sm_100a"):
    return shell.tkc(SOURCE, "--call", call, "--target", target).expect(0).stdout


def in_any_order(ptx, instruction):
    return {tuple(sorted(map(repr, dot))) for dot in dots_in(ptx, instruction)}


@pytest.mark.parametrize("call", CALLS + OURS)
def test_values(shell, call):
    assert shell.tkrun(SOURCE, "--call", call, *SIM).expect(0).verdict == MATCHES


@pytest.mark.parametrize(
    ("call", "target"),
    [(call, "sm_100a") for call in CALLS + OURS]
    + [(call, target) for call in CALLS[-7::2] for target in ("sm_103a", "sm_110a")],
)
def test_ptxas_takes_the_code(shell, ptxas, call, target):
    command = [ptxas, "-v", f"-arch={target}", shell.write("k.ptx", ptx_of(shell, call, target))]
    log = subprocess.run(command, cwd=shell.folder, capture_output=True, text=True, check=True).stderr
    assert "ignored" not in log


@pytest.mark.slow
def test_every_field_of_every_instruction_is_tritons(shell, tmp_path):
    environment = os.environ | {"PYTHONPATH": str(installed("triton==3.9.0")), "TRITON_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-B", INPUTS / "tritons_ptx.py", SOURCE, *CALLS]
    codes = json.loads(subprocess.check_output(command, env=environment))
    assert list(codes) == CALLS
    for call, theirs in codes.items():
        ours = ptx_of(shell, call)
        for instruction in ("mma", "cp"):
            assert in_any_order(ours, instruction) == in_any_order(theirs, instruction), call
        assert accesses_in(ours) == accesses_in(theirs), call
        assert bool(dots_in(ours)) == (not call.startswith(("swap", "move_rows")))


def test_register_layouts_are_tritons(tmp_path):
    """The file holds what Triton 3.9's `get_reg_layout` gives, without the registers that hold copies."""
    lines = []
    for line in (INPUTS / "placements_tensor_memory.jsonl").read_text().splitlines():
        dtype, shape, layout, whole, warps, variant, bases = json.loads(line)
        kind = f"blackwell.tensor_memory_descriptor_type({dtype}, {shape}, blackwell.{layout}, {whole})"
        older = f"blackwell.get_tmem_reg_layout({dtype}, {shape}, blackwell.{layout}, {warps}, {variant!r})"
        lines += [
            f"t = {kind}.get_reg_layout({warps}, {variant!r})",
            f"gl.static_assert([t.reg_bases, t.lane_bases, t.warp_bases] == {bases}, str(t))",
            f"gl.static_assert(t == {older})" if shape == whole else "pass",
        ]
    assert translate(tmp_path, gluon("\n".join(lines)), "--target", "sm_100a").ir


EARLY = ("bw.tcgen05_commit", "mbarrier.arrive")
READ, ROLES = "the read of the result", "roles()"
# The line to change and how (None drops it), the launch, the message, and the lines that it must show.
FAULTS = [
    ("the commit", None, "product()", "lacks 1 arrival", ["the wait for the product"]),
    ("the commit", EARLY, "product()", "race on tensor memory", [READ, "the product"]),
    ("the wait for the product", None, "product()", "race on tensor memory", [READ, "the product"]),
    (
        "the copy of a",
        ("columns)", "columns); write_out(out, columns)"),
        "product(place_of_a='copied')",
        "race on tensor memory",
        [READ, "the copy of a"],
    ),
    (
        "the commit of the tile",
        None,
        ROLES,
        "deadlock",
        ["the wait for the tile", "the wait for the last tile's reader"],
    ),
    ("the commit of the tile", EARLY, ROLES, "race on tensor memory", [READ, "the step"]),
    ("the wait for the last tile's reader", None, ROLES, "race on tensor memory", [READ, "the step"]),
    ("the release of the operands", EARLY, ROLES, "race on shared memory", ["the load of a", "the step"]),
    ("the release of the operands", None, ROLES, "deadlock", ["the wait for room"]),
    ("the step", ("left.index(stage)", "left.index(1 - stage)"), ROLES, "race on shared memory", ["the step"]),
    ("the step", ("right.index(stage)", "right.index(stage + 2)"), ROLES, "out-of-bounds", ["the step"]),
    ("the stages", ("index(stage)", "index(stage + 2)"), "swap()", "outside the program's tensor", ["the first store"]),
    ("the turn of b", (".permute((1, 0))", ""), "product(FLOATS, turned=(0, 1))", "the operand b", ["the product"]),
    ("the sums", ("shape[1]]", "shape[1] // 2]"), "product()", "cannot add", ["the product"]),
    ("the wait for the rows", None, "move_rows()", "has not been waited for", ["the scatter", "the gather"]),
    ("the scatter", ("numbers)", "numbers) - 1"), "move_rows()", "no negative offset", ["the scatter"]),
    ("the gather", (", 8,", ", 7,"), "move_rows()", "a last coordinate", ["the gather"]),
    ("the numbers", ("layout", "gl.BlockedLayout([1], [32], [4], [0])"), "move_rows()", "x_offsets", ["the gather"]),
]


@pytest.mark.parametrize(("comment", "change", "call", "message", "shown"), FAULTS)
def test_a_planted_fault_is_the_kernels_and_is_shown_at_its_lines(shell, comment, change, call, message, shown):
    outcome = shell.tkrun(planted(shell, SOURCE, comment, change), "--call", call, *SIM)
    outcome.expect(1, message, *places(SOURCE, shown))


def test_a_program_cannot_end_with_a_product_in_flight(shell):
    source = SOURCE.read_text().replace("mbarrier.wait(done, 0)  #", "#").replace("write_out(out, sums)  #", "#")
    outcome = shell.tkrun(shell.write("main.py", source), "--call", "product()", *SIM)
    outcome.expect(1, "the end of this allocation", *places(SOURCE, ["the sums", "the product"]))


def test_a_copy_that_nothing_waits_for_ends_before_the_program(shell):
    late = ("sums)", "sums); bw.tcgen05_copy(fetch(a), left)")
    source = planted(shell, SOURCE, "the output", late)
    assert shell.tkrun(source, "--call", "product(place_of_a='copied')", *SIM).expect(0).verdict == MATCHES


def operand(dtype, shape, layout="gl.NVMMASharedLayout(32, {bits})"):
    bits = re.search(r"\d+", dtype)[0]
    return f"gl.allocate_shared_memory(gl.{dtype}, {shape}, {layout.format(bits=bits)})"


def columns(dtype, shape, layout):
    return f"blackwell.allocate_tensor_memory(gl.{dtype}, {shape}, blackwell.{layout})"


def multiplied(a, b, sums=SUMS):
    return f"blackwell.tcgen05_mma({a}, {b}, {sums})"


def scaled(a_format, b_format, k, blocks, layout="TensorMemoryScalesLayout()"):
    a, b = operand("uint8", [128, k[0]]), operand("uint8", [64, k[1]]) + ".permute((1, 0))"
    scales = columns("uint8", [128, blocks], layout), columns("uint8", [64, blocks], "TensorMemoryScalesLayout()")
    return f"blackwell.tcgen05_mma_scaled({a}, {b}, {SUMS}, {scales[0]}, {scales[1]}, {a_format!r}, {b_format!r})"


A, B = operand("float16", [128, 16]), operand("float16", [16, 64])
SPLIT = columns("float32", [64, 128], "TensorMemoryLayout([64, 64], 1)")
BYTES = operand("int8", [128, 32]), operand("int8", [32, 64]), columns("int32", [128, 64], ROWS.partition(".")[2])


@pytest.mark.parametrize(
    ("line", "target", "message"),
    [
        (columns("float32", [128, 1024], "TensorMemoryLayout([128, 64], 1)"), "", "more than the 512 columns"),
        (columns("float32", [9, 128, 64], "TensorMemoryLayout([128, 64], 1)"), "", "needs 576 columns"),
        (
            f"a, b = {HALF}, {HALF}\n{SUMS}.store(a.slice(0, 64).load() + b.slice(0, 64).load())",
            "",
            "needs 576 columns",
        ),
        (columns("float32", [64, 64], "TensorMemoryLayout([128, 64], 1)"), "", "blocks of more rows than [64, 64]"),
        (columns("float32", [128, 64], "TensorMemoryLayout([32, 64], 1)"), "", "blocks of 64 or 128 rows"),
        (columns("float32", [128, 64], "TensorMemoryLayout([128, 64], 2)"), "", "at most 32 bits of float32"),
        (columns("float32", [128, 48], "TensorMemoryLayout([128, 16], 1)"), "", "powers of two"),
        (columns("float64", [128, 64], "TensorMemoryLayout([128, 64], 1)"), "", "8-bit to 32-bit elements"),
        (columns("float16", [128, 4], "TensorMemoryScalesLayout()"), "", "is for 8-bit scales"),
        ("blackwell.allocate_tensor_memory(gl.int8, [128, 64], PLAIN)", "", "needs a TensorMemoryLayout"),
        (f"{SUMS}.load(ROWS)", "", "use the layout of get_reg_layout()"),
        (f"{SUMS}.store(gl.zeros([128, 64], gl.float32, ROWS))", "", "use the layout of get_reg_layout()"),
        (f"{SUMS}.store(gl.zeros([128, 64], gl.float16))", "", "cannot store fp16[128, 64]"),
        (f"{SUMS}.get_reg_layout(2)", "", "4, 8, 16 or 32 warps"),
        (f"{SUMS}.slice(0, 4).get_reg_layout(instr_variant='16x256b')", "", "cannot reach this tensor memory"),
        (f"{SUMS}.slice(0, 64, 0).load()", "", "cannot reach this tensor memory"),
        (f"{SUMS}.slice(48, 32)", "", "from 0 to 32, not 48"),
        (f"{SUMS}.reinterpret(gl.int8).slice(2, 4)", "", "whole 32-bit columns"),
        (f"{SUMS}.reinterpret(shape=[128, 128])", "", "64 columns of tensor memory as 128"),
        (multiplied(A, B, A), "", "acc must be a tensor memory descriptor"),
        (multiplied(A, operand("bfloat16", [16, 64])), "", "cannot add fp16 times bf16 to fp32"),
        (multiplied(operand("float16", [128, 16], "PLAIN"), B), "", "cannot read the operand a"),
        (multiplied(columns("float16", [128, 16], "TensorMemoryLayout([128, 16], 2)"), B), "", "a col_stride of 1"),
        (multiplied(A, B, columns("float16", [128, 64], "TensorMemoryLayout([128, 64], 1)")), "", "cannot sum into"),
        (
            multiplied(
                columns("float16", [64, 16], "TensorMemoryLayout([64, 16], 1)"), operand("float16", [16, 128]), SPLIT
            ),
            "",
            "in the same lanes",
        ),
        (f"blackwell.tcgen05_copy({operand('float32', [128, 64], 'PLAIN')}, {SUMS})", "", "these two layouts"),
        (scaled("e2m1", "e4m3", (32, 64), 2), "", "must be fp4_padded"),
        (scaled("e4m3", "e4m3", (64, 64), 4), "", "cannot scale each 16 elements"),
        (scaled("e4m3", "e4m3", (64, 64), 2, "TensorMemoryLayout([128, 2], 1)"), "", "TensorMemoryScalesLayout"),
        (SUMS, "sm_90a", "allocate_tensor_memory() is not supported on sm_90a"),
        (SUMS, "sm_120a", "allocate_tensor_memory() is not supported on sm_120a"),
        ("blackwell.tcgen05_commit(p)", "gfx950", "tcgen05_commit() is not supported on gfx950"),
        ("blackwell.tma.async_gather(p, p, 0, p, p)", "sm_90a", "async_gather() is not supported on sm_90a"),
        ("blackwell.tma.async_scatter(p, p, 0, p)", "sm_120a", "async_scatter() is not supported on sm_120a"),
        (multiplied(*BYTES), "sm_103a", "of integers is not supported on sm_103a"),
    ],
    ids=lambda value: value[-40:],
)
def test_bad_input_is_an_error_at_its_line(shell, line, target, message):
    source = gluon(line)
    outcome = shell.tkc(shell.write("k.py", source), "--sig", "*fp32:16,i32", "--target", target or "sm_100a")
    outcome.expect(1, message, f"k.py:{len(source.splitlines())}:")


def test_columns_are_used_again_where_not_all_would_fit(shell):
    step = f"t = {HALF}\nt.store(gl.full([128, 256], n, gl.float32))\ngl.store(p, gl.sum(t.load()))\n"
    for count, allocated in [(1, 256), (2, 512), (3, 256)]:
        source = shell.write("k.py", gluon(step * count))
        ptx = shell.tkc(source, "--sig", "*fp32:16,i32", "--target", "sm_100a").expect(0).stdout
        assert re.findall(r"tcgen05.alloc.*, (\d+);", ptx) == [str(allocated)]


def test_a_link_keeps_a_padded_descriptor(shell):
    link = shell.tkrun("link", SOURCE, "--call", "scaled(('e2m1', 'e4m3'))").expect(0).stdout.strip()
    assert shell.tkrun(link, *SIM).expect(0).verdict == MATCHES


@pytest.mark.parametrize("call", [ROLES, "scaled(('e2m1', 'e4m3'), copies=True)", "move_rows()"])
def test_the_text_of_tile_ir_compiles_to_the_same_code(shell, call):
    shell.tkc(SOURCE, "--call", call, "--target", "sm_100a", "--emit", "ir", "-o", "k.tir").expect(0)
    again = shell.tkc("k.tir", "--target", "sm_100a").expect(0).stdout
    instructions = re.compile(r"\b(?:tcgen05|mbarrier|cp|bar)\.\S*")
    assert instructions.findall(again) == instructions.findall(ptx_of(shell, call))


def test_the_python_package_runs_the_same_kernels():
    code = "from gluon_forms import *; " + "; ".join(CALLS[1::3] + CALLS[-6:-3])
    subprocess.run([sys.executable, "-B", "-m", "tilekern", *SIM, "-c", code], cwd=SOURCE.parent, check=True)
