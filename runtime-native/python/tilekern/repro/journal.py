"""What the recorded program leaves for `capture`: a folder for each launch, written before the launch begins.

So a crash or a hang loses nothing. Each launch holds all its inputs, which lets old launches go. Contents are files
named by their hash, and shared between launches by hard links.
"""

from __future__ import annotations

import collections
import hashlib
import json
import os
import shutil
from pathlib import Path
from typing import Any

from tilekern.repro.tools import Json

KEPT_LAUNCHES = 32
KEPT_BYTES = 4 << 30


def _write_json(path: Path, document: Json) -> None:
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(document))
    partial.replace(path)


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._count = 0
        self._sizes: collections.OrderedDict[int, int] = collections.OrderedDict()
        self._copies: dict[str, Path] = {}
        self._is_pinned = False

    def begin(self) -> int:
        self._count += 1
        (self.folder / str(self._count)).mkdir()
        self._sizes[self._count] = 0
        return self._count

    def store(self, number: int, data: Any) -> str:
        """Keeps the bytes with that launch, and gives their name."""
        name = hashlib.sha1(data, usedforsecurity=False).hexdigest()
        path = self.folder / str(number) / name
        if not path.exists():
            try:
                os.link(self._copies[name], path)
            except (KeyError, OSError):
                path.write_bytes(data)
                self._sizes[number] = self._sizes.get(number, 0) + len(data)
            self._copies[name] = path
        return name

    def write(self, number: int, launch: Json) -> None:
        _write_json(self.folder / str(number) / "launch.json", launch)

    def holds(self, number: int) -> bool:
        return (self.folder / str(number)).exists()

    def discard(self, number: int) -> None:
        self._sizes.pop(number, None)
        shutil.rmtree(self.folder / str(number))

    def prune(self) -> None:
        while len(self._sizes) > KEPT_LAUNCHES or (len(self._sizes) > 1 and sum(self._sizes.values()) > KEPT_BYTES):
            self.discard(next(iter(self._sizes)))
            self._copies = {name: path for name, path in self._copies.items() if int(path.parent.name) in self._sizes}

    def pin_first_failure(self) -> None:
        """The launches up to the first failure stay, however long the program goes on."""
        if not self._is_pinned:
            self._is_pinned = True
            self._sizes.clear()

    def write_facts(self, facts: Json) -> None:
        _write_json(self.folder / "facts.json", facts)

    def read_facts(self) -> Json:
        path = self.folder / "facts.json"
        return dict(json.loads(path.read_text())) if path.exists() else {}

    def launches(self) -> list[Json]:
        found = [
            {**json.loads(path.read_text()), "number": int(path.parent.name)}
            for path in self.folder.glob("*/launch.json")
        ]
        return sorted(found, key=lambda launch: launch["number"])

    def load(self, launch: Json, name: str) -> bytes:
        return (self.folder / str(launch["number"]) / name).read_bytes()

    def size(self, launch: Json, name: str) -> int:
        return (self.folder / str(launch["number"]) / name).stat().st_size
