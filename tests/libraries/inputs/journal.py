"""What became of a suite's cases under one compiler: a file to which many processes add lines."""

import json
from pathlib import Path
from typing import NamedTuple

# The statuses besides "passed", in the order in which Triton is asked about them.
NOT_PASSED = ["failed", "skipped", "out of time", "out of memory"]


class Outcome(NamedTuple):
    status: str  # "started" for a case that has come to no end.
    details: str


class Journal:
    def __init__(self, path):
        self.path, self._outcomes, self._offset = Path(path).absolute(), {}, 0

    def write(self, case, status, details=""):
        with self.path.open("ab", buffering=0) as file:
            file.write(f"{json.dumps([case, status, details])}\n".encode())

    def read(self):
        """Each case's latest outcome."""
        if self.path.exists():
            with self.path.open("rb") as file:
                file.seek(self._offset)
                for line in file.read().split(b"\n")[:-1]:
                    case, *outcome = json.loads(line)
                    self._outcomes[case] = Outcome(*outcome)
                    self._offset += len(line) + 1
        return self._outcomes

    def questions_for(self, other):
        """The cases that did not pass here, and for which `other` has no result."""
        answered = {case for case, outcome in other.read().items() if outcome.status != "started"}
        asked = {case: each.status for case, each in self.read().items() if each.status in NOT_PASSED}
        return sorted(asked.keys() - answered, key=lambda case: (NOT_PASSED.index(asked[case]), case))
