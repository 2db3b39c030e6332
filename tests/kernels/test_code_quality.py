"""The instructions that make kernels fast are there, and those that make them slow are not."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

import pytest

from tests.commands.support import BIN, ROOT

HALVES = "x = torch.randn(1024, 1024).half(); "
ATTENTION = "q = torch.randn(1, 2, 1024, 128).half(); attention(q, q, q)"


def compile_script(path: Path, *options: str) -> Any:
    done = subprocess.run([BIN / "tkc", path, "--json", *options], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def example_ptx(name: str, *options: str) -> str:
    return str(compile_script(ROOT / f"examples/{name}.py", *options)["compiled"]["output"]["ptx"])


def kernel_ptx(folder: Path, signature: str, *lines: str) -> str:
    header = "import triton\nimport triton.language as tl\nfrom triton.language.extra import libdevice\n"
    body = "".join(f"    {line}\n" for line in ("i = tl.arange(0, 4096)", *lines))
    (folder / "k.py").write_text(f"{header}@triton.jit\ndef k(x, y, n):\n{body}")
    return str(compile_script(folder / "k.py", "--sig", signature, "--no-overlap")["compiled"]["output"]["ptx"])


def forms(ptx: str, instruction: str) -> set[str]:
    return set(re.findall(rf"\b{re.escape(instruction)}[\w.]*", ptx))


@pytest.mark.parametrize(
    ("signature", "load"),
    [
        ("*fp16:16,*fp16:16,i32:16", "ld.global.v4.b32.nc"),
        ("*fp16,*fp16:16,i32:16", "ld.global.b16.nc"),
        ("*fp16:16,*fp16:16,i32", "ld.global.b16.nc"),
    ],
)
def test_a_load_is_a_vector_only_when_address_and_mask_allow(tmp_path: Path, signature: str, load: str) -> None:
    ptx = kernel_ptx(tmp_path, signature, "tl.store(y + i, tl.load(x + i, mask=i < n))")
    assert forms(ptx, "ld.global") == {load}
    assert forms(ptx, "st.global") == {"st.global.v4.b32"}


def test_an_update_in_place_needs_no_barrier_and_keeps_halves_packed(tmp_path: Path) -> None:
    ptx = kernel_ptx(tmp_path, "*fp16:16,*fp16:16,i32", "tl.store(x + i, tl.load(x + i) * tl.load(y + i))")
    assert "bar.sync" not in ptx
    assert forms(ptx, "mul.f") == {"mul.f16x2"}


@pytest.mark.parametrize("bound", ["-n", "0 - n", "n * -1", "-1 * n"])
def test_a_negated_bound_is_hidden_from_the_unroller_of_ptxas(tmp_path: Path, bound: str) -> None:
    ptx = kernel_ptx(tmp_path, "*i32,*i32,i32", f"for k in range(0, {bound}, -1):", "    tl.store(y + k, k)")
    assert "not.b32" in ptx
    assert not forms(ptx, "neg") | forms(ptx, "sub") | forms(ptx, "mul.lo.s32")


def test_library_functions_are_inlined(tmp_path: Path) -> None:
    ptx = kernel_ptx(tmp_path, "*fp32:16,*fp32:16,i32", "tl.store(y + i, libdevice.tanh(tl.load(x + i)))")
    assert forms(ptx, "ex2") and not forms(ptx, "call") and ".func" not in ptx


@pytest.mark.parametrize("function", ["tl.exp2", "tl.sqrt", "tl.rsqrt", "libdevice.floor", "libdevice.sqrt"])
def test_enable_reflect_ftz_decides_whether_denormals_are_flushed(tmp_path: Path, function: str) -> None:
    kernel_ptx(tmp_path, "*fp32,*fp32,i32", f"tl.store(y, {function}(tl.load(x)))")
    for flushes in (True, False):
        call = f"import torch; k[(1,)](torch.ones(1), torch.ones(1), 2, enable_reflect_ftz={flushes})"
        ptx = compile_script(tmp_path / "k.py", "--call", call)["compiled"]["output"]["ptx"]
        assert (".ftz" in ptx) == flushes


def test_softmax_has_one_barrier_for_each_reduction() -> None:
    assert example_ptx("softmax").count("bar.sync") == 2


@pytest.mark.parametrize(
    ("target", "wanted"),
    [
        ("sm_60", {"fma.rn.f32"}),
        ("sm_61", {"fma.rn.f32"}),
        ("sm_75", {"mma.sync", "ldmatrix"}),
        ("sm_80", {"mma.sync", "ldmatrix", "cp.async"}),
        ("sm_90a", {"wgmma.mma_async", "cp.async", "stmatrix"}),
        ("sm_120", {"mma.sync", "ldmatrix", "cp.async", "stmatrix"}),
    ],
)
def test_matmul_uses_what_its_target_has(target: str, wanted: set[str]) -> None:
    ptx = example_ptx("matmul", "--target", target)
    telling = {"fma.rn.f32", "mma.sync", "wgmma.mma_async", "cp.async", "stmatrix"}
    assert all(forms(ptx, instruction) for instruction in wanted)
    assert not any(forms(ptx, instruction) for instruction in telling - wanted)
    # On FMA a thread holds four neighbouring columns, and stores them as they are.
    assert forms(ptx, "st.global") == {"st.global.v2.b32" if target.startswith("sm_6") else "st.global.v4.b32"}


@pytest.mark.parametrize(
    ("name", "call", "config"),
    [("matmul", HALVES + "matmul(x, x)", config) for config in (1, 4)]
    + [("attention", ATTENTION, config) for config in (0, 3)],
)
def test_wgmma_loops_neither_spill_nor_serialise(tmp_path: Path, name: str, call: str, config: int) -> None:
    if (ptxas := shutil.which("ptxas")) is None:
        pytest.skip("no ptxas; ./dev exec provides one")
    (tmp_path / "k.ptx").write_text(example_ptx(name, "--call", call, "--config", str(config)))
    command = [ptxas, "-v", "--gpu-name=sm_90a", "k.ptx", "-o", "k.cubin"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    # For any launcher, attention's producer keeps the wrapping of its offsets at an edge, and may spill for that.
    assert " 0 bytes spill stores" in report or name == "attention"
    sass = subprocess.check_output(["nvdisasm", "-c", "k.cubin"], cwd=tmp_path, text=True)
    assert "LDL" not in sass[sass.index("GMMA") :]
    assert "serialized" not in report and "injected" not in report


@pytest.mark.parametrize(("warps", "remarks"), [("4", 1), ("8", 0)])
def test_accumulators_that_cannot_fit_get_more_warps(warps: str, remarks: int) -> None:
    response = compile_script(ROOT / "examples/matmul.py", "--config", "2", "--num-warps", warps)
    assert response["compiled"]["used"]["num_warps"] == 8
    assert sum("using 8 warps" in remark["message"] for remark in response["remarks"]) == remarks


@pytest.mark.parametrize(
    ("name", "options", "threads", "maps"),
    [
        ("matmul", ["--config", "2"], 384, 2),
        ("matmul", ["--config", "5"], 128, 0),
        ("persistent_matmul", ["--config", "2"], 384, 3),
        ("addmm", ["--config", "1"], 384, 4),
        ("attention", ["--call", ATTENTION, "--config", "3"], 384, 2),
        ("attention", ["--call", ATTENTION, "--config", "0"], 128, 2),
    ],
)
def test_producers_and_boxes_go_where_they_pay(name: str, options: list[str], threads: int, maps: int) -> None:
    record = compile_script(ROOT / f"examples/{name}.py", *options)["compiled"]["record"]
    assert (record["threads"], len(record["tensor_maps"])) == (threads, maps)


def test_a_loop_that_cannot_have_a_producer_says_why() -> None:
    options = ["--kernel", "fed_back", "--sig", "*fp16:16,*fp16:16,i32"]
    response = compile_script(ROOT / "tests/kernels/inputs/channels.py", *options)
    assert response["compiled"]["record"]["threads"] == 128
    assert any("not specialised: a load that feeds a dot" in remark["message"] for remark in response["remarks"])


@pytest.mark.parametrize(
    ("signature", "offsets", "reason"),
    [
        ("*fp16,*fp16:16,i32:16", "i", "not known to be aligned"),
        ("*fp16:16,*fp16:16,i32", "i", "mask may change"),
        ("*fp16:16,*fp16:16,i32:16", "i * n", "not known to have neighbouring addresses"),
    ],
)
def test_a_narrow_load_says_why(tmp_path: Path, signature: str, offsets: str, reason: str) -> None:
    kernel_ptx(tmp_path, signature, f"tl.store(y + i, tl.load(x + {offsets}, mask=i < n))")
    remark = compile_script(tmp_path / "k.py", "--sig", signature)["remarks"][0]
    assert "this load moves 2 bytes at a time" in remark["message"] and reason in remark["message"]


def test_operands_that_do_not_fit_get_a_remark(tmp_path: Path) -> None:
    square = "ij = tl.arange(0, 256)[:, None] * 256 + tl.arange(0, 256)"
    signature = "*fp16:16,*fp16:16,i32"
    kernel_ptx(tmp_path, signature, square, "tl.store(y + ij, tl.dot(tl.load(x + ij), tl.load(x + n + ij)))")
    remarks = compile_script(tmp_path / "k.py", "--sig", signature)["remarks"]
    assert any("keeping no operand in shared memory" in remark["message"] for remark in remarks)


def test_a_row_that_fits_one_block_is_loaded_once() -> None:
    def loads(between: str) -> int:
        tensors = "torch.zeros(512).int(), torch.zeros(1025).int()"
        call = f"import torch; row_twice[(1,)]({tensors}, 0, 400, '{between}', 512)"
        response = compile_script(ROOT / "tests/kernels/inputs/control.py", "--call", call, "--exact-launch")
        return str(response["compiled"]["output"]["ptx"]).count("ld.global")

    assert (loads("nothing"), loads("store")) == (1, 2)


def test_a_mask_that_also_selects_is_compared_once_for_each_vector(tmp_path: Path) -> None:
    line = "tl.store(y + i, tl.where(i < n, tl.load(x + i, mask=i < n) + 1, 0))"
    ptx = kernel_ptx(tmp_path, "*fp32:16,*fp32:16,i32:16", line)
    assert ptx.count("setp") == ptx.count("ld.global.v4.b32") == 4096 // 128 // 4


def test_a_loop_that_asks_for_stages_copies_a_load_with_any_filling(tmp_path: Path) -> None:
    line = "    tl.store(y + k, tl.max(tl.load(x + k * n + i, mask=i < n, other=-1.0)))"
    ptx = kernel_ptx(tmp_path, "*fp32:16,*fp32:16,i32:16", "for k in tl.range(n, num_stages=3):", line)
    assert forms(ptx, "cp.async") and not forms(ptx, "ld.global")


@pytest.mark.parametrize(("kept", "threads"), [("a", 128), ("a * b", 1024)])
def test_tiles_that_cannot_be_kept_across_a_reduction_get_more_warps(tmp_path: Path, kept: str, threads: int) -> None:
    lines = "j = tl.arange(0, 32768)", "a, b = tl.load(x + j), tl.load(y + j)", f"tl.store(y + j, tl.max(b) * {kept})"
    assert f".reqntid {threads}\n" in kernel_ptx(tmp_path, "*fp32:16,*fp32:16,i32", *lines)


def test_independent_dots_start_together_and_accumulate_in_place() -> None:
    call = "q = torch.randn(1, 256, 128).half(); m = torch.randn(1, 256); attention_backward(q, q, q, q, m, m)"
    ptx = example_ptx("attention_backward", "--call", call, "--config", "3")
    steps = re.findall(r"wgmma\.(commit_group|wait_group)", ptx)
    assert steps[:3] == ["commit_group", "commit_group", "wait_group"]
    # dk and dv: an accumulator that is set to zero before the loop is never copied into.
    zeroed = set(re.findall(r"mov\.b32 (%\w+), 0\w*;", ptx))
    accumulators = set(re.findall(r"wgmma\.mma_async\S* \{(%\w+)", ptx)) & zeroed
    assert len(accumulators) >= 2 and not accumulators & set(re.findall(r"mov\.b32 (%\w+), %", ptx))


def test_an_epilogue_uses_the_memory_of_channels_that_are_done() -> None:
    response = compile_script(ROOT / "examples/attention.py", "--call", ATTENTION, "--config", "3", "--num-stages", "3")
    tile = 128 * 128 * 2
    assert any(f"through shared memory, which moves {tile} bytes" in r["message"] for r in response["remarks"])
    # Keys and values have a tile for each stage. Little is left over for mbarriers, and nothing for the output.
    assert response["compiled"]["record"]["shared_bytes"] // tile == 2 * response["compiled"]["used"]["num_stages"]


def test_matrices_within_larger_descriptors_are_boxes() -> None:
    options = ["--kernel", "batched", "--sig", "*fp16:16,*fp16:16,*fp32:16,i32,i32:16", "--no-overlap"]
    assert (
        len(compile_script(ROOT / "tests/kernels/inputs/channels.py", *options)["compiled"]["record"]["tensor_maps"])
        == 3
    )


@pytest.mark.parametrize(
    ("dtype", "form"), [("fp32", "add.v4.f32"), ("bf16", "add.noftz.v4.bf16x2"), ("i32", "add.u32")]
)
def test_atomic_sums_of_floats_are_vectors(tmp_path: Path, dtype: str, form: str) -> None:
    ptx = kernel_ptx(tmp_path, f"*{dtype}:16,*{dtype}:16,i32", "tl.atomic_add(y + i, tl.load(x + i), sem='relaxed')")
    assert forms(ptx, "atom") == {f"atom.global.gpu.relaxed.{form}"}


def test_a_running_sum_crosses_threads_only_after_its_loop(tmp_path: Path) -> None:
    lines = "s = 0.0", "for k in range(n):", "    s += tl.sum(tl.abs(tl.load(x + k * 4096 + i)))", "tl.store(y, s)"
    loop, after = kernel_ptx(tmp_path, "*fp32:16,*fp32:16,i32", *lines).rsplit("bra ", 1)
    assert "shfl" in after and "shfl" not in loop and "bar.sync" not in loop


@pytest.mark.parametrize(("v", "is_skipped"), [("v", True), ("v + 1", False)])
def test_a_loop_of_boxes_skips_its_fence_unless_threads_read_them(tmp_path: Path, v: str, is_skipped: bool) -> None:
    lines = [
        "ij = tl.arange(0, 64)[:, None] * 128 + tl.arange(0, 128)",
        "q, total = tl.load(x + ij), tl.zeros((64, 128), tl.float32)",
        "for step in range(n):",
        "    keys, v = tl.load(x + step * 8192 + ij), tl.load(x + step * 16384 + ij)",
        f"    total = tl.dot(tl.dot(q, keys.T).to(tl.float16), {v}, total)",
        "tl.store(y + ij, total)",
    ]
    ptx = kernel_ptx(tmp_path, "*fp16:16,*fp32:16,i32", *lines)
    assert "cp.async.bulk" in ptx and bool(re.search(r"@\S+ fence.proxy", ptx)) == is_skipped


@pytest.mark.parametrize(("element", "suffix"), [("fp16", "f16x2"), ("bf16", "bf16x2")])
def test_a_16_bit_product_that_is_also_stored_is_fused_into_its_sum(tmp_path: Path, element: str, suffix: str) -> None:
    lines = "a = tl.load(x + i)", "product = a * tl.load(y + i)", "tl.store(x + i, product)"
    ptx = kernel_ptx(tmp_path, f"*{element}:16,*{element}:16,i32", *lines, "tl.store(y + i, a - product)")
    assert forms(ptx, "fma") == {f"fma.rn.{suffix}"} and forms(ptx, "neg") == {f"neg.{suffix}"}
