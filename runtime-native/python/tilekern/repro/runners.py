"""The ways to run a repro. Each works in another process, with a deadline."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tilekern.repro import arrays
from tilekern.repro.tools import Json, require, tkrun

STARTUP_SECONDS = 300


@dataclass
class Result:
    """`outcome` is one of the format's, or "unavailable"."""

    outcome: str
    message: str = ""
    device: str = ""
    # Tilekern describes each output, as in its JSON, and gives its values. Triton gives whole buffers.
    outputs: list[Json] = field(default_factory=list)
    values: dict[str, arrays.Array] = field(default_factory=dict)
    buffers: dict[str, bytes] = field(default_factory=dict)

    @property
    def ran(self) -> bool:
        return self.outcome in ("matches", "differs", "not checked")

    def read(self, output: Json) -> arrays.Array:
        if self.buffers:
            return arrays.viewed(self.buffers[output["buffer"]], output)
        return self.values[output["name"]]


def _hang(deadline: float) -> Result:
    return Result("hang", f"it did not end within {deadline:g} s")


def run_on_tilekern(repro: str, device: str, deadline: float, target: str = "") -> Result:
    with tempfile.TemporaryDirectory() as folder:
        try:
            options = ["--device", device, "--save", folder, *(["--target", target] if target else [])]
            response = tkrun(["-", *options], repro, deadline)
        except subprocess.TimeoutExpired:
            return _hang(deadline)
        if not response["ok"]:
            error = response["error"]
            place = "{file}:{line}: ".format(**error["location"]) if error.get("location") else ""
            kind = error["kind"] if error["kind"] in ("fault", "unavailable") else "error"
            return Result(kind, place + error["message"])
        run, verdict = response["run"], response["verdict"]
        outputs = [tensor for tensor in run["tensors"] if tensor["output"]]
        values = {output["name"]: np.load(Path(folder, output["name"] + ".npy")) for output in outputs}
    # What the script checked but the repro does not hold says nothing about this run.
    outcome = "matches" if verdict["outcome"] == "not checked" and run["comparisons"] else verdict["outcome"]
    message = verdict["reason"] if outcome == "differs" else ""
    return Result(outcome, message, run["device"]["description"], outputs, values)


def script_of(repro: str) -> str:
    return str(require(tkrun(["export", "-"], repro))["text"])


class TritonWorker:
    """Runs exported scripts under the Triton of one Python. It starts at once, and again after a crash or a hang."""

    def __init__(self, python: str) -> None:
        self.python = python
        self.facts: Json = {}
        self._errors = tempfile.TemporaryFile()
        self._process: subprocess.Popen[bytes] | None = None
        self._start()

    def _start(self) -> None:
        self.facts = {}
        try:
            self._process = subprocess.Popen(
                [self.python, str(Path(__file__).with_name("triton_worker.py"))],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                start_new_session=True,
            )
        except OSError as error:
            self.facts = {"problem": str(error)}

    def _answer(self, deadline: float) -> Json | None:
        """Nothing when the worker has died. Raises TimeoutError."""
        assert self._process is not None and self._process.stdout is not None
        if not select.select([self._process.stdout], [], [], deadline)[0]:
            raise TimeoutError
        line = self._process.stdout.readline()
        return dict(json.loads(line)) if line.startswith(b"{") else None

    def _last_words(self) -> str:
        self._errors.seek(max(0, self._errors.seek(0, os.SEEK_END) - 2000))
        lines = self._errors.read().decode(errors="replace").strip().splitlines()
        return f"the process died: {lines[-1]}" if lines else "the process died"

    def run(self, script: str, deadline: float) -> Result:
        if self._process is None and "problem" not in self.facts:
            self._start()
        try:
            self.facts = self.facts or self._answer(STARTUP_SECONDS) or {"problem": self._last_words()}
            if "problem" in self.facts:
                return Result("unavailable", self.facts["problem"])
            result = self._run(script, deadline)
        except TimeoutError:
            result = _hang(deadline)
        result.device = self.facts.get("device", "")
        if not result.ran:
            self.stop(patience=0 if result.outcome == "hang" else 2)
        return result

    def _run(self, script: str, deadline: float) -> Result:
        assert self._process is not None and self._process.stdin is not None
        with tempfile.TemporaryDirectory() as folder:
            request = memoryview(json.dumps({"script": script, "save": folder}).encode() + b"\n")
            with contextlib.suppress(BrokenPipeError):
                while request:
                    request = request[self._process.stdin.write(request) :]
            answer = self._answer(deadline) or {"outcome": "error", "message": self._last_words()}
            buffers = {path.stem: path.read_bytes() for path in Path(folder).iterdir()}
        return Result(answer["outcome"], answer["message"], buffers=buffers)

    def stop(self, patience: float = 2) -> None:
        process, self._process = self._process, None
        if process is not None:
            with process, contextlib.suppress(ProcessLookupError):
                assert process.stdin is not None
                process.stdin.close()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(patience)
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)


@contextlib.contextmanager
def triton_worker(python: str) -> Iterator[TritonWorker]:
    worker = TritonWorker(python)
    try:
        yield worker
    finally:
        worker.stop()
