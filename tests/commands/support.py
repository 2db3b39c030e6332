"""Running tkc and tkrun, and small inputs for them."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("TILEKERN_BIN", ROOT / "build/bin")).resolve()

Json = dict[str, Any]

KERNELS = """\
import torch
import triton
import triton.language as tl


@triton.jit
def increment(values, count, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(values + index, tl.load(values + index, mask=index < count) + 1, mask=index < count)


@triton.jit
def copy(source, out, count, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + index, tl.load(source + index, mask=index < count), mask=index < count)


@triton.jit
def hang(flag):
    while tl.load(flag, volatile=True) == 0:
        tl.store(flag + 1, 1)
"""

SCRIPT = (
    KERNELS
    + """

x = torch.arange(100, dtype=torch.int32, device="cuda")
increment[(2,)](x, 100, BLOCK=64)
"""
)


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self) -> Json:
        document: Json = json.loads(self.stdout)
        return document

    @property
    def verdict(self) -> str:
        return self.stdout.splitlines()[-1]

    def expect(self, status: int, *words: str) -> "Outcome":
        """Checks the exit status, and that the messages hold each of the words."""
        assert self.status == status, self.stdout + self.stderr
        for word in words:
            assert word in self.stderr
        return self


@dataclass
class Shell:
    """Runs the programs in a folder of their own, with a cache of their own."""

    folder: Path
    environment: dict[str, str]

    def start(self, program: str, *arguments: str | Path) -> "subprocess.Popen[str]":
        pipe = subprocess.PIPE
        command = [BIN / program, *arguments]
        return subprocess.Popen(
            command, cwd=self.folder, env=self.environment, stdin=pipe, stdout=pipe, stderr=pipe, text=True
        )

    def run(self, program: str, *arguments: str | Path, stdin: str = "") -> Outcome:
        with self.start(program, *arguments) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout=120)
            finally:
                process.kill()
        return Outcome(process.returncode, stdout, stderr)

    def tkc(self, *arguments: str | Path, stdin: str = "") -> Outcome:
        return self.run("tkc", *arguments, stdin=stdin)

    def tkrun(self, *arguments: str | Path, stdin: str = "") -> Outcome:
        return self.run("tkrun", *arguments, stdin=stdin)

    def replay(self, document: Json, *arguments: str | Path) -> Outcome:
        return self.tkrun("-", *arguments, stdin=json.dumps(document))

    def write(self, name: str, text: str) -> str:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return name


def literal(dtype: str, values: list[Any], **members: Any) -> Json:
    return {"op": "literal", "dtype": dtype, "values": values, **members}


def launch(kernel: str, grid: list[int] | None = None, **arguments: Any) -> Json:
    return {"launch": kernel, "grid": grid or [1], "args": arguments}


def repro(buffers: dict[str, Json], steps: list[Json], source: str = KERNELS, **members: Any) -> Json:
    listed = [{"name": name, "data": data} for name, data in buffers.items()]
    return {"tilekern": 1, "files": {"kernels.py": source}, "buffers": listed, "steps": steps, **members}


def increment_repro(values: list[int], source: str = KERNELS) -> Json:
    """Adds one to each value, and checks the result."""
    steps = [
        launch("increment", values={"buffer": "x"}, count=len(values), BLOCK=64),
        {"check": "x", "actual": {"buffer": "x"}, "expected": literal("i32", [value + 1 for value in values])},
    ]
    return repro({"x": literal("i32", values)}, steps, source)


def hang_repro() -> Json:
    return repro({"flag": literal("i32", [0, 0])}, [launch("hang", flag={"buffer": "flag"})])


@dataclass
class FakeGpu:
    """Settings and the log of fake_cuda.cpp."""

    shell: Shell

    def set(self, **settings: int) -> None:
        self.shell.environment.update({f"FAKE_CUDA_{name.upper()}": str(value) for name, value in settings.items()})

    def log(self, *kinds: str) -> list[str]:
        path = Path(self.shell.environment["FAKE_CUDA_LOG"])
        lines = path.read_text().splitlines() if path.exists() else []
        return [line for line in lines if line.split()[0] in kinds]
