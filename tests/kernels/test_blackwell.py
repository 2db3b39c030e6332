"""Blackwell's code. No such GPU has run it, so it is compared with Triton's, which has."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from tests.kernels.harness.repro import ROOT
from tests.kernels.harness.runner import PROGRAMS
from tests.kernels.harness.tcgen05 import Product, dots_in, handovers_in
from tests.pypi import installed

SOURCE = ROOT / "tests/kernels/inputs/tensor_products.py"


def matmul(dtype: str, n: int, k: int, a_rows: bool, b_rows: bool) -> tuple[str, list[str], dict[str, Any]]:
    return "matmul", [dtype, dtype, "*fp32", "i32"], {"N": n, "K": k, "A_ROWS": a_rows, "B_ROWS": b_rows}


def scaled(dtype: str, scale: str, format: str, blocks: int) -> tuple[str, list[str], dict[str, Any]]:
    return "scaled", [dtype, dtype, scale, scale, "*fp32", "i32"], {"FORMAT": format, "BLOCKS": blocks}


# Each with the instruction descriptor that Triton 3.9 starts each of its dots with. The simulator never sees those.
KERNELS = [
    (matmul("*fp16", 256, 64, True, True), {0x8410010}),
    (matmul("*bf16", 128, 32, False, False), {0x8208490}),
    (matmul("*fp16", 32, 16, True, True), {0x8090010}),
    (matmul("*fp32", 64, 64, True, False), {0x8100910}),
    (matmul("*fp8e5", 128, 128, True, False), {0x8200490}),
    (scaled("*fp8e4nv", "*u8", "e4m3", 4), {0x8A00000}),
    (scaled("*u8", "*u8", "e2m1", 8), {0x8A00480}),
    (scaled("*u8", "*fp8e4nv", "e2m1", 16), {0x8200480}),
    (("attention", ["*fp16", "*fp16", "*fp16", "*fp32", "i32"], {"D": 128}), {0x8100010, 0x8210010}),
]

HANDOVERS = {
    ("load", "bytes", "mma"),
    ("mma", "commit", "load"),
    ("mma", "commit", "epilogue"),
    ("epilogue", "arrival", "mma"),
}
TWO_STAGES_OF_SUMS = r"tcgen05\.alloc.*, 512;"


def tkc(*options: str | Path) -> str:
    done = subprocess.run([PROGRAMS / "tkc", *options], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def ours(name: str, types: list[str], constants: dict[str, Any]) -> set[tuple[Product, ...]]:
    signature = ",".join(kind + ":16" * kind.startswith("*") for kind in types)
    defines = [f"-D{constant}={value!r}" for constant, value in constants.items()]
    options = "--target", "sm_100a", "--num-warps", "8", "--no-overlap"
    return dots_in(tkc(SOURCE, "--kernel", name, "--sig", signature, *defines, *options))


def tritons(kernels: list[Any], cache: Path) -> list[str]:
    environment = os.environ | {"PYTHONPATH": str(installed("triton==3.9.0")), "TRITON_CACHE_DIR": str(cache)}
    return list(json.loads(subprocess.check_output([sys.executable, SOURCE, json.dumps(kernels)], env=environment)))


@pytest.mark.parametrize(("kernel", "descriptors"), KERNELS)
def test_instruction_descriptors(kernel: Any, descriptors: set[int]) -> None:
    assert {dot[0].descriptor for dot in ours(*kernel)} == descriptors


@pytest.mark.slow
def test_every_field_of_every_descriptor_is_tritons(tmp_path: Path) -> None:
    kernels = [kernel for kernel, _ in KERNELS]
    codes = tritons(kernels, tmp_path)
    for kernel, code in zip(kernels, codes, strict=True):
        theirs = {dot[0].descriptor: dot for dot in dots_in(code)}
        for dot in ours(*kernel):
            other = theirs.pop(dot[0].descriptor)
            # Triton passes attention's weights through tensor memory.
            same = [
                replace(mine, a=its.a) if isinstance(its.a, int) else mine for mine, its in zip(dot, other, strict=True)
            ]
            assert tuple(same) == other
        assert not theirs


def persistent_product(*options: str) -> str:
    call = "persistent_matmul(*[torch.empty(4096, 4096).half()] * 2)"
    return tkc(ROOT / "examples/persistent_matmul.py", "--call", call, "--config", "2", "--as-run", *options)


@pytest.mark.parametrize("target", ["sm_100a", "sm_103a"])
def test_a_persistent_product_has_load_mma_and_epilogue_roles(target: str) -> None:
    """The loading warp also arrives for its fellows, which copy the tiles at an edge."""
    code = persistent_product("--target", target)
    assert handovers_in(code) == HANDOVERS | {("load", "arrival", "mma")}
    assert re.search(TWO_STAGES_OF_SUMS, code)


@pytest.mark.slow
def test_triton_hands_over_in_the_same_ways(tmp_path: Path) -> None:
    descriptors = [f"tensordesc<fp16[{shape}]>" for shape in ("128, 64", "256, 64", "128, 256")]
    [code] = tritons([("persistent", [*descriptors, "i32", "i32", "i32"], {})], tmp_path)
    assert handovers_in(code) >= HANDOVERS
    assert re.search(TWO_STAGES_OF_SUMS, code)


@pytest.mark.parametrize("target", ["sm_100a", "sm_103a", "sm_110a", "sm_120a", "sm_121a"])
def test_a_large_product_has_a_producer_and_calls_nothing(target: str) -> None:
    """On sm_120, one spelling of a TMA load becomes a call, and ptxas then drops setmaxnreg."""
    sass = tkc(ROOT / "examples/matmul.py", "--config", "2", "--target", target, "--emit", "sass")
    names = set(re.findall(r"\b(UTMALDG|USETMAXREG|UTCHMMA|HMMA|CALL|STL)\b(?!.*guardrail_trap)", sass))
    assert names == {"UTMALDG", "USETMAXREG", "HMMA" if target.startswith("sm_12") else "UTCHMMA"}


@pytest.mark.parametrize("config", ["0", "1", "2"])
def test_scales_for_a_whole_row_of_sums_do_not_spill(config: str) -> None:
    assert "STL" not in tkc(
        ROOT / "examples/float8_matmul.py", "--config", config, "--target", "sm_100a", "--emit", "sass"
    )


@pytest.mark.parametrize(
    ("example", "call", "config"),
    [
        ("matmul", "matmul(half, half)", "2"),
        ("addmm", "addmm(half, half, half)", "1"),
        ("persistent_matmul", "persistent_matmul(*[half.to(torch.float8_e4m3fn)] * 2)", "0"),
    ],
)
def test_three_roles_share_the_registers_without_spills(example: str, call: str, config: str) -> None:
    options = "--call", call.replace("half", "torch.empty(4096, 4096).half()"), "--config", config, "--as-run"
    assert "STL" not in tkc(ROOT / f"examples/{example}.py", *options, "--target", "sm_100a", "--emit", "sass")


@pytest.mark.parametrize(
    ("example", "call", "config"),
    [
        ("addmm", "addmm(*[torch.empty(4096, 4096).half()] * 3)", "1"),
        ("attention", "attention(*[torch.empty(4, 32, 4096, 64).half()] * 3, False)", "0"),
        ("attention", "attention(*[torch.empty(4, 32, 4096, 64).half()] * 3, True)", "0"),
    ],
)
def test_dots_from_registers_do_not_spill(example: str, call: str, config: str) -> None:
    options = "--call", call, "--config", config, "--as-run", "--target", "sm_120a", "--emit", "sass"
    assert "STL" not in tkc(ROOT / f"examples/{example}.py", *options)


def test_sums_stay_in_tensor_memory_and_the_loop_waits_only_for_its_operands() -> None:
    code = tkc(ROOT / "examples/matmul.py", "--config", "2", "--target", "sm_100a", "--emit", "thread")
    first = code.index("tensor_matrix")
    loops = [(code.index(f"{found[1]}:"), found.start()) for found in re.finditer(r"branch (L\d+)", code)]
    start, end = max(loop for loop in loops if loop[0] < first < loop[1])
    steps = re.findall(r"tensor_(?:load|store|commit)|mbarrier_wait|\bbarrier", code[start:end])
    assert steps == ["mbarrier_wait"] * 2 + ["tensor_commit"] * 2


def test_the_librarys_scaled_dot_refuses_other_operands(tmp_path: Path) -> None:
    source = tmp_path / "kernel.py"
    body = "x = tl.zeros((128, 128), tl.uint8)\n    tl._dot_with_scales(x, x, x.to(tl.float32), x, x)"
    source.write_text(f"import triton, triton.language as tl\n@triton.jit\ndef kernel(p):\n    {body}\n")
    done = subprocess.run([PROGRAMS / "tkc", source, "--sig", "*i32"], capture_output=True, text=True)
    assert done.returncode == 1 and "kernel.py:5:5: error: these are not the operands" in done.stderr


@pytest.mark.parametrize(("first", "uses"), [("pass", True), ("while tl.atomic_add(flag, 0) == 0: pass", False)])
def test_programs_that_wait_for_each_other_take_no_tensor_memory(first: str, uses: bool, tmp_path: Path) -> None:
    source = tmp_path / "kernel.py"
    source.write_text(f"""import triton, triton.language as tl
@triton.jit
def kernel(p, flag):
    {first}
    square = p + tl.arange(0, 128)[:, None] * 128 + tl.arange(0, 128)
    tl.store(square, tl.dot(tl.load(square), tl.load(square)))
""")
    assert ("tcgen05.alloc" in tkc(source, "--sig", "*fp16:16,*i32", "--target", "sm_100a")) == uses
