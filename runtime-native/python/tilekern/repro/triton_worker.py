"""Runs exported scripts on the Triton of whichever Python starts it. It imports nothing of Tilekern.

`compare` starts it, and `tkrun reduce` has it built in. It writes one line of JSON when it is ready, and one in answer
to each line {"script": text, "save": folder or absent}. After a fault the GPU is spoilt, so it ends.
"""

from __future__ import annotations

import ctypes
import importlib.util
import json
import os
import signal
import sys
import tempfile
from pathlib import Path
from typing import Any

Json = dict[str, Any]
_PR_SET_PDEATHSIG = 1


def end_with_parent() -> None:
    """A kernel that hangs must not keep the GPU after the command that started it was killed."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))


def greeting() -> Json:
    try:
        import torch

        # Without a GPU, Triton has only its interpreter.
        if not torch.cuda.is_available():
            os.environ["TRITON_INTERPRET"] = "1"
        import triton
    except Exception as error:
        return {"problem": f"{type(error).__name__}: {error}"}
    if hasattr(triton, "tilekern_version"):
        return {"problem": "its `triton` is Tilekern's stand-in"}
    interprets = os.environ.get("TRITON_INTERPRET") == "1"
    device = "Triton's interpreter" if interprets else torch.cuda.get_device_name()
    return {"compiler": f"triton {triton.__version__}", "device": device, "torch": torch.__version__}


def cause_of(error: BaseException) -> str:
    """The innermost error on one line. Triton's own start with the source that led to them."""
    while error.__cause__ is not None:
        error = error.__cause__
    lines = [line.strip() for line in str(getattr(error, "error_message", None) or error).splitlines()]
    return f"{type(error).__name__}: {next(filter(None, lines), '')}"


def gpu_is_spoilt() -> bool:
    import torch

    try:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
    except RuntimeError:
        return True
    return False


def save(buffers: Json, folder: str) -> None:
    for name, tensor in buffers.items():
        storage = tensor.untyped_storage().cpu()
        data = (ctypes.c_char * storage.nbytes()).from_address(storage.data_ptr()) if storage.nbytes() else b""
        Path(folder, f"{name}.bin").write_bytes(bytes(data))


def run(path: Path, folder: str | None) -> Json:
    import torch

    checks: list[str] = []

    def check(*tensors: Any, **tolerances: Any) -> None:
        try:
            torch.testing.assert_close(*tensors, **tolerances)
            checks.append("")
        except AssertionError as error:
            checks.append("; ".join(line for line in str(error).splitlines()[2:4]) or str(error))

    try:
        spec = importlib.util.spec_from_file_location(path.stem, path)
        assert spec is not None and spec.loader is not None
        module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        buffers = module.reproduce(check)
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        if folder:
            save(buffers, folder)
    except (Exception, SystemExit) as error:
        return {"outcome": "fault" if gpu_is_spoilt() else "error", "message": cause_of(error)}
    failed = next(filter(None, checks), "")
    return {"outcome": "differs" if failed else "matches" if checks else "not checked", "message": failed}


def forget_modules(search_path: list[str]) -> None:
    """A script adds a folder for its own modules, which the next script has in another version."""
    added = tuple(folder for folder in sys.path if folder not in search_path)
    for name, module in list(sys.modules.items()) if added else []:
        members = getattr(module, "__dict__", {})
        if str(members.get("__file__") or next(iter(members.get("__path__") or ()), "")).startswith(added):
            del sys.modules[name]
    sys.path[:] = search_path


def main() -> None:
    end_with_parent()
    # What kernels and compilers print must not mix with the answers.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    # The working folder, or this file's, may hold modules with any name.
    del sys.path[0]
    sys.dont_write_bytecode = True
    print(json.dumps(greeting()), file=answers)
    for number, line in enumerate(sys.stdin):
        request = json.loads(line)
        search_path = list(sys.path)
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, f"tilekern_repro_{number}.py")
            path.write_text(request["script"], encoding="utf-8")
            # The script's own folders go with this one, since the worker may be killed before it can clean up.
            tempfile.tempdir = scratch
            answer = run(path, request.get("save"))
            tempfile.tempdir = None
        forget_modules(search_path)
        print(json.dumps(answer), file=answers)
        if answer["outcome"] == "fault":
            break


if __name__ == "__main__":
    main()
