"""What keeps the build quick."""

import subprocess

import pytest

from tests.commands.support import BIN, ROOT


def test_only_the_amd_code_generator_holds_llvm() -> None:
    for program in (BIN / "tkc", BIN / "tkrun", *ROOT.glob("runtime-native/python/tilekern/_native*.so")):
        assert b"LLVM ERROR" not in program.read_bytes() and b"libLLVM" not in program.read_bytes()


def test_a_second_build_compiles_nothing() -> None:
    if BIN != ROOT / "build/bin":
        pytest.skip("the programs are not this checkout's")
    log = ROOT / "build/native/.ninja_log"
    steps = lambda: set(log.read_text().splitlines())
    subprocess.run([ROOT / "dev", "build", "tkc"], check=True, capture_output=True)
    before = steps()
    subprocess.run([ROOT / "dev", "build", "tkc"], check=True, capture_output=True)
    assert not [step for step in steps() - before if ".o\t" in step or "/tkc\t" in step]
