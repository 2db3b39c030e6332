import json
import signal
import sys

import pytest

from tests.commands.support import BIN, ROOT, SCRIPT, Json, Shell, hang_repro, increment_repro
from tests.host.scripts import launches, repro_of, write
from tests.repro import buried
from tests.repro.support import python, saved, source_of, tilekern

LOAD = "tl.load(x_ptr + (g * SLABS + s) * W + i)"


def reduced(shell: Shell, script: str, *options: str) -> Json:
    shell.tkrun("reduce", shell.write("script.py", script), *options).expect(0, "failure: ", "done after")
    return saved(shell, "reduced.tk.json")


def lines(document: Json) -> int:
    return len(source_of(document).splitlines())


def test_a_diagnostic_keeps_its_cause(shell: Shell) -> None:
    document = reduced(shell, buried.script().replace(LOAD, f"{LOAD} + tl.arange(0, 2 * W)"))
    assert lines(document) < 10
    shell.replay(document).expect(1, "cannot broadcast")


def test_what_only_strict_refuses(shell: Shell) -> None:
    document = reduced(shell, buried.script().replace(LOAD, f"{LOAD} + tl.sum(tl.arange(0, 5))"), "--strict")
    assert lines(document) < 10
    shell.replay(document, "--strict").expect(1, "power of")


def test_an_overrun_keeps_its_cause_while_its_length_shrinks(shell: Shell) -> None:
    script = SCRIPT.replace("mask=index < count) + 1", "mask=index <= count) + 1")
    document = reduced(shell, script)
    assert document["buffers"][0]["bytes"] <= 16 and launches(document)[0]["grid"] == [1, 1, 1]
    shell.replay(document).expect(1, "out-of-bounds load")


def test_a_missing_wait_in_a_gluon_kernel(shell: Shell) -> None:
    script = (ROOT / "tests/gluon/inputs/queues.py").read_text().replace("async_copy.wait_group(0)  #", "pass  #")
    document = reduced(shell, script, "--call", "sum_rows()", "--device", "sim:sm_90a")
    assert lines(document) < 20
    shell.replay(document, "--device", "sim:sm_90a").expect(1, "has not been waited for")


def test_a_finding_of_check(shell: Shell) -> None:
    racy = buried.script().replace("kernel[(1,)]", "kernel[(4,)]").replace("total)", "total + tl.program_id(0))")
    document = reduced(shell, racy, "--check")
    assert lines(document) < 10 and launches(document)[0]["grid"] == [2, 1, 1]
    assert shell.replay(document, "--check", "--json").expect(1).json["findings"][0]["check"] == "race"


def test_a_failed_check_keeps_its_wrong_value(shell: Shell) -> None:
    script = buried.script().replace("range(first, last)", "range(first, last + 1)")
    before = shell.tkrun(shell.write("script.py", script), "--json").expect(1).json["run"]["comparisons"][0]["first"]
    document = reduced(shell, script)
    after = shell.replay(document, "--json").expect(1).json["run"]["comparisons"][0]
    assert lines(document) < 15 and after["elements"] == 1
    assert (after["first"]["actual"], after["first"]["expected"]) == (before["actual"], before["expected"])


def test_a_capture_of_paged_attention_ends_in_a_link(shell: Shell) -> None:
    right = (ROOT / "tests/browser/inputs/paged_attention.py").read_text().replace("4, 2, 16, 32", "4, 2, 16, 64")
    tilekern(shell, "capture", shell.write("script.py", right.replace("slots < length", "slots <= length")))
    link = shell.tkrun("reduce", "capture.tk.json", "--json").expect(0, "rounded").json["reduced"]["link"]
    assert 0 < len(link) <= 4000
    for document in saved(shell, "reduced.tk.json"), repro_of(shell, link):
        assert "in 1 of 1 element" in shell.replay(document).expect(1).verdict
        # What it shows is still the fault.
        document["files"] = {name: text.replace("<=", "<") for name, text in document["files"].items()}
        assert "matches" in shell.replay(document).expect(0).verdict


