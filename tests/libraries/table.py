"""The table of docs/compatibility.md."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from scripts.common import ROOT
from tests.libraries.inputs.journal import NOT_PASSED, Outcome
from tests.libraries.suites import Checkout, Imports

PAGE = ROOT / "docs/compatibility.md"
HEAD = "| Library | Version | Device | Cases run | Pass | Skipped, or fail under Triton too | The rest |"


def _cause(suite: Checkout | Imports, case: str, outcome: Outcome) -> str:
    if outcome.status.startswith("out of"):
        return f"run {outcome.status}"
    known = (cause for cause, pattern in suite.causes.items() if re.search(pattern, outcome.details))
    return next(known, f"in `{case.partition('[')[0].rpartition('::')[2]}`")


def lost_cases(ours: Mapping[str, Outcome], theirs: Mapping[str, Outcome]) -> list[str]:
    """Those that do not pass although Triton passes them, and the failures for which Triton has no result."""

    def is_lost(case: str) -> bool:
        status = theirs[case].status if case in theirs else None
        return status == "passed" or (ours[case].status == "failed" and status not in ("failed", "skipped"))

    return sorted(case for case, outcome in ours.items() if outcome.status in NOT_PASSED and is_lost(case))


def row(suite: Checkout | Imports, about: Mapping[str, Any], ours: Mapping[str, Outcome], lost: list[str]) -> str:
    """`about` says how the cases ran."""
    statuses = Counter(outcome.status for case, outcome in ours.items() if case and case not in lost)
    ended = statuses["passed"] + statuses["failed"] + statuses["skipped"] + len(lost)
    total, unended = ours[""].details, statuses["out of time"] + statuses["out of memory"] + statuses["started"]
    sample = [
        (f"{ended:,} of {total:,}" if ended < total else f"{ended:,}"),
        *[f"in {about['files']} random files"] * bool(about["files"]),
        *["one config"] * about["one_config"],
        *[f"{unended:,} more unfinished"] * bool(unended),
    ]
    causes = Counter(_cause(suite, case, ours[case]) for case in lost)
    cells = [
        *(suite.title, about["version"], about["device"], "; ".join(sample)),
        *(f"{statuses['passed']:,}", f"{statuses['failed'] + statuses['skipped']:,}"),
        "; ".join(f"{count} {cause}" for cause, count in causes.most_common()) or "0",
    ]
    return f"| {' | '.join(cells)} |"


def with_row(page: str, new: str) -> str:
    """It takes the place of the row for the same library, version and device."""
    lines = page.split("\n")
    first = lines.index(HEAD) + 2
    end = lines.index("", first)
    rows = {tuple(each.split(" | ")[:3]): each for each in [*lines[first:end], new]}
    lines[first:end] = sorted(rows.values(), key=lambda each: each.replace("`", "").lower())
    return "\n".join(lines)
