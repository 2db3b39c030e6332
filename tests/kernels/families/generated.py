"""Seeded random kernels. For a longer hunt, set TILEKERN_GENERATED to the number of each kind."""

import os
import random
from typing import Any

import numpy as np

from tests.kernels.families.dots import KINDS, launch_loop
from tests.kernels.harness import index_generator, program_generator
from tests.kernels.harness.case import Case, cases

SEEDS = range(int(os.environ.get("TILEKERN_GENERATED", "60")))


@cases(seed=SEEDS)
def program(case: Case, seed: int) -> None:
    made, source = program_generator.ProgramGenerator(seed), case.random("i32", program_generator.SOURCE_SIZE)
    scope: dict[str, Any] = {"np": np, "src": source, "out": {}, **program_generator.SCALARS}
    exec(made.numpy_source, scope)
    case.sources[f"program{seed}"] = made.triton_source
    case.launch(
        f"program{seed}.kernel",
        case.input(source, "i32"),
        case.rows(scope["out"], "i32"),
        *program_generator.SCALARS.values(),
    )


@cases(seed=SEEDS)
def addresses(case: Case, seed: int) -> None:
    made, reach, dtype = index_generator.IndexGenerator(seed), index_generator.REACH, ("i8", "fp16", "fp32")[seed % 3]
    source = case.random(dtype, 2 * reach)
    out = case.output([np.where(mask, source[reach + offsets], 0) for offsets, mask in made.loads], dtype)
    case.sources[f"addresses{seed}"] = made.triton_source
    case.launch(
        f"addresses{seed}.kernel", case.input(source, dtype, start=reach), out, *index_generator.SCALARS.values()
    )


@cases(seed=SEEDS, warps=(2, 4, 8, 16))
def matmul(case: Case, seed: int) -> None:
    pick = random.Random(seed).choice
    kind = pick([kind for kind in KINDS if kind != "ieee"] + ["fp16"] * 3)
    block = pick([16, 32, 64, 128]), pick([16, 32, 64]), pick([32, 64] if kind == "int8" else [16, 32, 64])
    m, n, k = (pick([1, 1, 2]) * side + pick([0, 0, 16, 16, -3, 8]) for side in (block[0], block[1], 2 * block[2]))
    forms = pick("nt") + pick("nt")
    launch_loop(case, kind, (m, n, k), block, pick([1, 2, 3, 4, 5]), forms, offset=pick([0, 0, 0, 4]))
