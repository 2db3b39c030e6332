"""A pytest plugin for other projects' suites: it runs a seeded sample of the cases, and writes down each outcome."""

import collections
import contextlib
import faulthandler
import gc
import hashlib
import importlib.util
import json
import os
import random
import signal
import sys
import time
from pathlib import Path

import one_config
import pytest
from journal import Journal

FOLDER = Path(os.environ["RECORD_CASES"])
ORDER = json.loads((FOLDER / "order.json").read_text())  # From running.py.
JOURNAL = Journal(ORDER["journal"])
OUT_OF_TIME = "The case ran out of time"
STDERR = os.dup(2)


def load_tritons_helpers(path):
    """Triton's tests import a module that only they use, and that resets the knobs by their inner names."""
    from triton import knobs

    if not hasattr(knobs, "base_knobs"):
        knobs.base_knobs, knobs.propagate_env, knobs.Group.knob_descriptors = knobs.Group, True, {}
    spec = importlib.util.spec_from_file_location("triton._internal_testing", path)
    module = importlib.util.module_from_spec(spec)
    sys.modules["triton._internal_testing"] = sys.modules["tilekern._internal_testing"] = module
    spec.loader.exec_module(module)


def pytest_sessionstart(session):
    if ORDER["helpers"]:
        load_tritons_helpers(ORDER["helpers"])
    if ORDER["one_config"]:
        one_config.install()
    if ORDER["files"]:
        paths = [Path(each) for each in session.config.args]
        files = sorted(str(file) for path in paths for file in (path.rglob("*test*.py") if path.is_dir() else [path]))
        files = [file for file in files if not file.endswith("conftest.py")]
        session.config.args = sorted(random.Random(0).sample(files, min(ORDER["files"], len(files))))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    JOURNAL.write("", "collected", len(items))
    items.sort(key=lambda item: item.nodeid)
    random.Random(0).shuffle(items)
    gc.freeze()


def drawn(cases):
    """Of those that an earlier run has ended, only the failures."""
    counts = collections.Counter()
    for case in cases:
        if time.time() > ORDER["last_start"]:
            return
        counts[test := case.partition("[")[0]] += 1
        if case in ORDER["only"] if ORDER["only"] else counts[test] <= (ORDER["each"] or len(cases)):
            if (earlier := JOURNAL.read().get(case)) is None or earlier.status in ("started", "failed"):
                yield case


def asked(cases):
    """Those that do not pass under the other compiler, for as long as it runs."""
    other, left = Journal(ORDER["follows"]), set(cases)
    while True:
        has_ended = Path(ORDER["until"]).exists()
        if case := next((each for each in other.questions_for(JOURNAL) if each in left), None):
            left.remove(case)
            yield case
        elif has_ended:
            return
        else:
            time.sleep(0.25)


def claim(case):
    try:
        (FOLDER / "claims" / hashlib.sha256(case.encode()).hexdigest()).mkdir()
    except FileExistsError:
        return False
    return True


def clear_the_gpu():
    """A fault there would fail every later case of this process, so another takes its place."""
    torch = sys.modules.get("torch")
    if torch and torch.version.cuda and torch.cuda.is_initialized():
        try:
            torch.cuda.synchronize()
            torch.cuda.empty_cache()
        except RuntimeError:
            os._exit(1)


@contextlib.contextmanager
def keeping_the_default_device():
    """A test that sets it and leaves it would break others that follow it."""
    default = lambda: getattr(sys.modules.get("torch.utils._device"), "CURRENT_DEVICE", None)
    before = default()
    yield
    if default() != before:
        sys.modules["torch"].set_default_device(before)


def pytest_runtestloop(session):
    items = {item.nodeid: item for item in session.items}
    current, seconds = FOLDER / str(os.getpid()), ORDER["seconds_for_a_case"]
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail(OUT_OF_TIME))
    for case in filter(claim, (asked if "follows" in ORDER else drawn)(items)):
        JOURNAL.write(case, "started")
        current.write_text(case)
        signal.alarm(seconds)
        # A case that waits for a kernel does not hear the alarm.
        faulthandler.dump_traceback_later(2 * seconds, exit=True, file=STDERR)
        with keeping_the_default_device():
            session.config.hook.pytest_runtest_protocol(item=items[case], nextitem=None)
        signal.alarm(0)
        if JOURNAL.read()[case].status not in ("passed", "skipped"):  # The traceback holds its tensors.
            sys.last_exc = sys.last_value = sys.last_traceback = None
            gc.collect()
        clear_the_gpu()
        faulthandler.cancel_dump_traceback_later()
        current.unlink()
    return True


def pytest_runtest_logreport(report):
    when = getattr(report, "when", "collect")
    # A fault on the GPU fails the teardown as well, which says less.
    if when == "teardown" and JOURNAL.read()[report.nodeid].status != "passed":
        return
    if when == "call" or not report.passed:
        text = report.longreprtext
        lacking = {OUT_OF_TIME: "out of time", "CUDA out of memory": "out of memory"}
        status = next((status for sign, status in lacking.items() if sign in text), report.outcome)
        JOURNAL.write(report.nodeid, status, text)


def pytest_collectreport(report):
    pytest_runtest_logreport(report)
