"""The first-use self-test and `tkrun selftest`.

The test double of the driver runs no code. So a relay stands in for tkrun, and sends each trial to the simulator,
unless the trial has the feature that is to be broken.
"""

import re
import sys
from pathlib import Path

import pytest

from tests.commands.support import BIN, ROOT, FakeGpu, Shell, increment_repro
from tests.commands.test_hip import FakeHip, fake_rocm, hip  # noqa: F401
from tests.commands.test_package_on_gpus import run

VALUES = increment_repro([5, 6, 7])
KERNELS = ROOT / "runtime-native/selftest/kernels"
RELAY = f"""#!{sys.executable}
import json, os, subprocess, sys, time
real = subprocess.Popen(["{BIN / "tkrun"}", *sys.argv[1:]], stdin=subprocess.PIPE, text=True)
for line in sys.stdin:
    request = json.loads(line)
    with open("trials.log", "a") as log:
        print(os.path.basename(request["script"]), request["without"], file=log)
    feature, _, how = os.environ.get("BROKEN", "").partition(" ")
    if not feature or feature in request["without"].split(","):
        request["device"] = "sim:" + request["target"]
    elif how:
        print("opened", flush=True)
        real.kill()
        time.sleep(99) if how == "hangs" else os.abort()
    print(json.dumps(request), file=real.stdin, flush=True)
"""
# Its producer makes 384 threads of 256.
PRODUCT = (
    ROOT / "examples/matmul.py",
    "--config=2",
    "--schedule=warps=8 split=1",
    "--call",
    "matmul(*[torch.zeros(256, 256).half()] * 2)",
)


@pytest.fixture
def trials(shell: Shell) -> Path:
    """The log of a line for each trial: its script, and the features that it does without."""
    relay = shell.folder / shell.write("relay", RELAY)
    relay.chmod(0o755)
    del shell.environment["TILEKERN_SELFTEST"]
    shell.environment.update(TILEKERN_TKRUN=str(relay), TILEKERN_PTXAS="none")
    (shell.folder / "trials.log").touch()
    return shell.folder / "trials.log"


@pytest.fixture
def blackwell(gpu: FakeGpu) -> FakeGpu:
    gpu.set(capability=120)
    return gpu


def last_product(gpu: FakeGpu) -> tuple[int, bool]:
    """Its threads, and whether it had tensor maps."""
    *earlier, last = gpu.log("load", "launch", "map")
    return int(last.split()[5]), earlier[-1].startswith("map")


def test_each_unproven_feature_is_tried_alone_and_once(shell: Shell, blackwell: FakeGpu, trials: Path) -> None:
    for _ in range(2):
        assert shell.tkrun(*PRODUCT).expect(0).stderr.count("self-test") == 0
    tried = ["scaled.py producer,tma,cluster", "pipelines.py tma,cluster", "pipelines.py cluster"]
    assert trials.read_text().splitlines() == [
        *(f"{each},gluon" for each in tried),
        "clusters.py gluon",
        "gluon_forms.py ",
    ]
    assert last_product(blackwell) == (384, True)


def test_another_driver_is_tested_again(shell: Shell, blackwell: FakeGpu, trials: Path) -> None:
    shell.environment["TILEKERN_DISABLE"] = "producer,cluster"
    for version in (13000, 13010, 13000):
        blackwell.set(version=version)
        shell.replay(VALUES).expect(0)
    assert len(trials.read_text().splitlines()) == 2


@pytest.mark.parametrize("capability", [80, 90])
def test_code_that_has_run_needs_no_test(shell: Shell, gpu: FakeGpu, trials: Path, capability: int) -> None:
    gpu.set(capability=capability)
    shell.replay(VALUES).expect(0)
    assert trials.read_text() == ""


@pytest.mark.parametrize(
    ("broken", "words", "launch"),
    [
        ("tma", ("TMA copies failed", "cp.async", "disagrees"), (384, False)),
        ("tma hangs", ("TMA copies failed", "did not end within 10 s"), (384, False)),
        ("producer crashes", ("producer warps failed", "signal 6"), (256, False)),
    ],
)
def test_a_feature_that_fails_is_withheld(
    shell: Shell, blackwell: FakeGpu, trials: Path, broken: str, words: tuple[str, ...], launch: tuple[int, bool]
) -> None:
    shell.environment.update(BROKEN=broken, TILEKERN_DISABLE="scaled")
    if broken.endswith("hangs"):
        shell.environment["TILEKERN_SELFTEST_SECONDS"] = "10"
    first = shell.tkrun(*PRODUCT).expect(0, *words, "tkrun selftest")
    assert last_product(blackwell) == launch
    tried = trials.read_text()
    shell.tkrun(*PRODUCT).expect(0, *words)
    assert (last_product(blackwell), trials.read_text()) == (launch, tried)
    link = re.findall(r"http\S+", first.stderr)[0]
    assert "matches" in shell.tkrun(link, "--device", "cpu").expect(0).verdict


