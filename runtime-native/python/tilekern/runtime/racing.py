"""Finds the fastest of many candidates while spending most of the time on the close ones."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple


class Round(NamedTuple):
    milliseconds: float  # What each candidate is timed for.
    slack: float  # A candidate stays if its fast runs are within this factor of the leader's median.


ROUNDS = (Round(2, 1.25), Round(10, 1.04), Round(40, 1.0))
# A median, then the 20th and the 80th percentile.
Timing = Sequence[float]


def race(candidates: Sequence[int], measure: Callable[[int, float], Timing]) -> tuple[int, dict[int, Timing]]:
    """The winner, and each candidate's last timing. `measure` is given a candidate and a budget in milliseconds."""
    timings: dict[int, Timing] = {}
    running = list(candidates)
    for budget, slack in ROUNDS:
        for candidate in running:
            timings[candidate] = measure(candidate, budget)
        running.sort(key=lambda candidate: timings[candidate][0])
        limit = timings[running[0]][0] * slack
        running = running[:1] + [candidate for candidate in running[1:] if timings[candidate][1] < limit]
        if len(running) == 1:
            break
    return running[0], timings
