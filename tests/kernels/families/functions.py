"""Cases for inputs/functions.py."""

import math
from collections.abc import Callable

import numpy as np

from tests.kernels.harness.case import Case, cases
from tests.kernels.harness.dtypes import EPSILON, Array, convert

N = 128
erf = np.vectorize(math.erf)

# Each function's reference, and the range of its argument.
UNARY: dict[str, tuple[Callable[[Array], Array], float, float]] = {
    "acos": (np.arccos, -1, 1),
    "asinh": (np.arcsinh, -50, 50),
    "atan": (np.arctan, -20, 20),
    "cbrt": (np.cbrt, -99, 99),
    "cosh": (np.cosh, -9, 9),
    "erf": (erf, -3, 3),
    "erfc": (np.vectorize(math.erfc), -3, 5),
    "exp": (np.exp, -30, 30),
    "exp2": (np.exp2, -30, 30),
    "expm1": (np.expm1, -0.01, 0.01),
    "lgamma": (np.vectorize(math.lgamma), 3, 40),
    "log10": (np.log10, 2, 1e6),
    "log1p": (np.log1p, -0.5, 0.5),
    "rint": (np.rint, -9, 9),
    "rsqrt": (lambda x: 1 / np.sqrt(x), 0.01, 99),
    "sin": (np.sin, -1e7, 1e7),  # Large arguments take a slow path, through a table.
    "tan": (np.tan, -1.5, 1.5),
    "tanh": (np.tanh, -4, 4),
    "trunc": (np.trunc, -9, 9),
}
BINARY: dict[str, Callable[[Array, Array], Array]] = {
    "atan2": np.arctan2,
    "copysign": np.copysign,
    "div_rn": np.divide,
    "fmod": np.fmod,
    "hypot": np.hypot,
    "pow": np.power,
}


def uniform(case: Case, dtype: str, low: float, high: float) -> Array:
    """Values of `dtype`, held in float64 so that the reference is precise."""
    return convert(case.rng.uniform(low, high, N), dtype).astype(np.float64)


@cases(dtype=("fp32", "fp64"))
def builtin_math(case: Case, dtype: str) -> None:
    x, positive = uniform(case, dtype, -3, 3), uniform(case, dtype, 0.05, 20)
    expected = {
        "exp": [np.exp(x), np.exp(-x)],
        "exp2": [np.exp2(x), np.exp2(-x)],
        "log": [np.log(positive), np.log(positive * 2)],
        "log2": [np.log2(positive), np.log2(positive * 2)],
        "sqrt and rsqrt": [positive**0.5, positive**-0.5, (positive * 4) ** -0.5],
        "sin and cos": [np.sin(x), np.cos(x)],
        "erf and sigmoid": [erf(x), 1 / (1 + np.exp(-x))],
        "floor and ceil": [np.floor(x), np.ceil(x)],
        "fdiv and clamp": [x / positive, np.clip(x, -1, positive)],
    }
    out = case.rows(expected, dtype, rtol=16 * EPSILON[dtype], atol=8 * EPSILON[dtype])
    case.launch("functions.builtin_math", case.input(x, dtype), case.input(positive, dtype), out, N)


@cases(dtype=("fp32", "fp64"))
def math_at_extremes(case: Case, dtype: str) -> None:
    x = np.array([-np.inf, -1000, -1, 0, 1, 1000, np.inf, np.nan])
    expected = {"exp": np.exp(x), "log": np.log(x), "sqrt": np.sqrt(x), "sigmoid": 1 / (1 + np.exp(-x))}
    out = case.rows({**expected, "tanh": np.tanh(x)}, dtype, rtol=8 * EPSILON[dtype])
    case.launch("functions.math_at_extremes", case.input(x, dtype), out, 8)


@cases(name=UNARY, dtype=("fp32", "fp64"))
def libdevice_unary(case: Case, name: str, dtype: str) -> None:
    reference, low, high = UNARY[name]
    x = uniform(case, dtype, low, high)
    out = case.output(reference(x), dtype, rtol=16 * EPSILON[dtype])
    case.launch("functions.library_unary", case.input(x, dtype), out, name, N)


@cases(name=BINARY, dtype=("fp32", "fp64"))
def libdevice_binary(case: Case, name: str, dtype: str) -> None:
    x, y = uniform(case, dtype, 0.1, 30), uniform(case, dtype, -4, 4)
    out = case.output(BINARY[name](x, y), dtype, rtol=16 * EPSILON[dtype])
    case.launch("functions.library_binary", case.input(x, dtype), case.input(y, dtype), out, name, N)


