"""Calling tkrun, which holds the one reader and writer of repros and links."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

Json = dict[str, Any]

BAD_INPUT = 2
UNAVAILABLE = 3
BUG = 70


class CommandError(Exception):
    """Ends a command with a message and an exit status."""

    def __init__(self, message: str, status: int = BAD_INPUT) -> None:
        super().__init__(message)
        self.status = status


def exit_status(command: Callable[[], int]) -> int:
    try:
        return command()
    except CommandError as error:
        message = str(error).rstrip()
        print(message if "error: " in message else f"error: {message}", file=sys.stderr)
        return error.status
    except KeyboardInterrupt:
        return 130


def printable(text: str) -> str:
    """A stranger's text, with whatever could drive a terminal or hide a character spelt out."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def tkrun_path() -> str:
    folders = [os.environ.get("TILEKERN_BIN", ""), str(Path(__file__).parents[1] / "bin"), os.environ.get("PATH", "")]
    found = shutil.which("tkrun", path=os.pathsep.join(filter(None, folders)))
    if found is None:
        raise CommandError("cannot find tkrun in TILEKERN_BIN, in the package or on PATH", UNAVAILABLE)
    return found


def tkrun(arguments: Sequence[str], text: str | None = None, deadline: float | None = None) -> Json:
    """The JSON response, also for a crash. Raises subprocess.TimeoutExpired."""
    done = subprocess.run(
        [tkrun_path(), *arguments, "--json"],
        input=None if text is None else text.encode(),
        capture_output=True,
        timeout=deadline,
    )
    try:
        response: Json = json.loads(done.stdout)
    except ValueError:
        message = done.stderr.decode(errors="replace").strip() or f"tkrun ended with status {done.returncode}"
        kind = {1: "fault", BAD_INPUT: "input"}.get(done.returncode, "internal")
        error = {"kind": kind, "message": message, "rendered": message}
        return {"ok": False, "status": done.returncode, "error": error}
    return response


def require(response: Json) -> Json:
    if not response["ok"]:
        raise CommandError(response["error"]["rendered"], response["status"] if response["status"] > 0 else BUG)
    return response


def open_input(name: str, options: Sequence[str] = (), text: str | None = None) -> str:
    """The repro of a script, a file or a link, validated and with its configs pinned."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input.tk.json")
        response = tkrun(["link", name, *options, "-o", str(path)], text)
        # One that is too large for a link has still been saved.
        if not path.exists():
            require(response)
        return path.read_text(encoding="utf-8")


def choice_arguments(parser: Any) -> None:
    """Adds the options that choose launches, as tkrun has them. They collect in `choice`."""
    parser.set_defaults(choice=[])
    group = parser.add_argument_group("CHOICE, as for tkrun")
    for flag in ("--kernel", "--launch", "--config", "--call", "-D", "--num-warps", "--num-stages", "-I"):
        group.add_argument(
            flag, dest="choice", metavar="X", action="extend", nargs=1, type=lambda value, flag=flag: (flag, value)
        )


def flattened(pairs: Sequence[tuple[str, str]]) -> list[str]:
    return [word for pair in pairs for word in pair]


def positive(text: str) -> float:
    value = float(text)
    if not 0 < value < 1e6:
        raise ValueError(text)
    return value
