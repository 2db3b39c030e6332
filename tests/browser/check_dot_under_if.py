"""Checks the buffers that `tkrun --save DIR` wrote for the seed dot_under_if.py: check_dot_under_if.py DIR"""

import sys
from pathlib import Path

import numpy as np

if __name__ == "__main__":
    inputs, kernels, output = (np.load(Path(sys.argv[1], f"{name}_ptr.npy")) for name in ("input", "kernel", "output"))
    assert (inputs.shape, kernels.shape, output.shape) == ((32, 16), (3, 16, 16), (32, 16))
    assert inputs.std() > 0.5 and kernels.std() > 0.5, "zeros would satisfy the formula too"
    wide = inputs.astype(np.float64)
    np.testing.assert_allclose(output, wide @ kernels[1] + wide @ kernels[2], rtol=1e-3, atol=1e-3)
    print("the buffers satisfy the formula")