@cases()
def libdevice_with_integers(case: Case) -> None:
    x, exponent, word = case.random("fp32", N), case.integers(-9, 9, N), case.random("i32", N)
    inputs = case.input(x, "fp32"), case.input(exponent, "i32")
    case.launch("functions.library_binary", *inputs, case.output(np.ldexp(x, exponent), "fp32"), "scalbn", N)
    ones = case.output([int(value).bit_count() for value in word.view(np.uint32)], "i32")
    case.launch("functions.library_unary", case.input(word, "i32"), ones, "popc", N)
    special = np.array([0, np.nan, np.inf, -np.inf])
    for name, reference in (("isnan", np.isnan), ("isinf", np.isinf), ("finitef", np.isfinite)):
        case.launch(
            "functions.library_unary", case.input(special, "fp32"), case.output(reference(special), "i1"), name, 4
        )


@cases()
def gelu(case: Case) -> None:
    x = case.random("fp16", 1024).astype(np.float64)
    expected = 0.5 * x * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x**3)))
    case.launch("functions.gelu", case.input(x, "fp16"), case.output(expected, "fp32", rtol=1e-5, atol=1e-6), 1024)


def philox_4x32(seed: int, counters: Array, rounds: int = 10) -> Array:
    """From Salmon et al., "Parallel Random Numbers: As Easy as 1, 2, 3". `counters` has four rows."""
    words, low = counters.astype(np.uint64), 2**32 - 1
    for step in range(rounds):
        first, second = words[0] * np.uint64(0xD2511F53), words[2] * np.uint64(0xCD9E8D57)
        keys = (seed + step * 0x9E3779B9) & low, ((seed >> 32) + step * 0xBB67AE85) & low
        words = np.stack(
            [second >> 32 ^ words[1] ^ keys[0], second & low, first >> 32 ^ words[3] ^ keys[1], first & low]
        )
    return words.astype(np.uint32)


@cases(seed=(0, 0x299F31D0A4093822), rounds=(7, 10))
def philox(case: Case, seed: int, rounds: int) -> None:
    counters = case.random("u32", (4, N))
    out = case.output(philox_4x32(seed, counters, rounds), "u32")
    case.launch("functions.philox", case.input(counters, "u32"), out, seed, N, rounds)


@cases(seed=(1, 2**40 + 7))
def random_numbers(case: Case, seed: int) -> None:
    words = philox_4x32(seed, np.pad(1000 + np.arange(N)[None], ((0, 3), (0, 0))))
    # The sign bit is folded away, and the scale keeps the largest value below 1.
    signed = words.view(np.int32)
    unit = np.where(signed < 0, ~signed, signed).astype(np.float32) * np.float32(4.6566127342e-10)
    normal = np.sqrt(-2 * np.log(unit[0], dtype=np.float64)) * np.cos(2 * np.pi * unit[1].astype(np.float64))
    uniforms = case.rows({"rand": unit[0], "uint_to_uniform_float": unit[0], "rand4x": unit}, "fp32")
    outputs = case.output(words[0], "u32"), uniforms, case.output(normal, "fp32", atol=1e-4)
    case.launch("functions.random_numbers", *outputs, seed, N)


@cases(n=(8, 1024), uses_ptx=True)
def assembly_integers(case: Case, n: int) -> None:
    x, y = case.random("u32", n).astype(np.uint64), case.random("u32", n).astype(np.uint64)
    expected = {
        "rotated": (x << 32 | x) << y % 32 >> 32,
        "low": x * y,
        "high": x * y >> 32,
        "smaller": np.minimum(x, y),
    }
    case.launch(
        "functions.assembly_integers", case.input(x, "u32"), case.input(y, "u32"), case.rows(expected, "u32"), n
    )


@cases(uses_ptx=True)
def assembly_floats(case: Case) -> None:
    x = case.integers(-40, 40, N) / 4
    out = case.rows({"ex2": np.exp2(x), "round": np.rint(x)}, "fp32", rtol=4 * EPSILON["fp32"])
    case.launch("functions.assembly_floats", case.input(x, "fp32"), out, N)


@cases(n=(64, 2048), uses_ptx=True)
def assembly_packed(case: Case, n: int) -> None:
    x, half = case.random("u8", n), case.random("fp16", n)
    outputs = case.output(x & 15, "u8"), case.output(half + half, "fp16")
    case.launch("functions.assembly_packed", case.input(x, "u8"), case.input(half, "fp16"), *outputs, n)
