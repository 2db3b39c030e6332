"""The options of the kernel suite; see docs/kernel-suite.md."""

import importlib
import shlex
from pathlib import Path

import pytest

from tests.kernels.harness.case import DEFINITIONS
from tests.kernels.harness.plan import Plan
from tests.kernels.harness.runner import PROGRAMS, Device, Runner


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("kernel suite").addoption
    add("--device", default="", help="tkrun's devices, with commas (default: cpu, sim:sm_90a and older simulators)")
    add("--target", default="", help="targets for each --device, with commas (default: the device's own)")
    add("--all", action="store_true", help="run each case on every device with every number of warps")
    add("--warps", default="", help="run each case with each of these numbers of warps that suits it, with commas")
    add("--cases", default="", metavar="REGEX", help="only the cases whose names match")
    add("--batches", type=int, default=0, metavar="N", help="use N processes for each device, not one for each case")
    add("--no-bisect", action="store_true", help="when a batch's process fails, do not rerun halves to find the case")
    add("--tkrun", default=str(PROGRAMS / "tkrun"), help="the program under test")
    add("--prefix", default="", metavar="COMMAND", help="run tkrun under this, such as compute-sanitizer")


def _plan(config: pytest.Config) -> Plan:
    def listed(option: str) -> list[str]:
        return [item for item in config.getoption(option).split(",") if item]

    if listed("target") and not listed("device"):
        raise pytest.UsageError("--target needs --device")
    return Plan(
        devices=tuple(Device(name, target or None) for name in listed("device") for target in listed("target") or [""]),
        everything=config.getoption("all"),
        warps=tuple(map(int, listed("warps"))),
        pattern=config.getoption("cases"),
        batch_count=config.getoption("batches"),
    )


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    plan = _plan(metafunc.config)
    for family in sorted(Path(__file__).parent.glob("families/*.py")):
        importlib.import_module(f"tests.kernels.families.{family.stem}")
    if "definition" in metafunc.fixturenames:
        metafunc.parametrize("definition", plan.chosen(DEFINITIONS), ids=lambda definition: definition.name)
    if "sampled_definition" in metafunc.fixturenames:
        sample = [definition for definition in plan.chosen(DEFINITIONS) if definition.seed % 16 == 0]
        metafunc.parametrize("sampled_definition", sample, ids=lambda definition: definition.name)
    if "batch" in metafunc.fixturenames:
        metafunc.parametrize("batch", plan.batches(DEFINITIONS), ids=lambda batch: batch.name)
    if "device" in metafunc.fixturenames:
        metafunc.parametrize("device", plan.devices_for(seed=0), ids=str)


@pytest.fixture(scope="session")
def runner(pytestconfig: pytest.Config) -> Runner:
    option = pytestconfig.getoption
    return Runner(Path(option("tkrun")), tuple(shlex.split(option("prefix"))), bisect=not option("no_bisect"))


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter, config: pytest.Config) -> None:
    if config.getoption("batches"):
        reports = [report for outcome in ("passed", "failed") for report in terminalreporter.stats.get(outcome, [])]
        counts = [dict(report.user_properties) for report in reports]
        cases, failures = (sum(count.get(key, 0) for count in counts) for key in ("cases", "failures"))
        terminalreporter.write_line(f"the batches held {cases} cases and had {failures} failures")
