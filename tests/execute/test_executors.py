"""What the CPU devices say about a faulty kernel, and results that depend on their own machinery."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

INPUTS = Path(__file__).parent / "inputs"
TKRUN = Path(os.environ.get("TILEKERN_BIN", Path(__file__).parents[2] / "build/bin")) / "tkrun"
CPU = "cpu"
SIM = "sim:sm_80"


def tkrun(script: str, call: str, device: str, *options: str) -> subprocess.CompletedProcess[str]:
    command = [str(TKRUN), str(INPUTS / script), "--call", call, "--device", device, *options]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def line_of(comment: str) -> int:
    lines = (INPUTS / "faults.py").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"# {comment}"))


FAULTS = [
    (
        CPU,
        "copy(1000, 1024)",
        "the load",
        "out-of-bounds load in program (3, 0, 0): element [232] is at offset 1000 of buffer 'x', "
        "which has 1000 float32 elements",
    ),
    (CPU, "copy(1024, 1024, -3)", "the load", "program (0, 0, 0): element [0] is at offset -3 of buffer 'x'"),
    (CPU, "copy(1024, 1024, 2**30)", "the load", "offset 1073741824 of buffer 'x'"),
    (CPU, "copy(1024, 300)", "the store", "store in program (1, 0, 0): element [44] is at offset 300 of buffer 'y'"),
    (CPU, "count()", "the atomic", "atomic in program (0, 0, 0): element [3, 5] is at offset 29 of buffer 'counts'"),
    (CPU, "follow()", "the null pointer", "the pointer is at address 0x0000000000000000, which is in no buffer"),
    (CPU, "reinterpret()", "the cast pointer", "misaligned load in program (0, 0, 0): the pointer is at byte 2"),
    (CPU, "check()", "the assertion", "device assertion failed in program (1, 0, 0), element [3]: too large"),
    (CPU, "hoard()", "the lock", "program (1, 0, 0) never leaves this loop"),
    (CPU, "stall()", "the loop without an increment", "program (0, 0, 0) never leaves this loop"),
    (CPU, "foreign()", "the assembly", "the PTX instruction 'activemask.b32' is not known on the CPU"),
    (SIM, "copy(1000, 1024)", "the load", "of buffer 'x', which has 1000 float32 elements"),
    (SIM, "copy(1024, 300)", "the store", "out-of-bounds store in program (1, 0, 0)"),
    (SIM, "count()", "the atomic", "out-of-bounds atomic in program (0, 0, 0)"),
    (SIM, "reinterpret()", "the cast pointer", "misaligned load in program (0, 0, 0)"),
    (SIM, "promise()", "the false promise", "misaligned load in program (0, 0, 0)"),
    (SIM, "check()", "the assertion", "device assertion failed in program (1, 0, 0)"),
    (SIM, "hoard()", "the lock", "program (1, 0, 0) never leaves this loop"),
    (SIM, "stall()", "the loop without an increment", "program (0, 0, 0) never leaves this loop"),
    (SIM, "foreign()", "the assembly", "the PTX instruction 'activemask.b32' is not known on the CPU"),
]


@pytest.mark.parametrize(("device", "call", "comment", "message"), FAULTS, ids=[f"{f[0]}-{f[1]}" for f in FAULTS])
def test_a_fault_names_its_line_and_cause(device: str, call: str, comment: str, message: str) -> None:
    result = tkrun("faults.py", call, device)
    errors = [line for line in result.stderr.splitlines() if "error:" in line]
    assert result.returncode == 1, result.stderr
    assert f"faults.py:{line_of(comment)}:" in errors[0]
    assert message in errors[0]


def test_a_loop_that_never_ends_meets_the_step_limit() -> None:
    test_a_fault_names_its_line_and_cause(CPU, "wander()", "the endless loop", "has not ended after")


MEANINGS = {
    "relay()": list(range(39, -1, -1)),
    "meet()": [132] * 132,
    "rotate()": [*range(4, 12), *range(4)],
    "trips(2**31 - 10, 2**31 - 1, 4)": [3],
    "trips(9, -2, -3)": [4],
    "trips(3, 3, 2)": [0],
    "peak()": [1023],  # Its atomics change nothing for a long time, but it is not waiting.
    "divisors()": [6, 12, 18, 24],
    "widen()": [(i + 128) % 256 - 128 for i in range(512)],
    "cut('tf32')": [1 + 2**-10] * 256,
    "cut('ieee')": [1 + 2**-10 + 2**-11] * 256,
}


@pytest.mark.parametrize("device", [CPU, SIM])
@pytest.mark.parametrize("call", MEANINGS)
def test_result(call: str, device: str, tmp_path: Path) -> None:
    result = tkrun("meanings.py", call, device, "--save", str(tmp_path))
    assert result.returncode == 0, result.stderr
    assert np.load(tmp_path / "out.npy").tolist() == MEANINGS[call]
