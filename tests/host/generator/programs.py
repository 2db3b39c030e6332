"""Draws a host program while CPython runs it, and ends it with checks that hold for what CPython got."""

import random
import string
import warnings
from dataclasses import dataclass
from pathlib import Path

import torch

from tests.host.generator import forms, library

PRELUDE = (Path(__file__).parent / "prelude.py").read_text()
COMPILED_PRELUDE = compile(PRELUDE, "prelude.py", "exec")

KERNELS = """
import triton
import triton.language as tl


@triton.jit
def move(source, out, count, ADD: tl.constexpr):
    for index in range(count):
        tl.store(out + index, tl.load(source + index) + ADD)


def moved(tensor, add):
    out = torch.empty(tensor.shape, dtype=torch.float64)
    move[(1,)](tensor.detach().double().contiguous(), out, tensor.numel(), add)
    return out
"""
PLAIN = """
def moved(tensor, add):
    return tensor.detach().double().contiguous() + add
"""
COMMON = """
def bump(tensor):
    tensor.copy_(moved(tensor, 1))


def expect(tensor, layout, values, tolerance):
    strides = [stride for length, stride in zip(tensor.shape, tensor.stride()) if length > 1 and tensor.numel() > 0]
    expect_number(int(f"{tensor.dtype} {list(tensor.shape)} {strides}" == layout), 1)
    wanted = torch.tensor(values, dtype=torch.float64)
    actual = moved(tensor, 0).flatten()
    torch.testing.assert_close(actual, wanted, rtol=tolerance, atol=tolerance, equal_nan=True)


def expect_number(number, value):
    torch.testing.assert_close(moved(torch.tensor(number), 0), torch.tensor(value).double(), rtol=0, atol=0)


inf, nan = float("inf"), float("nan")
good = moved(wanted(True), 0)
"""

DTYPES = ["bool", "uint8", "int8", "int32", "int64", "float16", "bfloat16", "float32", "float32", "float32", "float64"]
TOLERANCES = {torch.float16: 4e-3, torch.bfloat16: 3e-2, torch.float32: 1e-5, torch.float64: 1e-6}
NAMES = ["a", "b", "c"]


def split(text):
    return [part.strip() for line in text.strip().splitlines() for part in line.split(";")]


WORDS = {
    "tensor": split(forms.TENSORS),
    "result": split(forms.RESULTS),
    "change": split(forms.CHANGES),
    "int": split(forms.INTEGERS),
    "iterator": split(forms.ITERATORS),
    "block": forms.BLOCKS,
    "check": forms.CHECKS,
    "t": NAMES,
    "small": ["-2", "-1", "0", "1", "2"],
    "count": ["1", "2", "2", "3"],
    "axis": ["0", "0", "1", "1", "2", "-1", "-1", "-2"],
    "flag": ["True", "False"],
    "number": ["{small}", "{count}", "0.5", "-1.5", "{flag}", "{small}", "0.5", "300"],
    "operand": ["{t}", "{same}", "{number}", "{t}.sum()", "{t}.max().item()"],
    "index": [":", ":", "{small}", "{small}:", ":{small}", "::2", "1::2", "None", "[1, 0]", "torch.tensor([[0], [1]])"],
    "permutation": ["1, 0", "2, 0, 1", "0, 2, 1", "1, 0, 2", "2, 1, 0", "0, 3, 1, 2", "3, 1, 2, 0"],
    "dtype": [f"torch.{name}" for name in DTYPES],
    "floats": ["torch.float16", "torch.float64"],
    "halves": ["torch.float16", "torch.bfloat16"],
    "float8": ["torch.float8_e4m3fn", "torch.float8_e5m2", "torch.float8_e4m3fnuz", "torch.float8_e5m2fnuz"],
    "format": ["torch.contiguous_format", "torch.preserve_format", "torch.channels_last"],
    "operator": ["+", "+", "-", "*", "*", "&", "|"],
    "comparison": ["<", ">=", "==", "!="],
    "rounding": ["'floor'", "'trunc'", "None"],
    "unknown": ["library.ONE", "int(good[1])"],
    "error": ["KeyError", "ValueError", "Exception"],
    "tracked": ["w", "w * 2", "w.T", "w.detach()", "w.half()", "torch.cat([w, w])", "Scale.apply(w)", "w.clone()"],
    "total": ["sum", "mean"],
    "quantifier": ["all", "any"],
    "statement": ["{t} = {tensor}"] * 8 + ["r = {result}", "{change}", "{change}", "n = {int}", "{block}", "{block}"],
}


