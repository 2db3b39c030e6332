"""Branches, loops and early exits. Random programs also run under CPython, which gives the expected values."""

import random
import re
from pathlib import Path
from typing import Any

import pytest

from tests.frontend.support import HEADER, kernel, run, translate

PROGRAMS = 16


class Writer:
    """Writes functions of `a` and `b` whose values stay small and positive, so that C's rules and Python's agree."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)

    def value(self, names: list[str]) -> str:
        first, second = self.random.choice(names), self.random.choice(names)
        return f"({first} * {self.random.randint(2, 9)} + {second} + {self.random.randint(1, 9)}) % 1009"

    def condition(self, names: list[str]) -> str:
        test = f"{self.value(names)} % {self.random.randint(2, 4)} == 0"
        return self.random.choice([test, test, test, f"not {test}", f"{test} and a > b", f"{test} or b < 99", "True"])

    def block(self, names: list[str], depth: int, in_loop: bool, may_leave: bool = False) -> list[str]:
        lines = [line for _ in range(self.random.randint(1, 3)) for line in self.statement(names, depth, in_loop)]
        if may_leave and self.random.random() < 0.5:
            lines.append(self.random.choice([f"return {self.value(names)}", *["break", "continue"] * 2 * in_loop]))
        return ["    " + line for line in lines]

    def statement(self, names: list[str], depth: int, in_loop: bool) -> list[str]:
        kind = self.random.choice(["assign", "choose", "if", "if", "for", "while"] if depth < 3 else ["assign"])
        target, index = self.random.choice("ab"), f"i{depth}"
        if kind == "assign":
            return [f"{target} = {self.value(names)}"]
        if kind == "choose":
            return [f"{target} = {self.value(names)} if {self.condition(names)} else {self.random.randint(0, 9)}"]
        if kind == "if":
            head = [f"if {self.condition(names)}:"]
        elif kind == "for":
            bounds = ["range(a % 4)", "range(b % 7, 0, -2)", "range(4, b % 9, a % 2 * 3 - 1)", "static_range(2)"]
            head = [f"for {index} in {self.random.choice(bounds)}:"]
        else:
            head = [f"{index} = 0", f"while {index} < b % 4:", f"    {index} += 1"]
        body = self.block(names + [index] * (kind != "if"), depth + 1, in_loop or kind != "if", may_leave=True)
        if self.random.random() < 0.4:
            body += ["else:", *self.block(names, depth + 1, in_loop, may_leave=True)]
        return head + body

    def function(self, name: str) -> str:
        return "\n".join(["@jit", f"def {name}(a, b):", *self.block(["a", "b"], 0, False), "    return a * 1009 + b\n"])


@pytest.mark.parametrize("device", ["cpu", "sim:sm_80"])
@pytest.mark.parametrize("seed", range(12))
def test_random_programs(tmp_path: Path, seed: int, device: str) -> None:
    writer = Writer(seed)
    names = [f"f{i}" for i in range(5)]
    functions = "".join(writer.function(name) for name in names)
    python: dict[str, Any] = {"jit": lambda function: function, "static_range": range}
    exec(functions, python)
    expected = [[python[name](i, i * 37 % 101) for name in names] for i in range(PROGRAMS)]

    stores = [f"tl.store(out + i * {len(names)} + {at}, {name}(i, i * 37 % 101))" for at, name in enumerate(names)]
    before = f"from triton import jit\nfrom triton.language import static_range\n{functions}"
    source = kernel("\n".join(["i = tl.program_id(0)", *stores]), "out", before)
    call = f"k[({PROGRAMS},)](torch.zeros({PROGRAMS}, {len(names)}, dtype=torch.int32), num_warps=1)"
    assert run(tmp_path, source, call, device).tolist() == expected


def opcodes(ir: str) -> list[str]:
    return re.findall(r"^\s*(?:[^=\n(]* = )?(for|while|if|store|select)\b", ir, re.MULTILINE)


def test_a_guard_needs_no_flag(tmp_path: Path) -> None:
    body = """
        if True:
            if n < 0:
                return
        for i in range(n):
            if i == 3:
                continue
            tl.store(p + i, 1)
    """
    ir = translate(tmp_path, kernel(body)).ir
    assert opcodes(ir) == ["if", "for", "if", "store"]
    assert "yield" not in ir


def test_a_break_that_is_compiled_out_leaves_a_plain_loop(tmp_path: Path) -> None:
    body = "for i in tl.range(n, num_stages=4):\n    if False:\n        break\n    tl.store(p + i, 1)"
    ir = translate(tmp_path, kernel(body)).ir
    assert opcodes(ir) == ["for", "store"]
    assert "stages=4" in ir


def test_a_block_pointer_carries_only_the_offset_that_moves(tmp_path: Path) -> None:
    body = """
        block = tl.make_block_ptr(p, (n, n), (n, 1), (0, 0), (16, 16), (1, 0))
        for _ in range(n):
            tl.store(block, 1.0, boundary_check=(0, 1))
            block = block.advance((0, 16))
    """
    assert re.search(r"^  %block\S*: i32 = for ", translate(tmp_path, kernel(body)).ir, re.MULTILINE)


def test_widening_in_deep_nests_is_not_exponential(tmp_path: Path) -> None:
    """Every level needs a second tracing, so 2**30 of them would run out of steps."""
    depth = 30
    lines = [f"{'    ' * d}{line}" for d in range(depth) for line in (f"t{d} = 0", "for _ in range(n):")]
    lines += [f"{'    ' * d}t{d - 1} += tl.load(p)" for d in range(depth, 0, -1)]
    compiled = translate(tmp_path, kernel("\n".join([*lines, "tl.static_print(t0.dtype)"])))
    assert opcodes(compiled.ir) == ["for"] * depth
    assert compiled.remarks[-1] == "fp32"


def test_only_the_last_tracing_of_a_loop_prints(tmp_path: Path) -> None:
    body = "t = 0\nfor _ in range(n):\n    tl.static_print(t.dtype)\n    t += tl.load(p)"
    remarks = translate(tmp_path, kernel(body)).remarks
    assert remarks == ["Triton refuses 't' being i32 on one path and fp32 on another", "fp32"]


def test_one_helper_widens_differently_at_each_call(tmp_path: Path) -> None:
    before = """
        @triton.jit
        def total(x, n):
            t = 0
            for _ in range(n):
                t += x
            return t
    """
    body = "for _ in range(n):\n    tl.static_print(total(tl.load(p), n).dtype, total(n.to(tl.int64), n).dtype)"
    assert translate(tmp_path, kernel(body, before=before)).remarks[-1] == "fp32 int64"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("for i in range(n):\n    if i * i > 10:\n        break\ntl.store(out, i)", 4),
        (
            "t = 0\nfor i in range(2**31 - 8, 2**31 - 1, n):\n if i < 0:\n  break\n t += 1\ntl.store(out, t)",
            1,
        ),
        (
            "t = (0, (1, 'x'))\nfor i in range(n):\n    t = (t[1][0], (t[0] + t[1][0], 'x'))\ntl.store(out, t[0])",
            34,
        ),
        ("x = None\nfor i in range(n):\n    x = i\n    tl.store(out, x)", 8),
        ("while True:\n    n += 1\n    if n % 7 == 0:\n        break\ntl.store(out, n)", 14),
        ("i = 0\nwhile tl.load(out + i) == 0:\n    i += 1\n    if i == 1:\n        break\ntl.store(out, i)", 1),
        ("parts = [n * i for i in range(3)]\nparts.append(1)\ntl.store(out, sum(parts))", 28),
    ],
)
def test_values(tmp_path: Path, body: str, expected: int) -> None:
    assert run(tmp_path, kernel(body, "out, n"), "k[(1,)](torch.zeros(1, dtype=torch.int32), 9)").tolist() == [expected]


def test_functions_and_dtypes_as_constant_arguments(tmp_path: Path) -> None:
    (tmp_path / "other.py").write_text(f"{HEADER}@triton.jit\ndef double(x):\n    return 2 * x\n")
    body = "tl.store(out, G(F(tl.full((), -200, T))))"
    source = kernel(body, "out, F: tl.constexpr, G: tl.constexpr, T: tl.constexpr", "import other")
    assert run(tmp_path, source, "k[(1,)](torch.zeros(1), other.double, tl.abs, tl.int16)").tolist() == [400]


def test_managers_are_entered_in_order_and_left_in_reverse(tmp_path: Path) -> None:
    before = """
        class Marks:
            def __init__(self, name):
                self.name = name
            def __enter__(self):
                tl.static_print("enter", self.name)
                return self.name * 2
            def __exit__(self, *failure):
                tl.static_print("exit", self.name)
    """
    body = "with Marks('a'), Marks('b') as b:\n    tl.static_print(b)"
    assert translate(tmp_path, kernel(body, before=before)).remarks == ["enter a", "enter b", "bb", "exit b", "exit a"]
