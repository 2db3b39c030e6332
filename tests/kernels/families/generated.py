"""Cases from harness/generator.py. A longer hunt: TILEKERN_GENERATED=2000 pytest ... --cases generated"""

import os
from typing import Any

import numpy as np

from tests.kernels.harness.case import Case, cases
from tests.kernels.harness.generator import SCALARS, SOURCE_SIZE, Generator


@cases(seed=range(int(os.environ.get("TILEKERN_GENERATED", "100"))))
def program(case: Case, seed: int) -> None:
    generator, source = Generator(seed), case.random("i32", SOURCE_SIZE)
    scope: dict[str, Any] = {"np": np, "src": source, "out": {}, **SCALARS}
    exec(generator.numpy_source, scope)
    case.sources[f"generated{seed}"] = generator.triton_source
    case.launch(f"generated{seed}.kernel", case.input(source, "i32"), case.rows(scope["out"], "i32"), **SCALARS)
