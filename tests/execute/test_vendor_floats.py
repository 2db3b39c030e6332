"""The 8-bit floats that only one vendor has. tests/kernels covers the two that all targets share."""

from pathlib import Path

import numpy as np
import pytest

from tests.frontend.support import kernel, run, translate
from tests.kernels.harness import float8

ROUND_TRIP = """
    at = tl.arange(0, 2048)
    x = tl.load(source + at).to(tl.float32, bitcast=True)
    tl.store(out + at, x.to(tl.{0}).to(tl.uint8, bitcast=True))
    tl.store(out + 2048 + at, x.to(tl.{0}, "rtz").to(tl.uint8, bitcast=True))
    tl.store(out + 4096 + at, at.to(tl.uint8).to(tl.{0}, bitcast=True).to(tl.float16))
"""


@pytest.mark.parametrize(
    ("dtype", "device"),
    [("float8e4b8", "sim:gfx942"), ("float8e5b16", "sim:gfx942"), ("float8e4b15", "sim:sm_80"), ("float8e4b15", "cpu")],
)
def test_conversions(tmp_path: Path, dtype: str, device: str) -> None:
    x = float8.hard_to_round(dtype, np.float32)
    call = f"k[(1,)](torch.tensor({x.view(np.int32).tolist()}, dtype=torch.int32), torch.empty(3, 2048))"
    nearest, truncated, widened = run(tmp_path, kernel(ROUND_TRIP.format(dtype), "source, out"), call, device)
    np.testing.assert_array_equal(nearest, float8.encode(x, dtype))
    np.testing.assert_array_equal(truncated, float8.encode(x, dtype, toward_zero=True))
    np.testing.assert_array_equal(widened[:256], float8.values(dtype))


@pytest.mark.parametrize(("dtype", "target"), [("float8e4b8", "sm_90a"), ("float8e4b15", "gfx942")])
def test_the_other_vendor_refuses_them(tmp_path: Path, dtype: str, target: str) -> None:
    error = translate(tmp_path, kernel(f"tl.load(p).to(tl.{dtype})"), "--target", target).error
    assert error["message"] == f"{dtype} is not supported in this architecture"
