"""Replaying a capture: does its failure survive, and what did the kernels give?"""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tilekern.repro import arrays
from tilekern.repro.runners import Result, run_on_tilekern
from tilekern.repro.tools import Json

# So much of each output is written down.
_SAMPLE = 16
_SAMPLED_OUTPUTS = 4


@dataclass
class Replay:
    """A run under the compiler that was recorded, and where that is needed one on the interpreter."""

    result: Result
    reference: Result

    @classmethod
    def of(cls, document: Json, run: Callable[[str], Result], wants_reference: bool, deadline: float) -> Replay:
        text = json.dumps(document)
        result = run(text)
        # Triton gives only buffers; the interpreter tells which are outputs.
        needs_reference = result.ran and (wants_reference or bool(result.buffers))
        return cls(result, run_on_tilekern(text, "cpu", deadline) if needs_reference else result)

    def _outputs(self) -> list[Json]:
        outputs = self.reference.outputs or self.result.outputs
        distinct = {
            json.dumps([output[key] for key in ("buffer", "dtype", "shape", "strides", "offset")]): output
            for output in outputs
        }
        return [output for output in distinct.values() if 0 not in output["shape"]]

    def _difference(self, output: Json) -> arrays.Difference | None:
        if self.reference is self.result or not self.reference.ran:
            return None
        return arrays.difference(self.result.read(output), self.reference.read(output), output["rtol"], output["atol"])

    @property
    def outcome(self) -> str:
        differs = self.result.ran and any(map(self._difference, self._outputs()))
        return "differs" if differs else self.result.outcome

    def shows(self, outcome: str, message: str) -> bool:
        """Whether it fails in that way. A GPU's fault has many spellings, but an error must be the same one."""
        if outcome != "error" or self.outcome != "error":
            return self.outcome == outcome
        recorded, replayed = _gist(message), _gist(self.result.message)
        return recorded in replayed or replayed in recorded

    def departure(self, recorded: Callable[[str], tuple[bytes, bytes]]) -> str | None:
        """An output that is not what the program got, given each buffer's real contents before and after."""
        for output in self._outputs():
            before, after = (arrays.viewed(data, output) for data in recorded(output["buffer"]))
            # What the kernels left alone may be leftovers, which the repro does not hold.
            now = np.where((before == after) | (before != before), after, self.result.read(output))
            if arrays.difference(now, after, output["rtol"], output["atol"]):
                return str(output["name"])
        return None

    def write_results(self, document: Json, observation: Json) -> None:
        """Adds a part of each output to the observation: where it first disagrees with the interpreter, or else from
        its middle. A repro without checks gets the interpreter's values there as its checks."""
        has_checks = any("check" in step for step in document["steps"])
        judge = self.reference if self.reference.ran else self.result
        found = [(output, self._difference(output)) for output in self._outputs()[::-1]] if self.result.ran else []
        for output, difference in sorted(found, key=lambda pair: pair[1] is None)[:_SAMPLED_OUTPUTS]:
            shape = output["shape"] or [1]
            view, where = _sample(output, difference.index if difference else tuple(length // 2 for length in shape))
            observation["results"].append({"view": view, "data": _literal(self.result, output, where)})
            if not has_checks:
                check = {"check": output["buffer"], "actual": view, "expected": _literal(judge, output, where)}
                document["steps"].append(check | {"rtol": output["rtol"], "atol": output["atol"], "equal_nan": True})


def _gist(message: str) -> str:
    """Its first line without places, the exception's class, numbers, or how a process died."""
    line = re.sub(r"^(\S+:\s+)*", "", message.partition("\n")[0])
    return "crash" if "the process died" in message or "Tilekern crashed" in message else re.sub(r"\d+", "", line)


def _sample(output: Json, index: tuple[int, ...]) -> tuple[Json, tuple[Any, ...]]:
    """A short run along the last axis around that element: as a view, and as an index."""
    shape, strides = output["shape"] or [1], output["strides"] or [1]
    length = min(_SAMPLE, shape[-1])
    start = min(index[-1], shape[-1] - length)
    offset = output["offset"] + sum(position * stride for position, stride in zip((*index[:-1], start), strides))
    view = {"buffer": output["buffer"], "dtype": output["dtype"], "shape": [length], "strides": strides[-1:]}
    return view | {"offset": offset}, (*index[:-1], slice(start, start + length))


def _literal(result: Result, output: Json, where: tuple[Any, ...]) -> Json:
    values = np.atleast_1d(result.read(output))[where]
    if arrays.is_float(output["dtype"]):
        listed: list[Any] = [float(value) if np.isfinite(value) else str(float(value)) for value in values]
    else:
        listed = [str(int(value != 0 if output["dtype"] == "i1" else value)) for value in values]
    return {"op": "literal", "dtype": output["dtype"], "values": listed}
