"""Writes any number of cases as one repro, in the format of docs/repro-format.md."""

import ast
import base64
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from tests.kernels.harness import dtypes
from tests.kernels.harness.case import Buffer, Case, Launch, Scalar, Type

ROOT = Path(__file__).resolve().parents[3]
SOURCE_FOLDERS = (ROOT / "tests/kernels/inputs", ROOT / "examples")
# The one module that kernels import from each other.
SHARED_MODULE = "tiles"


@cache
def _source(module: str) -> str:
    return next(path for folder in SOURCE_FOLDERS if (path := folder / f"{module}.py").exists()).read_text()


@cache
def _parameters(source: str) -> dict[str, list[str]]:
    functions = [node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]
    return {function.name: [parameter.arg for parameter in function.args.args] for function in functions}


def buffer_name(case_index: int, buffer_index: int) -> str:
    return f"case{case_index}_{buffer_index}"


def _buffer(name: str, buffer: Buffer) -> dict[str, Any]:
    data = base64.b64encode(dtypes.encode(buffer.initial, buffer.dtype)).decode()
    return {"name": name, "data": {"op": "literal", "dtype": buffer.dtype, "base64": data}}


def _argument(value: object, names: dict[int, str]) -> Any:
    match value:
        case Buffer():
            return {"buffer": names[id(value)], "offset": value.offset, "shape": [value.initial.size - value.offset]}
        case Type():
            return {"type": value.dtype}
        case Scalar():
            return {"scalar": value.value, "dtype": value.dtype}
        case tuple():
            return [_argument(item, names) for item in value]
        case _:
            return value


def _step(launch: Launch, source: str, names: dict[int, str]) -> dict[str, Any]:
    parameters = _parameters(source)[launch.kernel][: len(launch.positional)]
    arguments = {**dict(zip(parameters, launch.positional, strict=True)), **launch.named}
    return {
        "launch": {"file": f"{launch.module}.py", "name": launch.kernel},
        "grid": launch.grid,
        "args": {name: _argument(value, names) for name, value in arguments.items()},
        "options": launch.options,
    }


def make_repro(cases: Sequence[Case]) -> dict[str, Any]:
    files, buffers, steps = {}, [], []
    for case_index, case in enumerate(cases):
        names = {id(buffer): buffer_name(case_index, index) for index, buffer in enumerate(case.buffers)}
        buffers += [_buffer(names[id(buffer)], buffer) for buffer in case.buffers]
        for launch in case.launches:
            source = files[f"{launch.module}.py"] = case.sources.get(launch.module) or _source(launch.module)
            steps.append(_step(launch, source, names))
    files[f"{SHARED_MODULE}.py"] = _source(SHARED_MODULE)
    return {"tilekern": 1, "files": files, "buffers": buffers, "steps": steps}