def test_a_mismatch_between_devices(shell: Shell) -> None:
    script = """
import torch, triton
import triton.language as tl

@triton.jit
def kernel(x, out, noise):
    i = tl.arange(0, 64)
    tl.store(noise + i, tl.exp(tl.load(x + i)))
    on_amd = tl.target_info.is_hip()
    tl.store(out + i, tl.load(x + i) + on_amd)

x = torch.rand(64)
kernel[(3,)](x, torch.empty(64), torch.empty(64))
"""
    options = ["--device", "sim:sm_80", "--against", "sim:gfx942"]
    document = reduced(shell, script, *options)
    assert "is_hip" in source_of(document) and "noise" not in source_of(document)
    assert "disagrees with sim:gfx942" in shell.replay(document, *options).expect(1).stdout


def test_a_command_decides_and_the_result_stays_valid(shell: Shell) -> None:
    document = reduced(shell, buried.script(), "--test", f"{BIN}/tkc {{}} --emit ir | grep -q 'for '")
    assert lines(document) < 10 and "for " in source_of(document)
    shell.replay(document).expect(0)
    assert sorted(path.name for path in shell.folder.glob("*.json")) == ["reduced.tk.json"]


def test_a_test_that_never_ends_is_stopped(shell: Shell) -> None:
    spin = hang_repro() | {"files": {"k.py": "import triton\n@triton.jit\ndef hang(flag):\n    pass\n"}}
    outcome = shell.tkrun("reduce", "-", "--test", "sleep 30; true", "--deadline", "1", stdin=json.dumps(spin))
    outcome.expect(2, "does not exit with status 0")


def test_an_interrupt_keeps_the_best_result(shell: Shell) -> None:
    test = "grep -q flatten {} && { grep -q manual_seed {} || grep -q v20 {} || sleep 60; }"
    with shell.start("tkrun", "reduce", shell.write("script.py", buried.script()), "--test", test) as process:
        assert process.stderr is not None
        next(line for line in process.stderr if "do not reach" in line)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0 and "interrupted" in process.stderr.read()
    document = saved(shell, "reduced.tk.json")
    assert "flatten" in source_of(document) and "manual_seed" not in source_of(document)
    shell.replay(document).expect(0)


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ([], 2, "does not fail"),
        (["--test", "echo broken >&2; false"], 2, "broken"),
        (["--device", "cuda"], 3, ""),
        (["--device", "nowhere"], 2, "nowhere"),
        (["--device", "triton"], 2, "--trust"),
        (["--device", "triton", "--trust", "--python", "no-such-python"], 3, "cannot run Triton"),
        (["-o", "in.tk.json"], 2, "would replace the input"),
        (["--test", "true", "-o", "no/folder.tk.json"], 2, "no/folder"),
    ],
)
def test_bad_usage(shell: Shell, options: list[str], status: int, cause: str) -> None:
    shell.write("in.tk.json", json.dumps(increment_repro([1, 2, 3])))
    shell.tkrun("reduce", "in.tk.json", *options).expect(status, cause)
    assert sorted(path.name for path in shell.folder.glob("*.json")) == ["in.tk.json"]


def test_a_script_without_launches_is_refused(shell: Shell) -> None:
    shell.tkrun("reduce", write(shell, "")).expect(2, "no launch")


def test_from_a_buried_fault_of_triton_to_a_script_that_shows_it(faulty: Shell, shell: Shell) -> None:
    said = tilekern(faulty, "capture", "--under", "triton", shell.write("buried.py", buried.script()))
    said.expect(0, "a wrong result", "the failure survives")
    assert "differed from this run" in shell.tkrun("capture.tk.json").expect(0).stdout

    report = (
        tilekern(faulty, "compare", "capture.tk.json", "--trust", "--device", "sim:sm_90a", "--json").expect(1).json
    )
    assert report["verdict"] == "triton 0.faulty is wrong; interpreter and tilekern sim:sm_90a agree"
    assert {(found["output"], found["count"]) for found in report["disagreements"]} == {("out_ptr", 96)}

    faulty.tkrun("reduce", "capture.tk.json", "--device", "triton", "--python", sys.executable, "--trust").expect(0)
    assert lines(saved(shell, "reduced.tk.json")) < 15
    shell.tkrun("export", "reduced.tk.json", "-o", "bug.py").expect(0)
    python(faulty, "bug.py").expect(1, "AssertionError")
    assert tilekern(shell, "bug.py").expect(0).stdout == "ok\n"
