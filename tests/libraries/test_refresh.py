"""The command that refreshes docs/compatibility.md, on a small suite of our own."""

import json
import subprocess
import sys

from tests.libraries import table
from tests.libraries.inputs.journal import Journal
from tests.libraries.running import Limits, Sample, run
from tests.libraries.suites import Checkout

CASES = """
import os, time, numpy, pytest
OURS = "TILEKERN_DEVICE" in os.environ

def test_fails_here(): assert not OURS
def test_fails_on_both(): assert False
def test_crashes_here(): OURS and os._exit(9)
def test_skips_here(): OURS and pytest.skip()
def test_skips_on_both(): pytest.skip()
def test_never_ends(): time.sleep(1000)

def test_draws_a_config_that_fits():
    import triton, triton.language as tl

    @triton.autotune([triton.Config({"N": n}) for n in range(1, 20)], [])
    @triton.jit
    def fill(out, N: tl.constexpr):
        tl.static_assert(N == 7)
        tl.store(out, N)

    fill[(1,)](out := numpy.zeros(1, numpy.int32))
    assert out[0] == 7 and not fill.configs_timings
"""


def test_the_rest_are_what_only_triton_passes(tmp_path, monkeypatch):
    monkeypatch.setenv("WILD", str(tmp_path))
    monkeypatch.delenv("TILEKERN_DEVICE", raising=False)
    (tmp_path / "conch").mkdir()
    (tmp_path / "conch/test_cases.py").write_text(CASES)
    suite = Checkout("conch", "0", "conch", ["test_cases.py"])
    ours, theirs = Journal(tmp_path / "conch/tilekern.jsonl"), Journal(tmp_path / "conch/triton.jsonl")
    run(
        suite,
        ["--device", "cpu"],
        Sample(None, None, "not ends and not draws", False),
        Limits(None, 300, 2),
        (ours, theirs),
    )
    # Later runs add to the outcomes.
    run(suite, ["--device", "cpu"], Sample(None, None, "ends", False), Limits(None, 1, 1), (ours, None))
    run(suite, ["--device", "cpu"], Sample(None, None, "draws", True), Limits(None, 300, 1), (ours, None))

    about = {"version": "0", "device": "A GPU", "files": None, "one_config": False}
    (tmp_path / "conch/about.json").write_text(json.dumps(about))
    (page := tmp_path / "page.md").write_text(table.PAGE.read_text())
    subprocess.run([sys.executable, "-m", "tests.libraries", "conch", "--from", tmp_path, "--page", page], check=True)
    rest = "1 in `test_crashes_here`; 1 in `test_fails_here`; 1 in `test_skips_here`"
    added = set(page.read_text().splitlines()) - set(table.PAGE.read_text().splitlines())
    assert added == {f"| conch | 0 | A GPU | 6; 1 more unfinished | 1 | 2 | {rest} |"}
