"""tkrun --profile: timestamps in the kernel. The simulator's clock counts its steps, so the shares are exact."""

import pytest

from tests.commands.support import ROOT, FakeGpu, Json, Shell

# It works in place, so a launch that was not undone would fail the check.
SCRIPT = """\
import torch
import triton
import triton.language as tl

@triton.jit
def mix(x, first, second):
    place = x + tl.program_id(0) * 1024 + tl.arange(0, 1024)
    value = tl.load(place)
    for _ in range(first):
        value = (value * 3 + 1) % 1001 * value % 7
    for _ in range(second):
        value = (value * 3 + 1) % 1001 * value % 7
    tl.store(place, value)

x = torch.arange(3072, dtype=torch.int32, device="cuda")
expected = x.clone()
mix[(3,)](x, FIRST, SECOND)
for _ in range(FIRST + SECOND):
    expected = (expected * 3 + 1) % 1001 * expected % 7
assert torch.equal(x, expected)
"""


def profile(shell: Shell, script: str, device: str, *options: str) -> list[Json]:
    response = shell.tkrun("-", "--profile", "--json", "--device", device, *options, stdin=script).expect(0).json
    assert response["verdict"]["outcome"] == "matches"
    roles: list[Json] = response["run"]["launches"][0]["profile"]["roles"]
    return roles


def shares(role: Json) -> dict[int, float]:
    return {line["line"]: line["share"] for line in role["lines"]}


@pytest.mark.parametrize("device", ["sim:sm_90a", "sim:gfx942"])
@pytest.mark.parametrize(("first", "second"), [(90, 30), (30, 90)])
def test_time_follows_the_trips_of_each_loop(shell: Shell, device: str, first: int, second: int) -> None:
    script = SCRIPT.replace("FIRST", str(first)).replace("SECOND", str(second))
    [role] = profile(shell, script, device, "--schedule", "warps=1 unroll=1")
    assert (role["name"], role["warps"]) == ("all", 1)
    assert shares(role)[10] == pytest.approx(first / 120, abs=0.02)
    assert shares(role)[12] == pytest.approx(second / 120, abs=0.02)


@pytest.mark.parametrize("count", [40, 140])
def test_more_lines_than_a_warp_has_lanes(shell: Shell, count: int) -> None:
    body = "".join(f"    tl.atomic_add(x + {i}, 1, sem='relaxed')\n" for i in range(count))
    script = SCRIPT[: SCRIPT.index("def mix")] + f"def many(x):\n{body}x = torch.zeros({count})\nmany[(2,)](x)\n"
    [role] = profile(shell, script + "assert torch.all(x == 2)\n", "sim:sm_80", "--schedule", "warps=1 merge=1")
    assert set(range(7, 7 + min(count, 127))) <= set(shares(role)) and len(shares(role)) <= 128


def test_producer_warps_load_and_consumers_multiply(shell: Shell) -> None:
    script = (ROOT / "examples/matmul.py").read_text()
    consumer, producer = profile(shell, script, "sim:sm_90a", "--config", "2", "--schedule", "warps=8 producer=1")
    assert [(role["name"], role["warps"]) for role in (consumer, producer)] == [("consumer", 8), ("producer", 4)]

    def spent(role: Json, call: str) -> float:
        return sum(line["share"] for line in role["lines"] if call in line["source"])

    assert spent(consumer, "tl.dot") > 0 == spent(producer, "tl.dot")
    assert spent(producer, "tl.load") > 0 == spent(producer, "tl.store")


def test_a_third_role_has_its_own_lines(shell: Shell) -> None:
    script = (ROOT / "examples/matmul.py").read_text()
    roles = profile(shell, script, "sim:sm_100a", "--config", "2", "--schedule", "warps=8 producer=1 split=1")
    assert [(role["name"], role["warps"]) for role in roles] == [("consumer", 8), ("producer", 4), ("mma", 1)]
    assert [any("tl.store" in line["source"] for line in role["lines"]) for role in roles] == [True, False, False]
    assert any("tl.dot" in line["source"] for line in roles[2]["lines"])


def test_ptxas_takes_the_stamped_kernel_and_a_plain_run_has_none(shell: Shell, gpu: FakeGpu) -> None:
    outcome = shell.tkrun("script.py", "--profile").expect(0)
    assert "with timestamps, 8 ms" in outcome.stdout and "(ptxas" in outcome.stdout
    assert "timestamps" not in shell.tkrun("script.py", "--bench").stdout


def test_the_interpreter_has_no_warps(shell: Shell) -> None:
    shell.tkrun("script.py", "--profile", "--device", "cpu").expect(2, "no warps to profile", "--emit report")
