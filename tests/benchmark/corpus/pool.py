"""Runs many programs in little time: all are compiled and autotuned at once, and then timed one by one."""

import math
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from tilekern.bench.sides import Json, Side, Worker, listen, problem_at_start, until_answered
from tilekern.repro.tools import UNAVAILABLE, CommandError

# About what a new worker costs, with its imports.
STARTUP_SECONDS = 8
TIMING_DEADLINE = 45
# Under a limit, preparing stops early enough to time what is ready.
SECONDS_TO_TIME_ONE = 0.25


@dataclass(eq=False)
class Job:
    side: Side
    program: str
    seconds: float
    request: Json
    # It has been tried again once, for a cause that may have been another program.
    retried: bool = False


@dataclass
class Pool:
    """`hear` gets every message about a job. The last has any outcome but "prepared"."""

    hear: Callable[[Job, Json], None]
    scratch: Path
    caches: Path
    processes: int
    deadline: float
    limit: float = math.inf
    entry: str = "tests.benchmark.corpus.steps:handle"
    facts: dict[str, Json] = field(default_factory=dict)

    def run(self, jobs: list[Job]) -> None:
        self._end = time.monotonic() + self.limit
        self._queue = list(jobs)
        self._workers: list[Worker] = []
        self._doing: dict[Worker, Job] = {}
        self._ready: dict[Job, Worker] = {}
        try:
            # A worker that dies takes its prepared programs with it, and they go round again.
            while self._queue and self._may_prepare():
                self._prepare_all()
                self._time_all()
        finally:
            for worker in self._workers:
                worker.stop()

    def _may_prepare(self) -> bool:
        return time.monotonic() + SECONDS_TO_TIME_ONE * len(self._ready) < self._end

    def _prepare_all(self) -> None:
        while (self._queue or self._doing) and self._may_prepare():
            self._queue.sort(key=lambda job: -job.seconds)
            while len(self._doing) < self.processes and self._start_next():
                pass
            for worker, message in listen(self._workers):
                self._on_preparing(worker, message)
        # Stopping a worker loses all that it has prepared, so it gets a little longer.
        grace = min(self._end, time.monotonic() + STARTUP_SECONDS)
        while self._doing.keys() & self._ready.values() and time.monotonic() < grace:
            for worker, message in listen(self._workers):
                self._on_preparing(worker, message)
        for worker in list(self._doing):
            worker.stop()
            self._queue.append(self._doing.pop(worker))
            self._requeue_from(worker)

    def _alive(self, side: Side) -> list[Worker]:
        return [worker for worker in self._workers if worker.alive and worker.side == side]

    def _deserves_worker(self, job: Job) -> bool:
        count = len(self._alive(job.side))
        waiting = sum(other.seconds for other in self._queue if other.side == job.side)
        return count < self.processes and (job.seconds > STARTUP_SECONDS or waiting >= STARTUP_SECONDS * count)

    def _start_next(self) -> bool:
        """Takes the longest job that has a worker, or is worth a new one."""
        holding = Counter(self._ready.values())
        for job in self._queue:
            if idle := [worker for worker in self._alive(job.side) if not worker.busy]:
                worker = min(idle, key=holding.__getitem__)
                self._ask(worker, job, "prepare", self.deadline)
            elif self._deserves_worker(job):
                worker = self._new_worker(job.side)
            else:
                continue
            self._queue.remove(job)
            self._doing[worker] = job
            return True
        return False

    def _new_worker(self, side: Side) -> Worker:
        log = self.scratch / f"{side.name}-{len(self._workers)}.log"
        try:
            self._workers.append(Worker(side, self.entry, self.caches, log))
        except OSError as error:
            raise CommandError(f"cannot run {side.python}: {error.strerror}", UNAVAILABLE) from None
        return self._workers[-1]

    def _ask(self, worker: Worker, job: Job, step: str, seconds: float) -> None:
        worker.ask(job.request | {"step": step, "program": job.program, "lock": str(self.scratch / "gpu")}, seconds)

    def _on_preparing(self, worker: Worker, message: Json) -> None:
        job = self._doing[worker]
        if message["outcome"] == "ready" or worker.side.name not in self.facts:
            if problem := problem_at_start(worker, message):
                raise CommandError(problem, UNAVAILABLE)
            self.facts[worker.side.name] = {name: value for name, value in message.items() if name != "outcome"}
            self._ask(worker, job, "prepare", self.deadline)
            return
        del self._doing[worker]
        if message["outcome"] == "prepared":
            self._ready[job] = worker
            job.request["choices"] = message["choices"]
            self.hear(job, message | self.facts[job.side.name])
        else:
            self._failed(worker, job, message, may_retry="out of memory" in message["message"])

    def _failed(self, worker: Worker, job: Job, message: Json, may_retry: bool) -> None:
        if not worker.alive:
            self._requeue_from(worker)
        if may_retry and not job.retried:
            job.retried, job.seconds = True, 0
            self._queue.append(job)
            return
        words = worker.last_words()
        if message["outcome"] == "crash" and "Timeout (" in words:
            message = {"outcome": "hang", "message": "a kernel did not end"}
        self.hear(job, message | {"log": words})

    def _requeue_from(self, worker: Worker) -> None:
        for job in [job for job, holder in self._ready.items() if holder is worker]:
            del self._ready[job]
            job.seconds = min(job.seconds, STARTUP_SECONDS + 1)  # The caches hold its kernels.
            self._queue.append(job)

    def _time_all(self) -> None:
        """The sides of a program follow each other, and so meet the same clocks. Those that hold memory go first."""
        while self._ready and time.monotonic() < self._end:
            job = min(
                self._ready,
                key=lambda job: (
                    not job.program.startswith("inductor."),
                    job.program.startswith("fla."),
                    job.program,
                    job.side.name,
                ),
            )
            worker = self._ready.pop(job)
            self._ask(worker, job, "time", min(TIMING_DEADLINE, self.deadline))
            for message in until_answered(worker):
                if message.get("outcome", "ran") == "ran":
                    self.hear(job, message)
                else:
                    # A neighbour that overran its buffers may have spoilt the inputs that were kept.
                    self._failed(
                        worker,
                        job,
                        message,
                        may_retry=message["outcome"] == "fault" or "out of memory" in message["message"],
                    )
