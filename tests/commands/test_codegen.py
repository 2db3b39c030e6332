"""The AMD code generator: through tkc, and through its C interface for input that the core never prints."""

import ctypes
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pytest

from tests.commands.support import BIN, ROOT, Shell

CHIPS = {"gfx90a": 0x3F, "gfx942": 0x4C, "gfx1100": 0x41, "gfx1201": 0x4E}  # With EF_AMDGPU_MACH.
FAILURES = json.loads(Path(__file__).with_name("llvm_failures.json").read_text())
# LLVM selects this instruction for a chip that lacks it, and later reads through a null pointer.
CRASH = {
    "reason": "it crashed",
    "ir": ["define amdgpu_kernel void @k() {", "call void @llvm.amdgcn.s.wait.event.export.ready()", "ret void }"],
}
SINE = """
declare float @__ocml_sin_f32(float)
define amdgpu_kernel void @sine(ptr addrspace(1) %out, float %x) {
  %y = call float @__ocml_sin_f32(float %x)
  store float %y, ptr addrspace(1) %out
  ret void
}
"""


def call(function: str, chip: str, text: str) -> tuple[bool, bytes]:
    library = ctypes.CDLL(str(BIN / "libtilekern-codegen.so"))
    library.tkCodegenOutput.restype = ctypes.c_void_p
    library.tkCodegenOutputSize.restype = ctypes.c_size_t
    step = library[function]
    step.restype = ctypes.c_bool
    succeeded = step(chip.encode(), text.encode(), ctypes.c_size_t(len(text.encode())))
    return succeeded, ctypes.string_at(library.tkCodegenOutput(), library.tkCodegenOutputSize())


@pytest.mark.parametrize("chip", CHIPS)
def test_each_stage(shell: Shell, chip: str) -> None:
    assert "amdgpu_kernel void @increment" in shell.tkc("script.py", "--target", chip, "--emit", "llvm").stdout
    assembly = shell.tkc("script.py", "--target", chip).expect(0).stdout
    assert f'.amdgcn_target "amdgcn-amd-amdhsa--{chip}"' in assembly
    assert re.search(r"\.loc\s+\d+ 9 .*script\.py:9:", assembly)
    shell.tkc("script.py", "--target", chip, "--emit", "hsaco", "-o", "out.hsaco").expect(0)
    image = (shell.folder / "out.hsaco").read_bytes()
    # A shared object for EM_AMDGPU and this chip.
    assert (image[:4], image[16], image[18], image[48]) == (b"\x7fELF", 3, 224, CHIPS[chip])
    assert b"\0increment.kd\0" in image


def test_the_figures_are_those_of_the_kernel_descriptor(shell: Shell) -> None:
    response = shell.tkc(ROOT / "examples/matmul.py", "--target", "gfx942", "--json").expect(0).json
    assembly, used = response["compiled"]["output"]["amdgcn"], response["resources"]
    descriptor = {name: int(value) for name, value in re.findall(r"\.amdhsa_(\w+) (\d+)", assembly)}
    assert used["vgprs"] <= descriptor["accum_offset"] < used["vgprs"] + 4
    assert used["vgprs"] + used["agprs"] <= used["registers"] <= descriptor["next_free_vgpr"]
    assert 0 < used["sgprs"] <= 108 and used["spill_bytes"] == descriptor["private_segment_fixed_size"]
    assert (
        1 <= used["occupancy"] <= min(512 // used["registers"], 65536 // used["shared_bytes"] * used["threads"] / 256)
    )


def test_spills_are_counted(shell: Shell) -> None:
    script = """\
import torch, triton, triton.language as tl
@triton.jit
def hoard(values):
    index = tl.arange(0, 1024 * 256)
    x = tl.load(values + index)
    tl.store(values + index, x - tl.max(x))
hoard[(1,)](torch.zeros(1024 * 256), num_warps=16)
"""
    used = shell.tkc("-", "--target", "gfx942", "--json", stdin=script).expect(0).json["resources"]
    assert used["spilled_vgprs"] > 0 and used["spill_bytes"] > 0


@pytest.mark.parametrize(
    ("target", "stage"), [("gfx942", "ptx"), ("gfx942", "cubin"), ("sm_80", "amdgcn"), ("sm_80", "hsaco")]
)
def test_the_other_vendors_stage(shell: Shell, target: str, stage: str) -> None:
    shell.tkc("script.py", "--target", target, "--emit", stage, "-o", "out").expect(2, f"{target} has no stage")


def test_without_the_library(shell: Shell) -> None:
    alone = str(shutil.copy(BIN / "tkc", shell.folder))
    shell.run(alone, "script.py", "--target", "gfx942").expect(3, "AMD code generator was not found", "./dev build")
    shell.run(alone, "script.py", "--target", "gfx942", "--emit", "llvm").expect(0)
    shell.environment["TILEKERN_CODEGEN"] = "script.py"
    shell.run(alone, "script.py", "--target", "gfx942").expect(3, "AMD code generator does not load")
    shell.environment["TILEKERN_CODEGEN"] = str(BIN / "libtilekern-codegen.so")
    shell.run(alone, "script.py", "--target", "gfx942").expect(0)


def test_only_what_is_called_is_linked_in() -> None:
    succeeded, assembly = call("tkCodegenCompile", "gfx942", SINE)
    assert succeeded and re.findall(rb"\.type\s+(\S+),", assembly) == [b"sine"]


@pytest.mark.parametrize("failure", [*FAILURES, CRASH], ids=lambda failure: failure["reason"])
def test_a_failure_inside_llvm_harms_no_later_compile(failure: dict[str, Any]) -> None:
    before = call("tkCodegenCompile", "gfx942", SINE)
    succeeded, reason = call("tkCodegenCompile", "gfx942", "\n".join(failure["ir"]))
    assert not succeeded and failure["reason"] in reason.decode()
    assert call("tkCodegenCompile", "gfx942", SINE) == before


def test_bad_chips_and_assembly() -> None:
    assert call("tkCodegenCompile", "gfx1", SINE) == (False, b"unknown chip 'gfx1'")
    for assembly, reason in [("v_nothing v0", b"invalid instruction"), (".data\n.quad missing", b"undefined symbol")]:
        succeeded, output = call("tkCodegenLink", "gfx942", assembly)
        assert not succeeded and reason in output


def test_threads_get_the_same_code_objects() -> None:
    def build(chip: str) -> tuple[bool, bytes]:
        return call("tkCodegenLink", chip, call("tkCodegenCompile", chip, SINE)[1].decode())

    expected = [build(chip) for chip in CHIPS]
    assert all(succeeded for succeeded, _ in expected)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(build, [*CHIPS] * 4)) == expected * 4


@pytest.mark.parametrize("example", ["matmul", "attention"])
def test_linking_does_not_change_later_compiles(shell: Shell, example: str) -> None:
    words = [str(ROOT / f"examples/{example}.py"), "--target", "gfx1100", "--emit"]
    assembly = shell.tkc(*words, "amdgcn").stdout
    assert call("tkCodegenLink", "gfx1100", assembly)[0]
    assert call("tkCodegenCompile", "gfx1100", shell.tkc(*words, "llvm").stdout) == (True, assembly.encode())