@pytest.mark.parametrize(("broken", "threads"), [("", 512), ("mma_warp crashes", 384)])
def test_the_epilogues_warps_multiply_if_an_mma_warp_fails(
    shell: Shell, gpu: FakeGpu, trials: Path, broken: str, threads: int
) -> None:
    gpu.set(capability=100)
    shell.environment.update(BROKEN=broken, TILEKERN_DISABLE="scaled")
    assert ("MMA warps failed" in shell.tkrun(*PRODUCT).expect(0).stderr) == bool(broken)
    assert last_product(gpu) == (threads, True)
    assert "mma_warp.py" in trials.read_text()


def test_gluons_own_forms_are_refused_if_they_fail(shell: Shell, gpu: FakeGpu, trials: Path) -> None:
    gpu.set(capability=100)
    shell.environment.update(BROKEN="gluon crashes")
    shell.tkrun(*PRODUCT).expect(0, "only Gluon uses failed")
    refused = shell.tkrun(KERNELS / "gluon_forms.py", "--call", "swap()")
    refused.expect(1, "allocate_tensor_memory() is not supported", "has withheld gluon")


def test_a_kernel_compiled_for_the_chips_name_is_compiled_again(shell: Shell, blackwell: FakeGpu, trials: Path) -> None:
    """As PyTorch's Inductor compiles its kernels, before any device is open."""
    shell.environment.update(BROKEN="producer crashes", TILEKERN_DISABLE="scaled")
    program = """
@triton.jit
def product(p, steps):
    square = tl.arange(0, 128)[:, None] * 128 + tl.arange(0, 128)
    total = tl.zeros((128, 128), tl.float32)
    for step in tl.range(steps, warp_specialize=True):
        a = tl.load(p + step * 4096 + tl.arange(0, 128)[:, None] * 32 + tl.arange(0, 32))
        total = tl.dot(a, a.T, total)
    tl.device_print("", tl.sum(total))
source = triton.compiler.ASTSource(product, {"p": "*fp16", "steps": "i32"}, attrs={(0,): [["tt.divisibility", 16]]})
kernel = triton.compile(source, triton.backends.compiler.GPUTarget("cuda", 120, 32), {"num_warps": 8})
print(kernel.metadata.num_warps)
kernel[(1, 1, 1)](4096, 9)
print(kernel.metadata.num_warps)
"""
    assert run(shell, program).expect(0, "producer warps failed").stdout.split() == ["12", "8"]
    assert last_product(blackwell) == (256, False)


def test_what_cannot_be_tested_is_withheld_but_not_remembered(shell: Shell, blackwell: FakeGpu, trials: Path) -> None:
    relay, shell.environment["TILEKERN_TKRUN"] = shell.environment["TILEKERN_TKRUN"], "missing"
    shell.environment["TILEKERN_DISABLE"] = "scaled"
    shell.tkrun(*PRODUCT).expect(0, "self-test could not run", "tkrun was not found")
    assert last_product(blackwell) == (256, False)
    shell.environment["TILEKERN_TKRUN"] = relay
    shell.tkrun(*PRODUCT).expect(0)
    assert last_product(blackwell) == (384, True)


def test_a_gpu_that_fails_the_older_path_too_is_refused(shell: Shell, blackwell: FakeGpu) -> None:
    del shell.environment["TILEKERN_SELFTEST"]
    shell.environment["TILEKERN_PTXAS"] = "none"
    shell.replay(VALUES).expect(3, "fails its self-test", "no older path", "TILEKERN_SELFTEST=off")
    assert not any("increment" in line for line in blackwell.log("launch"))
    shell.environment["TILEKERN_SELFTEST"] = "off"
    shell.replay(VALUES).expect(0)


def test_nothing_of_amds_is_taken_on_trust(shell: Shell, hip: FakeHip, trials: Path) -> None:  # noqa: F811
    shell.replay(VALUES).expect(0)
    assert trials.read_text().splitlines() == ["core.py matrix,float8", "products.py float8", "float8.py "]


def test_the_report_names_what_failed_and_later_runs_heed_it(shell: Shell, gpu: FakeGpu, trials: Path) -> None:
    shell.environment.update(BROKEN="tma", TILEKERN_DISABLE="float8")
    report = shell.tkrun("selftest", "--quick").expect(1).stdout
    assert "- device: Fake GPU 0\n- target: sm_90a\n- tools: CUDA 13.0, no ptxas\n" in report
    assert re.search(r"\| `tma`: TMA copies \| \*\*failed\*\*: .* disagrees .*\(\[repro\]\(http", report)
    assert report.endswith("5 passed, 1 failed, 0 not run\n")
    shell.tkrun(*PRODUCT).expect(0, "TMA copies failed")
    assert last_product(gpu) == (384, False)


