"""Generated kernels give the interpreter's results on every simulator, and a wrong compiler would be noticed."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.commands.support import BIN
from tests.kernels.test_ptxas import TARGETS, assemble


def differential(*options: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([BIN / "differential", *map(str, options)], capture_output=True, text=True)


def counts(output: str) -> dict[str, int]:
    return {word: int(count) for count, word in re.findall(r"(\d+) (\w+)[,;]", output.splitlines()[-1])}


@pytest.mark.parametrize(
    ("first", "count"),
    [(0, 1000), (1000, 1000), *(pytest.param(2000 + 5000 * i, 5000, marks=pytest.mark.slow) for i in range(6))],
)
def test_generated_kernels_match_the_interpreter(first: int, count: int) -> None:
    done = differential("--first", first, "--count", count)
    assert done.returncode == 0, done.stdout[:20_000] + done.stderr
    assert counts(done.stdout)["match"] >= 0.99 * count


@pytest.mark.parametrize(("count", "options"), [(700, []), (300, ["--device", "sim:sm_90a"])], ids=["all", "sm_90a"])
def test_code_for_a_launcher_that_tests_nothing_matches_too(count: int, options: list[str]) -> None:
    done = differential("--foreign", "--count", count, *options)
    assert done.returncode == 0, done.stdout[:20_000] + done.stderr
    assert counts(done.stdout)["match"] >= 0.99 * count


@pytest.mark.parametrize("fault", ["barrier", "wait", "swizzle"])
def test_a_planted_fault_is_caught(fault: str) -> None:
    done = differential("--plant", fault, "--count", 120, "--device", "sim:sm_80", "--device", "sim:sm_90a")
    seen = counts(done.stdout)
    assert done.returncode == 0
    assert seen["differ"] + seen["fail"] >= seen["match"] / 2


@pytest.mark.parametrize(("fault", "share"), [("commit", 0.5), ("descriptor", 0.5), ("fence", 0.1)])
def test_a_planted_fault_in_tensor_memory_is_caught(fault: str, share: float) -> None:
    """Many fences are needless where they stand, as is one before a barrier that follows no access."""
    seen = counts(differential("--plant", fault, "--count", 400, "--device", "sim:sm_100a").stdout)
    caught = seen["differ"] + seen["fail"]
    assert caught > share * (caught + seen["match"])


def test_a_finding_has_its_source_and_a_link_that_runs() -> None:
    output = differential("--plant", "swizzle", "--count", 20, "--device", "sim:sm_80").stdout
    assert "def kernel(" in output
    link = re.findall(r"^http\S+", output, re.MULTILINE)[0]
    done = subprocess.run([BIN / "tkrun", link, "--device", "sim:sm_80", "--against", "cpu"], capture_output=True)
    assert done.returncode == 0 and b"matches" in done.stdout


def test_a_seed_gives_one_kernel(tmp_path: Path) -> None:
    for name, seed in (("a", 7), ("b", 7), ("c", 8)):
        differential("--first", seed, "-o", tmp_path / name)
    assert (tmp_path / "a").read_text() == (tmp_path / "b").read_text() != (tmp_path / "c").read_text()


ASSEMBLED = (*TARGETS, "gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201")


@pytest.mark.parametrize("target", ASSEMBLED)
@pytest.mark.parametrize("rounds", [range(2), pytest.param(range(2, 20), marks=pytest.mark.slow)], ids=["few", "many"])
def test_the_assembler_accepts_generated_kernels(tmp_path: Path, target: str, rounds: range) -> None:
    """The simulator runs thread IR, so it cannot tell whether the text made from that is valid."""
    for seed in (len(ASSEMBLED) * each + ASSEMBLED.index(target) for each in rounds):
        repro = tmp_path / f"{seed}.tk.json"
        differential("--first", seed, "-o", repro)
        fitted = subprocess.run([BIN / "tkc", repro, "--target", target, "--emit", "thread"], capture_output=True)
        if seed >= 2 * len(ASSEMBLED) and b"error: the kernel needs" in fitted.stderr:
            continue  # A few kernels take more shared memory than the small chips have.
        if target in TARGETS:
            assemble(repro, target, tmp_path, 0, "--as-run")
        else:
            options = "--target", target, "--as-run", "--emit", "hsaco", "-o", "k.hsaco"
            subprocess.run([BIN / "tkc", repro, *options], cwd=tmp_path, check=True)
