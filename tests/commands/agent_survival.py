"""Checks an agent on a real device: it survives bad runs, and keeps many clients' results apart.

    python3 -m tests.commands.agent_survival --device cuda

Needs only Python's standard library. It prints each result as it comes, and exits with 1 if any is wrong.
"""

import argparse
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from tests.commands.agent import Agent, serve
from tests.commands.support import Json, hang_repro, increment_repro, launch, literal, repro

LIMIT_MIB = 1024
WILD_STORE = """\
import triton
import triton.language as tl

@triton.jit
def wild(out, far):
    tl.store(out + far, 1)
"""


def run(agent: Agent, device: str, document: Json, **members: int) -> Json:
    return agent.run({"op": "run", "input": {"text": json.dumps(document)}, "device": device, **members}).json


def gives_own_result(agent: Agent, device: str, number: int) -> bool:
    response = run(agent, device, increment_repro([number, -number]))
    return "run" in response and response["run"]["tensors"][0]["first"] == [str(number + 1), str(1 - number)]


def survives(agent: Agent, device: str) -> bool:
    fault = repro({"out": literal("i32", [0])}, [launch("wild", out={"buffer": "out"}, far=1 << 42)], WILD_STORE)
    greedy = hang_repro() | {"buffers": [{"name": "flag", "bytes": 32 << 30, "data": literal("i32", [1])}]}
    cases: list[tuple[str, Json, dict[str, int], str, str]] = [
        ("a fault", fault, {}, "fault", ""),
        ("no end", hang_repro(), {"deadline_seconds": 2}, "limit", "deadline of 2 seconds"),
        ("32 GiB", greedy, {}, "limit", "out of memory"),
    ]
    sound = True
    for number, (name, document, members, kind, words) in enumerate(cases):
        start = time.monotonic()
        error = run(agent, device, document, **members).get("error", {"kind": "", "message": "no error"})
        seconds = time.monotonic() - start
        recovered = gives_own_result(agent, device, number)
        print(f"{name}, after {seconds:.1f} s: {error['message']}; the next run is right: {recovered}", flush=True)
        sound &= recovered and error["kind"] == kind and words in error["message"]
    return sound


def keeps_clients_apart(agent: Agent, device: str, requests: int) -> bool:
    start = time.monotonic()
    right = 0
    with ThreadPoolExecutor(8) as clients:
        results = clients.map(lambda number: gives_own_result(agent, device, number), range(requests))
        for done, result in enumerate(results, 1):
            right += result
            if done % 25 == 0 or done == requests:
                print(f"8 clients: {right} of {done} right, after {time.monotonic() - start:.1f} s", flush=True)
    return right == requests


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--requests", type=int, default=200)
    options = parser.parse_args()
    with serve("--port", "0", "--gpu-memory-limit", str(LIMIT_MIB)) as agent:
        results = [survives(agent, options.device), keeps_clients_apart(agent, options.device, options.requests)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
