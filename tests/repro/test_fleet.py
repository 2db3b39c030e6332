import json
import os
import secrets
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.commands.support import Json, Shell
from tests.repro.support import tilekern

TUNED = """
import torch, triton
import triton.language as tl

@triton.autotune([triton.Config({"BLOCK": block}) for block in (16, 64, 256, 512)], key=["n"])
@triton.jit
def total(x, out, n, BLOCK: tl.constexpr):
    sums = tl.zeros((BLOCK,), tl.int32)
    for start in range(0, n - BLOCK + 1, BLOCK):  # Wrong unless BLOCK divides n.
        sums += tl.load(x + start + tl.arange(0, BLOCK))
    tl.store(out, tl.sum(sums))

x = torch.randint(1, 9, (768,), dtype=torch.int32)
out = torch.zeros(1, dtype=torch.int32)
total[(1,)](x, out, 768)
assert torch.equal(out.long(), x.sum()[None])
"""

# Two nodes of one core each, until its input ends.
CLUSTER = """
import sys
from tilekern.repro.fleet import private_ray
with private_ray():
    from ray.cluster_utils import Cluster
    cluster = Cluster()
    for _ in range(2):
        cluster.add_node(num_cpus=1, include_dashboard=False, node_ip_address="127.0.0.1", object_store_memory=2**27)
    print(cluster.address, flush=True)
    sys.stdin.read()
    cluster.shutdown()
"""

# Stands before tkrun. It notes which worker and node have each job, and stalls the job if a file asks for that.
WRAPPER = """#!/bin/sh
if [ "$1" = - ]; then
    echo "$PPID $(awk '{{print $4}}' /proc/$PPID/stat)" >> {folder}/jobs
    mv {folder}/stall {folder}/stalled 2> /dev/null && echo $PPID > {folder}/victim && exec sleep 20
fi
exec {tkrun} "$@"
"""

SWEEP = ["fleet", "tuned.py", "--sweep", "--vary", "num_warps=1,4", "--device", "cpu", "--json"]


def results(report: Json) -> list[Json]:
    return [{key: value for key, value in job.items() if key not in ("ms", "best")} for job in report["jobs"]]


def test_a_sweep_in_one_process(shell: Shell) -> None:
    shell.write("tuned.py", TUNED)
    jobs = tilekern(shell, *SWEEP, "--no-ray").expect(1).json["jobs"]
    assert [job["outcome"] for job in jobs] == ["matches"] * 6 + ["differs"] * 2
    assert [job["outcome"] for job in jobs if job["best"]] == ["matches"]

    table = tilekern(shell, "fleet", "tuned.py", "--no-ray", "--device", "sim:sm_80").expect(0).stdout
    assert table.split() == ["input", "config", "sim:sm_80", "tuned.py", "-", "matches"]


def test_bad_usage(shell: Shell) -> None:
    shell.write("tuned.py", TUNED)
    tilekern(shell, "fleet", "missing.py").expect(2, "missing.py")
    tilekern(shell, "fleet", "tuned.py", "--vary", "BLOCK").expect(2, "NAME=A,B")
    tilekern(shell, "fleet", "tuned.py", "--vary", "BLOK=1", "--no-ray").expect(2, "did you mean 'BLOCK'")
    shell.write("ray.py", "raise ImportError")
    tilekern(shell, "fleet", "tuned.py").expect(3, "tilekern[fleet]")


@pytest.mark.slow
def test_a_local_ray_by_default(with_ray: Shell) -> None:
    with_ray.write("tuned.py", TUNED)
    assert "matches" in tilekern(with_ray, "fleet", "tuned.py").expect(0).stdout


@pytest.mark.slow
def test_two_nodes_lose_no_job_when_a_worker_is_killed(with_ray: Shell) -> None:
    shell, folder = with_ray, with_ray.folder
    shell.write("tuned.py", TUNED)
    alone = tilekern(shell, *SWEEP, "--no-ray").expect(1).json

    tkrun = Path(shell.environment["TILEKERN_BIN"], "tkrun")
    (folder / shell.write("bin/tkrun", WRAPPER.format(folder=folder, tkrun=tkrun))).chmod(0o755)
    shell.write("stall", "")
    shell.environment.update(TILEKERN_BIN=str(folder / "bin"), RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    shell.environment.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32), RAY_USAGE_STATS_ENABLED="0")
    with shell.start(sys.executable, "-c", CLUSTER) as cluster:
        assert cluster.stdout is not None
        address = cluster.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        with shell.start(sys.executable, "-m", "tilekern", *SWEEP, "--address", address) as fleet:
            try:
                while fleet.poll() is None and not ((folder / "victim").exists() and (folder / "victim").read_text()):
                    time.sleep(0.1)
                assert fleet.poll() is None, fleet.communicate()
                os.kill(int((folder / "victim").read_text()), signal.SIGKILL)
                output, errors = fleet.communicate(timeout=240)
            except (OSError, subprocess.TimeoutExpired):
                fleet.kill()
                raise
    assert results(json.loads(output)) == results(alone), errors
    started = [line.split() for line in (folder / "jobs").read_text().splitlines()]
    assert len(started) == len(alone["jobs"]) + 1 and len({node for _, node in started}) == 2
