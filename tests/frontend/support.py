"""Compiling and running small kernels that the tests write."""

import json
import os
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

BIN = Path(os.environ.get("TILEKERN_BIN", Path(__file__).resolve().parents[2] / "build/bin")).resolve()
INPUTS = Path(__file__).with_name("inputs")
HEADER = "import torch\nimport triton\nimport triton.language as tl\nfrom triton.language.extra import libdevice\n"


def kernel(body: str, parameters: str = "p, n", before: str = "") -> str:
    """The text of a file whose kernel `k` has this body."""
    body = textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
    return f"{HEADER}{textwrap.dedent(before)}\n@triton.jit\ndef k({parameters}):\n{body}\n"


@dataclass
class Compiled:
    source: str
    status: int
    report: dict[str, Any]

    @property
    def ir(self) -> str:
        assert self.status == 0, self.error["rendered"]
        return str(self.report["compiled"]["output"]["ir"])

    @property
    def remarks(self) -> list[str]:
        assert self.status == 0, self.error["rendered"]
        return [remark["message"] for remark in self.report["remarks"]]

    @property
    def error(self) -> dict[str, Any]:
        assert self.status != 0, "it compiled"
        return dict(self.report["error"])

    def marked(self, location: dict[str, Any]) -> str:
        """The source text that a location covers."""
        start = location["column"] - 1
        return str(self.source.splitlines()[location["line"] - 1][start : start + location["length"]])


def translate(folder: Path, source: str, *options: str, signature: str = "*fp32:16,i32") -> Compiled:
    (folder / "main.py").write_text(source)
    command = [str(BIN / "tkc"), "main.py", "--kernel", "k", "--sig", signature, "--emit", "ir", "--json", *options]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120, check=False)
    return Compiled(source, done.returncode, json.loads(done.stdout))


def run(folder: Path, source: str, call: str, device: str = "cpu") -> npt.NDArray[Any]:
    """What the launch `call` leaves in its argument `out`."""
    (folder / "main.py").write_text(source)
    command = [str(BIN / "tkrun"), "main.py", "--call", call, "--device", device, "--save", "saved"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, source + done.stdout + done.stderr
    return np.asarray(np.load(folder / "saved/out.npy"))
