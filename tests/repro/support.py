import json
import sys
from pathlib import Path

from tests.commands.support import Json, Outcome, Shell


def python(shell: Shell, *arguments: str | Path, stdin: str = "") -> Outcome:
    return shell.run(sys.executable, *arguments, stdin=stdin)


def tilekern(shell: Shell, *arguments: str | Path, stdin: str = "") -> Outcome:
    return python(shell, "-m", "tilekern", *arguments, stdin=stdin)


def saved(shell: Shell, name: str) -> Json:
    document: Json = json.loads((shell.folder / name).read_text())
    return document


def source_of(document: Json) -> str:
    return "".join(document["files"].values())
