"""Runs the cases of families/."""

import pytest

from tests.kernels.harness.plan import Batch
from tests.kernels.harness.runner import Runner


def test_kernels(batch: Batch, runner: Runner, request: pytest.FixtureRequest) -> None:
    cases = [definition.build(warps) for definition, warps in batch.members]
    failures = runner.failures(batch.device, cases)
    request.node.user_properties += [("cases", len(cases)), ("failures", len(failures))]
    if failures:
        pytest.fail("\n\n".join(failures), pytrace=False)
