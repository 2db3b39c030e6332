"""Runs the cases of families/."""

import re

import pytest

from tests.kernels.harness.plan import Batch
from tests.kernels.harness.runner import PTX_REFUSAL, Runner


def test_kernels(batch: Batch, runner: Runner, request: pytest.FixtureRequest) -> None:
    cases, failures = [], []
    for definition, warps in batch.members:
        case = definition.build(warps)
        if not (definition.uses_ptx and batch.device.is_amd):
            cases.append(case)
        elif not re.search(PTX_REFUSAL, "".join(runner.failures(batch.device, [case]))):
            failures.append(f"{case.name} on {batch.device}: its inline PTX was not refused at its line")
    failures += runner.failures(batch.device, cases) if cases else []
    request.node.user_properties += [("cases", len(batch.members)), ("failures", len(failures))]
    if failures:
        pytest.fail("\n\n".join(failures), pytrace=False)
