"""./dev test: builds everything, lints it, and runs every test that needs no GPU."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from pathlib import Path

from scripts.codegen import build_codegen
from scripts.common import BUILD, ROOT, jobs, say
from scripts.fuzzing import fuzz
from scripts.lint import lint
from scripts.native import SANITIZED_BUILD, build_native
from scripts.outcome import Outcome, read_junit, summarise
from scripts.toolchains import HIP, NATIVE, OLD_PTXAS, TEST, WEB, environment
from scripts.web import NODE_TOOLS

REPORTS = BUILD / "reports"
DOCTEST_COUNTS = re.compile(r"test cases: +\d+ \| +(\d+) passed \| +(\d+) failed \| +(\d+) skipped")


def project_environment(programs: Path = BUILD / "bin") -> dict[str, str]:
    """What tests and `./dev exec` run in. `programs` holds the tkc and tkrun to use."""
    env = environment(programs, TEST.install() / "bin", NATIVE.install() / "bin", WEB.prefix / "bin")
    env["TILEKERN_BIN"] = str(programs)
    env["TILEKERN_OLD_PTXAS"] = str(OLD_PTXAS.install() / "bin/ptxas")
    env["TILEKERN_REAL_HIP"] = str(HIP.install() / "lib/libamdhip64.so")
    env["PYTHONPATH"] = os.pathsep.join(
        filter(None, [str(ROOT), str(ROOT / "runtime-native/python"), env.get("PYTHONPATH")])
    )
    return env


def run_doctest(name: str, programs: Path) -> Outcome:
    passed = failed = skipped = 0
    for source in sorted(ROOT.glob("tests/unit/*_test.cpp")):
        env = project_environment(programs)
        result = subprocess.run([programs / source.stem], cwd=ROOT, env=env, stdout=subprocess.PIPE, text=True)
        counts = DOCTEST_COUNTS.search(result.stdout)
        good, bad, unrun = map(int, counts.groups()) if counts else (0, 1, 0)
        if result.returncode != 0:
            sys.stdout.write(f"{source.stem} failed:\n{result.stdout}")
            bad = max(bad, 1)
        passed, failed, skipped = passed + good, failed + bad, skipped + unrun
    return Outcome(name, passed, failed, skipped)


def _fresh_report(name: str) -> Path:
    REPORTS.mkdir(parents=True, exist_ok=True)
    report = REPORTS / f"{name.replace(' ', '-')}.xml"
    report.unlink(missing_ok=True)
    return report


def run_pytest(name: str, programs: Path, *, slow: bool) -> Outcome:
    report = _fresh_report(name)
    options = ["-q", "-rfEs", f"--numprocesses={jobs()}", f"--junitxml={report}", *([] if slow else ["-m", "not slow"])]
    status = subprocess.call([TEST.prefix / "bin/pytest", *options], cwd=ROOT, env=project_environment(programs))
    return read_junit(name, report, status)


def run_playwright() -> Outcome:
    report = _fresh_report("playwright")
    env = {**project_environment(), "PLAYWRIGHT_JUNIT_OUTPUT_FILE": str(report)}
    options = ["--config=tests/browser", "--reporter=list,junit"]
    status = subprocess.call([WEB.prefix / "bin/node", NODE_TOOLS / "playwright", "test", *options], cwd=ROOT, env=env)
    return read_junit("playwright", report, status)


def test(*, everything: bool) -> bool:
    """Expects the programs and the site to be built. A failing step does not stop the later ones."""
    build_native(["unit_tests"])
    say("linting")
    outcomes = lint()
    say("testing")
    outcomes += [run_doctest("doctest", BUILD / "bin"), run_pytest("pytest", BUILD / "bin", slow=everything)]
    outcomes.append(run_playwright())
    if everything:
        say("testing with AddressSanitizer and UndefinedBehaviorSanitizer")
        build_native(["all", "unit_tests"], sanitize=True)
        programs = SANITIZED_BUILD / "bin"
        build_codegen(programs)
        outcomes += [run_doctest("sanitized doctest", programs), run_pytest("sanitized pytest", programs, slow=False)]
        outcomes += fuzz(seconds=60)
    return summarise(outcomes)
