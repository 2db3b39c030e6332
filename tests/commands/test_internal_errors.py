"""A bug in Tilekern exits with 70, and prints a command whose link leads back to it."""

import shlex
import signal
import time
from pathlib import Path

import pytest

from tests.commands.support import BIN, KERNELS, FakeGpu, Shell

SLOW = """\
import torch
import triton
import triton.language as tl
from helper import halve


@triton.jit
def slow(out, n):
    total = 0.0
    for i in range(n):
        total = halve(total) + i
    tl.store(out, total)


def run(programs, n):
    slow[(programs,)](torch.zeros(1), n)
"""
HELPER = "import triton\n@triton.jit\ndef halve(x):\n    return x / 2\n"


def command_in(stderr: str) -> list[str]:
    return shlex.split(stderr.partition("source and inputs:\n")[2].splitlines()[0])


def test_the_link_reproduces_an_internal_error(shell: Shell, gpu: FakeGpu) -> None:
    shell.environment["TILEKERN_PTXAS"] = "none"
    gpu.set(jit_error=218)
    call = "increment[(1,)](torch.zeros(8, device='cuda'), 8, BLOCK=8)"
    first = shell.tkrun("-", "--call", call, "-D", "BLOCK=32", stdin=KERNELS).expect(70, "the JIT's words")
    program, link, *options = command_in(first.stderr)
    shell.run(program, link, *options).expect(70, "the JIT's words")
    assert "BLOCK=32" in shell.tkrun(link, "--list").stdout


def cpu_ticks(pid: int) -> int:
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11])


@pytest.mark.skipif("sanitized" in BIN.parts, reason="the sanitizers report crashes themselves")
@pytest.mark.parametrize("fatal", [signal.SIGSEGV, signal.SIGABRT, signal.SIGFPE])
def test_a_crash_prints_a_link(shell: Shell, fatal: signal.Signals) -> None:
    shell.write("helper.py", HELPER)
    with shell.start("tkrun", shell.write("slow.py", SLOW), "--call", "run(1000, 10**6)", "--device", "cpu") as process:
        while process.poll() is None and cpu_ticks(process.pid) < 10:
            time.sleep(0.01)
        process.send_signal(fatal)
        stderr = process.communicate()[1]
    assert process.returncode == 70 and "internal error" in stderr
    program, link, *options = command_in(stderr)
    assert (program, options) == ("tkrun", ["--device", "cpu"])
    (shell.folder / "helper.py").unlink()
    assert "n=1000000" in shell.tkrun(link, "--list").stdout
    shell.tkc(link).expect(0)
