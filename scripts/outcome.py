"""The counts that close a run of linters or tests."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree


@dataclass(frozen=True)
class Outcome:
    name: str
    passed: int = 0
    failed: int = 0
    skipped: int = 0


def read_junit(name: str, report: Path, status: int) -> Outcome:
    """Counts a JUnit report. A runner that exits with an error has failed, whatever it managed to write."""
    cases = list(ElementTree.parse(report).iter("testcase")) if report.exists() else []
    failed = sum(any(child.tag in ("failure", "error") for child in case) for case in cases)
    skipped = sum(case.find("skipped") is not None for case in cases)
    return Outcome(name, len(cases) - failed - skipped, max(failed, int(status != 0)), skipped)


def summarise(outcomes: Sequence[Outcome]) -> bool:
    """Prints a line for each outcome and their total, and returns whether all is well."""
    total = Outcome(
        "total",
        sum(outcome.passed for outcome in outcomes),
        sum(outcome.failed for outcome in outcomes),
        sum(outcome.skipped for outcome in outcomes),
    )
    print()
    for outcome in [*outcomes, total]:
        print(f"{outcome.name:<20}{outcome.passed:>6} passed, {outcome.failed} failed, {outcome.skipped} skipped")
    return total.failed == 0
