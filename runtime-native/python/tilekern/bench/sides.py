"""The compilers that are compared, each in worker processes that may crash or hang."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]
TILEKERN = "tilekern"
STARTUP_SECONDS = 300
_LAST_WORDS_BYTES = 4000


@dataclass(frozen=True)
class Side:
    """Tilekern if it has that name, and otherwise the Triton of `python`."""

    name: str
    python: str = sys.executable
    variables: Mapping[str, str] = field(default_factory=dict, compare=False)

    def environment(self, caches: Path) -> dict[str, str]:
        own = caches / self.name
        settings = {
            "TILEKERN_CACHE_DIR": str(own / "tilekern"),
            "TRITON_CACHE_DIR": str(own / "triton"),
            "TORCHINDUCTOR_CACHE_DIR": str(own / "inductor"),
            # Compiles in other processes could not be timed.
            "TORCHINDUCTOR_COMPILE_THREADS": "1",
            "TRITON_INTERPRET": "0",
        }
        return {**os.environ, **settings, **self.variables}


class Worker:
    """A running `worker.py`. It is busy from its start until its greeting, and from a request until the answer."""

    def __init__(self, side: Side, entry: str, caches: Path, log: Path) -> None:
        """Raises OSError if there is no such Python."""
        self.side, self.log = side, log
        self.busy, self.alive = True, True
        self._set_deadline(STARTUP_SECONDS)
        self._unread = b""
        requests, self._requests = os.pipe()
        self._answers, answers = os.pipe()
        compiler = TILEKERN if side.name == TILEKERN else "triton"
        script = str(Path(__file__).with_name("worker.py"))
        try:
            with log.open("ab") as output:
                self._process = subprocess.Popen(
                    [side.python, script, compiler, entry, str(requests), str(answers)],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    pass_fds=(requests, answers),
                    env=side.environment(caches),
                    start_new_session=True,
                )
        finally:
            os.close(requests)
            os.close(answers)

    def _set_deadline(self, seconds: float) -> None:
        self._allowed, self.deadline = seconds, time.monotonic() + seconds

    def fileno(self) -> int:
        return self._answers

    def ask(self, request: Json, seconds: float) -> None:
        self.busy = True
        self._set_deadline(seconds)
        with contextlib.suppress(BrokenPipeError), open(self._requests, "w", closefd=False) as pipe:
            print(json.dumps(request), file=pipe)

    def last_words(self) -> str:
        with self.log.open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - _LAST_WORDS_BYTES))
            return log.read().decode(errors="replace").strip()

    def messages(self) -> list[Json]:
        """What it has said, without waiting. If it has died or is overdue, the last message is that outcome."""
        if select.select([self], [], [], 0)[0]:
            return self._read()
        # A child that it forked may keep the pipe open.
        if self._process.poll() is not None:
            return [self._death()]
        if time.monotonic() >= self.deadline:
            self._process.send_signal(signal.SIGABRT)  # Its log then says where it stood.
            self._death()
            return [{"outcome": "hang", "message": f"it did not end within {self._allowed:g} s"}]
        return []

    def _read(self) -> list[Json]:
        data = os.read(self._answers, 1 << 20)
        if not data:
            return [self._death()]
        *lines, self._unread = (self._unread + data).split(b"\n")
        messages = [json.loads(line) for line in lines]
        if messages and "outcome" in messages[-1]:
            self.busy = False
            if messages[-1]["outcome"] == "fault":
                self.stop()
        return messages

    def _death(self) -> Json:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        self.stop()
        status = self._process.returncode
        cause = f"of {signal.strsignal(-status)}".lower() if status < 0 else f"with status {status}"
        return {"outcome": "crash", "message": f"the process ended {cause}"}

    def stop(self) -> None:
        """Ends it, and whatever it started."""
        if self.alive:
            self.alive = self.busy = False
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            os.close(self._requests)
            os.close(self._answers)


def listen(workers: Sequence[Worker]) -> list[tuple[Worker, Json]]:
    """Waits a moment for the busy ones. Gives what they said, if anything."""
    busy = [worker for worker in workers if worker.busy]
    select.select(busy, [], [], 0.5 if busy else 0)
    return [(worker, message) for worker in busy for message in worker.messages()]


def until_answered(worker: Worker) -> Iterator[Json]:
    while worker.busy:
        yield from (message for _, message in listen([worker]))


def problem_at_start(worker: Worker, greeting: Json) -> str | None:
    if greeting["outcome"] == "ready":
        return greeting.get("problem")
    last_line = worker.last_words().rpartition("\n")[2]
    return f"cannot start {worker.side.name} in {worker.side.python}: {last_line or greeting['message']}"
