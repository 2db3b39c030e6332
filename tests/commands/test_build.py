"""What the build promises of itself."""

import subprocess

import pytest

from tests.commands.support import BIN, ROOT


@pytest.mark.parametrize("program", ["tkc", "tkrun"])
def test_the_programs_do_not_link_llvm(program: str) -> None:
    binary = (BIN / program).read_bytes()
    assert b"_ZN2tk" in binary, "the symbols were stripped, so their absence would say nothing"
    assert b"_ZN4llvm" not in binary
    assert b"libLLVM" not in binary


@pytest.mark.skipif(BIN != (ROOT / "build/bin").resolve(), reason="the programs are from another build")
def test_a_second_build_keeps_the_first() -> None:
    def build() -> dict[str, int]:
        subprocess.run([ROOT / "dev", "build", "tkc"], check=True, capture_output=True)
        products = [BIN / "tkc", *(ROOT / "build/native/CMakeFiles").glob("*.dir/compiler/**/*.o")]
        return {str(path): path.stat().st_mtime_ns for path in products}

    first = build()
    assert len(first) > 100
    assert build() == first
