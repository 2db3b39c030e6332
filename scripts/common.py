"""Paths, locks and processes, shared by the other scripts."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"


class DevError(Exception):
    """A failure that its message explains, so no traceback is shown."""


def toolchain_cache() -> Path:
    """The folder, outside the checkout, that holds toolchains and everything slow to make."""
    if chosen := os.environ.get("TILEKERN_DEV_CACHE"):
        return Path(chosen).resolve()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "tilekern" / "dev"


def jobs() -> int:
    return int(os.environ.get("TILEKERN_JOBS") or len(os.sched_getaffinity(0)))


def say(message: str) -> None:
    print(f"dev: {message}", file=sys.stderr, flush=True)


def digest(*parts: str | bytes) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return hasher.hexdigest()[:16]


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Excludes other threads and processes. The kernel drops the lock when its holder dies, so none goes stale."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as handle:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield


def write_atomically(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f"{path.name}.{os.getpid()}.tmp")
    temporary.write_text(text, encoding="utf-8")
    temporary.replace(path)


def has_stamp(path: Path, key: str) -> bool:
    return path.is_file() and path.read_text(encoding="utf-8") == key


def run(
    command: Sequence[str | Path], *, env: Mapping[str, str] | None = None, cwd: Path = ROOT, quiet: bool = False
) -> None:
    """Runs a command that must succeed. A quiet command's output is shown only when it fails."""
    words = [str(word) for word in command]
    sink = subprocess.PIPE if quiet else None
    try:
        result = subprocess.run(words, env=env, cwd=cwd, stdout=sink, stderr=subprocess.STDOUT if quiet else None)
    except OSError as error:
        raise DevError(f"cannot run {words[0]}: {error.strerror}") from error
    if result.returncode != 0:
        if quiet:
            sys.stderr.write(result.stdout.decode(errors="replace"))
        raise DevError(f"failed with status {result.returncode}: {shlex.join(words)}")
