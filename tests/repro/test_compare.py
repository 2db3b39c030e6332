import json
import os
import pty
import subprocess
import sys

import numpy as np
import pytest
from tilekern.repro import arrays

from tests.commands.support import Json, Shell, increment_repro, launch, literal, repro
from tests.repro.support import tilekern

MARKING = "\nimport triton\nMARK = open('ran', 'w') and 1\n@triton.jit\ndef keep(x):\n    y = 0 if True else MARK\n"


def kernel(name: str) -> Json:
    source = f"import triton\nimport triton.language as tl\n@triton.jit\ndef {name}(x):\n    tl.store(x, 1)\n"
    return repro({"x": literal("i32", [0, 0])}, [launch(name, x={"buffer": "x"})], source)


def stranger(shell: Shell) -> str:
    document = repro({"x": literal("i32", [0])}, [launch("keep", x={"buffer": "x"})], MARKING + "    '\x1b[2J'\n")
    return shell.write("stranger.tk.json", json.dumps(document))


def test_source_reaches_cpython_only_with_consent(faulty: Shell) -> None:
    outcome = tilekern(faulty, "compare", stranger(faulty), stdin="y\n").expect(2, "open('ran', 'w')", "--trust")
    assert "\x1b" not in outcome.stderr
    tilekern(faulty, "compare", "stranger.tk.json", "--no-triton").expect(0)
    assert not (faulty.folder / "ran").exists()

    for answer, runs in ((b"\n", False), (b"y\n", True)):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, answer)
        command = [sys.executable, "-m", "tilekern", "compare", "stranger.tk.json", "--repeat", "1"]
        subprocess.run(command, stdin=terminal, cwd=faulty.folder, env=faulty.environment, timeout=120)
        os.close(keyboard)
        os.close(terminal)
        assert (faulty.folder / "ran").exists() == runs


def test_repeats_expose_nondeterminism(faulty: Shell) -> None:
    outcome = tilekern(faulty, "compare", "-", "--trust", stdin=json.dumps(kernel("noisy"))).expect(1)
    assert "nondeterministic, beyond the tolerances: in run 2, x differs in 2 of 2 elements" in outcome.stdout
    assert outcome.verdict == "verdict: triton 0.faulty is wrong; interpreter passes"


def test_a_hang_meets_its_deadline_in_each_python(faulty: Shell) -> None:
    options = ["--trust", "--json", "--deadline", "1", "--python", sys.executable]
    report = tilekern(faulty, "compare", "-", *options, stdin=json.dumps(kernel("stall"))).expect(1).json
    assert [runner["outcome"] for runner in report["runners"]] == ["not checked", "unavailable", "hang"]


def test_a_wrong_kernel_is_no_compilers_fault(shell: Shell) -> None:
    document = increment_repro([1, 2, 3])
    document["steps"][1]["expected"]["values"][0] = 9
    outcome = tilekern(shell, "compare", "-", "--no-triton", "--device", "sim:sm_80", stdin=json.dumps(document))
    assert "suspect the kernel" in outcome.expect(1).verdict


@pytest.mark.parametrize(
    ("change", "options", "status", "cause"),
    [
        ({"tilekern": 2}, [], 2, "upgrade"),
        ({"files": {"../a.py": ""}}, [], 2, "leave its folder"),
        (
            {
                "buffers": [{"name": "x", "bytes": 2}],
                "steps": [launch("f", x={"buffer": "x", "dtype": "i32", "shape": [1]})],
            },
            [],
            2,
            "exceeds",
        ),
        ({"steps": []}, [], 2, "launches nothing"),
        ({}, ["--python", "/no/such/python"], 3, "not available"),
        ({}, ["--device", "cuda", "--no-triton"], 3, "not available"),
    ],
)
def test_bad_input(shell: Shell, change: Json, options: list[str], status: int, cause: str) -> None:
    text = json.dumps(increment_repro([1]) | change)
    tilekern(shell, "compare", "-", "--trust", *options, stdin=text).expect(status, cause)


@pytest.mark.parametrize("dtype", arrays.FLOAT8)
def test_both_sides_read_float8_alike(shell: Shell, dtype: str) -> None:
    codes = {"op": "bitcast", "dtype": dtype, "of": [literal("u8", list(range(256)))]}
    source = "import triton\n@triton.jit\ndef keep(x):\n    pass\n"
    shell.replay(repro({"x": codes}, [launch("keep", x={"buffer": "x"})], source), "--save", "out").expect(0)
    np.testing.assert_array_equal(np.load(shell.folder / "out/x.npy"), arrays.numbers(np.arange(256), dtype))
