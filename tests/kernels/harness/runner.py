"""Runs cases through tkrun, many to a process, and says which of them failed."""

import contextlib
import json
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tests.kernels.harness.case import Case
from tests.kernels.harness.repro import ROOT, buffer_name, make_repro

PROGRAMS = Path(os.environ.get("TILEKERN_BIN", ROOT / "build/bin"))
FAILURES = ROOT / "build/kernel-failures"
TIME_LIMIT_SECONDS = 300
PTX_REFUSAL = r"\.py:\d+:\d+: error: inline PTX cannot be compiled for gfx"


@dataclass(frozen=True)
class Device:
    name: str
    target: str | None = None

    def __str__(self) -> str:
        return f"{self.name}@{self.target}" if self.target else self.name

    @property
    def is_amd(self) -> bool:
        return self.name.startswith("hip") or (self.name != "cpu" and "gfx" in str(self))

    @property
    def options(self) -> list[str]:
        return ["--device", self.name, *(["--target", self.target] if self.target else [])]


class RunError(AssertionError):
    """tkrun, or the tool around it, did not end with status 0."""


def _split_output(text: str) -> tuple[Any, str]:
    """The JSON response, and whatever a tool around tkrun printed before and after it."""
    if start := re.search(r"^\{", text, re.MULTILINE):
        with contextlib.suppress(json.JSONDecodeError):
            response, end = json.JSONDecoder().raw_decode(text, start.start())
            return response, text[: start.start()] + text[end:]
    return {}, text


@dataclass(frozen=True)
class Runner:
    tkrun: Path
    prefix: tuple[str, ...] = ()
    bisect: bool = True

    def run(self, device: Device, *arguments: str | Path) -> Any:
        """Returns tkrun's JSON response."""
        command = [*self.prefix, str(self.tkrun), *map(str, arguments), *device.options, "--json"]
        try:
            done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=TIME_LIMIT_SECONDS)
        except subprocess.TimeoutExpired:
            raise RunError(f"no end within {TIME_LIMIT_SECONDS} s") from None
        response, other_output = _split_output(done.stdout)
        if done.returncode != 0 or not response:
            error = (response.get("error") or {}).get("rendered") or response.get("verdict", {}).get("reason", "")
            rest = done.stderr.replace(error, "") + other_output
            raise RunError(f"exit status {done.returncode}: {error}\n{rest[:6000]}".rstrip())
        return response

    def failures(self, device: Device, cases: Sequence[Case]) -> list[str]:
        """One report for each failing case. An error ends a whole process, so its batch is halved until it is alone."""
        with tempfile.TemporaryDirectory(prefix="tilekern-suite-") as name:
            folder = Path(name)
            (folder / "cases.tk.json").write_text(json.dumps(make_repro(cases)))
            try:
                response = self.run(device, folder / "cases.tk.json", "--save", folder)
            except RunError as error:
                if len(cases) == 1 or not self.bisect:
                    return [self._report(device, cases, str(error))]
                half = len(cases) // 2
                found = self.failures(device, cases[:half]) + self.failures(device, cases[half:])
                return found or [self._report(device, cases, f"only when run together: {error}")]
            files = {tensor["buffer"]: folder / f"{tensor['name']}.npy" for tensor in response["run"]["tensors"]}
            problems = [(case, _judge(case, index, files)) for index, case in enumerate(cases)]
        return [self._report(device, [case], problem) for case, problem in problems if problem]

    def _report(self, device: Device, cases: Sequence[Case], problem: str) -> str:
        name = cases[0].name + (f"-and-{len(cases) - 1}-more" if len(cases) > 1 else "")
        FAILURES.mkdir(parents=True, exist_ok=True)
        path = FAILURES / f"{name}.tk.json"
        path.write_text(json.dumps(make_repro(cases)))
        return f"{name} on {device}: {problem}\n  {shlex.join(['tkrun', str(path), *device.options])}"


def _judge(case: Case, case_index: int, files: Mapping[str, Path]) -> str:
    problems = []
    for index, buffer in enumerate(case.buffers):
        if buffer.check is not None:
            try:
                with np.errstate(all="ignore"):
                    buffer.check(np.load(files[buffer_name(case_index, index)]))
            except AssertionError as problem:
                problems.append(f"buffer {index}: {problem}")
    return "\n".join(problems)
