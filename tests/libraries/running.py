"""Runs a suite's cases in pytest processes under Tilekern, and beside them under Triton those that do not pass."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path

from scripts.common import ROOT
from tests.libraries.inputs.journal import Journal
from tests.libraries.suites import INPUTS, Checkout, Imports

# Of a limited time, the share in which Tilekern starts cases. Triton has the rest to answer for the last of them.
SHARE_FOR_NEW_CASES = 0.95


@dataclass(frozen=True)
class Sample:
    each: int | None  # The most cases of one test.
    files: int | None  # The most files.
    keywords: str  # As for pytest's -k.
    one_config: bool


@dataclass(frozen=True)
class Limits:
    seconds: float | None
    seconds_for_a_case: int
    jobs: int


class Workers:
    """The processes of one compiler. Each takes the next case that none has claimed."""

    def __init__(self, suite: Checkout | Imports, python: list[str], journal: Journal, scratch: Path, order: dict):
        self.journal, self.running, self.started = journal, [], 0
        self._folder, self._scratch = suite.folder, scratch / journal.path.stem
        (self._scratch / "claims").mkdir(parents=True)
        order = order | {"journal": str(journal.path), "helpers": suite.helpers and str(suite.folder / suite.helpers)}
        (self._scratch / "order.json").write_text(json.dumps(order))
        # Without our own root, whose package `tests` would hide the suite's.
        inherited = [Path(each).absolute() for each in os.environ.get("PYTHONPATH", "").split(os.pathsep)]
        path = os.pathsep.join(str(each) for each in [suite.folder, INPUTS, *inherited] if each != ROOT)
        self._environment = os.environ | suite.environment | {"RECORD_CASES": str(self._scratch), "PYTHONPATH": path}
        # FlagGems remembers its choices of config, whichever compiler made them.
        self._environment |= {"PYTHONHASHSEED": "0", "FLAGGEMS_CACHE_DIR": str(self._scratch / "flaggems")}
        # A case's name holds its file only if that is under the root.
        root = ".." if suite.tests[0].startswith("../") else "."
        self._seconds_for_a_case = order["seconds_for_a_case"]
        self._command = [
            *(sys.executable, *python, "-m", "pytest", *suite.tests, "-k", order["keywords"], "--tb=short", "-q"),
            *(f"--rootdir={root}", "--continue-on-collection-errors", "-p", "record_cases", "-p", "no:cacheprovider"),
            *("-W", "error:autotuning leaves out"),
        ]

    def start(self) -> None:
        with self.journal.path.with_suffix(".log").open("a") as log:
            options = {"cwd": self._folder, "env": self._environment, "stdout": log, "stderr": log}
            self.running.append(subprocess.Popen(self._command, stdin=subprocess.DEVNULL, process_group=0, **options))
        self.started += 1

    def replace_the_dead(self) -> None:
        """One that ends within a case has failed it."""
        for process in [each for each in self.running if each.poll() is not None]:
            self.running.remove(process)
            if (current := self._scratch / str(process.pid)).exists():
                case, seconds = current.read_text(), time.time() - current.stat().st_mtime
                current.unlink()
                if self.journal.read()[case].status == "started":
                    status = "out of time" if seconds > self._seconds_for_a_case else "failed"
                    self.journal.write(case, status, f"The process ended with status {process.returncode}")
                self.start()

    def stop(self) -> None:
        for process in self.running:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        for process in self.running:
            process.wait()


def run(
    suite: Checkout | Imports,
    options: list[str],
    sample: Sample,
    limits: Limits,
    journals: tuple[Journal, Journal | None],
    only: Collection[str] = (),
) -> None:
    """Adds to Tilekern's journal, and to Triton's if there is one. `options` are those of `python -m tilekern`."""
    started, seconds = time.time(), limits.seconds or sys.maxsize
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name, contextlib.ExitStack() as stack:
        scratch = Path(name)
        order = asdict(sample) | {"seconds_for_a_case": limits.seconds_for_a_case, "only": list(only)}
        last_start = {"last_start": started + seconds * SHARE_FOR_NEW_CASES}
        ours = Workers(suite, ["-m", "tilekern", *options], journals[0], scratch, order | last_start)
        stack.callback(ours.stop)
        theirs = None
        if journals[1]:
            following = {"follows": str(journals[0].path), "until": str(scratch / "ended")}
            theirs = Workers(suite, [], journals[1], scratch, order | following)
            stack.callback(theirs.stop)
        for _ in range(limits.jobs):
            ours.start()
        while time.time() < started + seconds:
            time.sleep(0.25)
            ours.replace_the_dead()
            if not ours.running:
                (scratch / "ended").touch()
            if theirs:
                theirs.replace_the_dead()
                wanted = max(1, limits.jobs - len(ours.running))
                if theirs.started < wanted and len(ours.journal.questions_for(theirs.journal)) > theirs.started:
                    theirs.start()
            if not ours.running and not (theirs and theirs.running):
                break