class Drawer:
    """Fills in a form. `{same}` is the tensor that was drawn last."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.last = NAMES[0]

    def fill(self, form, depth=0):
        parts = string.Formatter().parse(form)
        return "".join(text + (self.word(name, depth) if name else "") for text, name, _, _ in parts)

    def word(self, name, depth):
        if name == "same":
            return self.last
        choices = WORDS[name][:2] if depth > 4 else WORDS[name]
        text = self.fill(self.random.choice(choices), depth + 1)
        self.last = text if name == "t" else self.last
        return text

    def start(self, name):
        shape = [self.random.choice([1, 2, 2, 3, 4]) for _ in range(self.random.choice([1, 2, 2, 2, 3, 3, 4]))]
        order = self.random.sample(range(len(shape)), len(shape)) if self.random.random() < 0.6 else range(len(shape))
        dtype = self.random.choice(DTYPES)
        shift = "" if dtype in ("uint8", "bool") else " - 3"
        values = f"(torch.arange({torch.Size(shape).numel()}) * {self.random.choice([3, 5, 11])} % 7{shift}) / 2"
        return f"{name} = ({values}).to(torch.{dtype}).reshape({shape}).permute({list(order)})"


@dataclass
class Program:
    statements: list[str]
    expectations: list[str]
    error: str  # What ends it under CPython, if anything does.

    @property
    def text(self):
        # Its source is not at hand, so a program that imports it never matches.
        imports = "import library" * any("library." in statement for statement in self.statements)
        return "\n".join([PRELUDE, imports, KERNELS, COMMON, *self.statements, *self.expectations, ""])


def execute(statements):
    """Gives the variables, and the error if there is one."""
    scope = {"__name__": "program", "library": library}
    library.kept.clear()
    try:
        with warnings.catch_warnings(action="ignore"):
            exec(COMPILED_PRELUDE, scope)
            exec("\n".join([PLAIN, COMMON, *statements]), scope)
    except SystemExit as ending:
        return scope, f"SystemExit: {ending.code}" if ending.code else ""
    except Exception as error:
        return scope, f"{type(error).__name__}: {error}"
    finally:
        torch.set_default_dtype(torch.float32)
        torch.set_grad_enabled(True)
    return scope, ""


def expectation(name, value, is_rounded):
    if not isinstance(value, torch.Tensor):
        return f"expect_number({name}, {value!r})"
    strides = [stride for length, stride in zip(value.shape, value.stride()) if length > 1 and value.numel() > 0]
    layout = f"{value.dtype} {list(value.shape)} {strides}"
    tolerance = TOLERANCES.get(value.dtype, 0) if is_rounded else 0
    return f"expect({name}, {layout!r}, {value.detach().double().flatten().tolist()}, {tolerance})"


def is_modest(scope):
    """Large numbers round, and overflow a cast to an integer, whose result then depends on the processor."""
    tensors = [scope[name] for name in NAMES if isinstance(scope[name], torch.Tensor)]
    small = all(t.numel() <= 200 and not (t.double().nan_to_num(0, 0, 0).abs() > 2**17).any() for t in tensors)
    return len(tensors) == len(NAMES) and small and abs(scope["n"]) < 2**20 and len(scope["items"]) < 50


def program_of(statements):
    scope, error = execute(statements)
    if error:
        # Its results go to a kernel. An error in a call that is not followed, and that nothing needs, is not seen.
        uses = [f"moved({name}, 0)" for name in [*NAMES, "r", "box.tensor"]]
        return Program(statements, [*uses, "expect_number(n, n)"], error)
    names = [*NAMES, "r", "n", "box.tensor", "box.size", "digest(items)", "state['k']", "state['calls']"]
    values = {name: eval(name, scope) for name in names}
    expectations = [expectation(name, value, name == "r") for name, value in values.items() if value is not None]
    return Program(statements, expectations, "")


def draw(seed):
    drawer = Drawer(seed)
    statements = [drawer.start(name) for name in NAMES]
    wanted = len(statements) + drawer.random.randint(1, 4)
    while len(statements) < wanted:
        statement = drawer.fill("{statement}")
        attempt, error = execute([*statements, statement])
        if error and drawer.random.random() < 0.08:
            return program_of([*statements, statement])
        if not error and is_modest(attempt):
            statements.append(statement)
    program = program_of(statements)
    if drawer.random.random() < 0.1:
        check = drawer.fill("{check}")
        return Program(statements, [*program.expectations, check], execute([*statements, check])[1])
    return program