@pytest.mark.parametrize(
    ("target", "features"),
    [
        ("sm_60", "core"),
        ("sm_90a", "core matrix wgmma float8 producer tma cluster"),
        ("sm_100a", "core matrix tcgen05 float8 scaled producer tma mma_warp cluster gluon"),
        ("sm_120a", "core matrix float8 scaled producer tma cluster gluon"),
        ("gfx942", "core matrix float8"),
        ("gfx950", "core matrix wide float8 scaled lds"),
        ("gfx1100", "core matrix"),
    ],
)
def test_the_simulators_pass(shell: Shell, target: str, features: str) -> None:
    report = shell.tkrun("selftest", "--quick", "--device", f"sim:{target}").expect(0).stdout
    assert re.findall(r"\| `(\w+)`.* \| passed \|", report) == features.split()


def test_the_whole_programs_pass(shell: Shell) -> None:
    report = shell.tkrun("selftest", "--device", "cpu").expect(0).stdout
    assert "| examples/attention.py | passed |" in report and report.endswith(" 0 failed, 0 not run\n")


@pytest.mark.parametrize(
    ("script", "target", "launches", "instructions"),
    [
        ("products", "sm_90a", 1, [r"wgmma\.mma_async", r"mma\.sync"]),
        ("products", "gfx950", 1, [r"32x32x16\.f16", r"16x16x32\.f16", "16x16x16f16"]),
        ("float8", "gfx942", 4, [rf"{shape}\.{kind}" for shape in ("32x32x16", "16x16x32") for kind in ("fp8", "bf8")]),
        ("float8", "gfx950", 1, [r"32x32x64\.f8f6f4", r"16x16x128\.f8f6f4", r"32x32x16\.fp8", r"16x16x32\.fp8"]),
        ("float8", "sm_100a", 1, [r"tcgen05\.mma\S*kind::f8f6f4"]),
        ("scaled", "gfx950", 4, [rf"{shape}\.f8f6f4\.v{words}i32" for shape in ("x64", "x128") for words in (4, 8)]),
        ("lds", "gfx950", 3, [r"load\.lds\(.*i32 4,", r"load\.lds\(.*i32 16,", r"read\.tr16", r"read\.tr8"]),
        ("scaled", "sm_120a", 5, [rf"mma\.sync\S*scale_vec::{count}X" for count in (1, 2, 4)]),
        ("scaled", "sm_100a", 5, [rf"tcgen05\.mma\S*scale_vec::{count}X" for count in (1, 2, 4)]),
        (
            "gluon_forms",
            "sm_100a",
            16,
            ["gather4", "scatter4", "kind::i8", r"tcgen05\.cp", "16x64b", "16x128b", "16x256b", "16x32bx2"],
        ),
        (
            "gluon_forms",
            "sm_100a",
            15,
            [r"mma\.cta_group::2", r"multicast\S*group::2", r"commit\S*group::1\S*multicast"],
        ),
        ("tensor_memory", "sm_100a", 4, [r"tcgen05\.mma\S*kind::f16", r"tcgen05\.mma\S*kind::tf32"]),
        ("pipelines", "sm_120a", 2, ["setmaxnreg", r"tensor\.3d\.shared::cta\.global", r"tensor\.3d\.global"]),
    ],
)
def test_a_script_has_the_instructions_that_it_vouches_for(
    shell: Shell, script: str, target: str, launches: int, instructions: list[str]
) -> None:
    options = KERNELS / f"{script}.py", "--target", target, "--emit", "llvm" if "gfx" in target else "ptx"
    code = "".join(shell.tkc(*options, "--exact-launch", "--launch", str(i)).expect(0).stdout for i in range(launches))
    assert [pattern for pattern in instructions if not re.search(pattern, code)] == []


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ({"TILEKERN_SELFTEST": "no"}, "takes off or all"),
        ({"TILEKERN_DISABLE": "tma,core"}, "'core' is no feature that a target can do without"),
        ({"TILEKERN_SELFTEST": "all", "TILEKERN_SELFTEST_SECONDS": "soon"}, "takes a positive integer"),
    ],
)
def test_a_bad_setting(shell: Shell, gpu: FakeGpu, setting: dict[str, str], words: str) -> None:
    shell.environment.update(setting)
    shell.replay(VALUES).expect(2, words)
