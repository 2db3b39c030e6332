"""Reads the fields of each tcgen05 instruction from PTX, ours or Triton's."""

import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

# How the kinds that count their scales are spelt since PTX 8.8.
BLOCKS = {"scale_vec::1X": "block32", "scale_vec::2X": "block32", "scale_vec::4X": "block16"}

# The instruction by which a role is known, and the ways to use an mbarrier.
ROLES = {
    "cp.async.bulk.tensor.2d.shared": "load",
    "cp.async.bulk.tensor.3d.shared": "load",
    "tcgen05.mma": "mma",
    "tcgen05.ld": "epilogue",
}
WAYS = {
    "mbarrier.try_wait": "wait",
    "mbarrier.arrive.expect_tx": "bytes",
    "mbarrier.arrive.shared": "arrival",
    "tcgen05.commit": "commit",
}

ARITHMETIC: dict[str, Callable[..., int]] = {
    "add": operator.add,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "mul": operator.mul,
    "shl": operator.lshift,
    "shr": operator.rshift,
    "mad": lambda a, b, c: a * b + c,
    "bfe": lambda value, first, length: value >> first & (1 << length) - 1,
    "mov": lambda low, high=0: low | high << 32,
    "cvt": lambda value: value,
}


@dataclass(frozen=True)
class Matrix:
    """A shared-memory descriptor. Offsets are in bytes, and `start` is from the dot's first instruction's."""

    start: int
    leading: int
    stride: int
    version: int
    base_offset: int
    swizzle: int


@dataclass(frozen=True)
class Product:
    """Or a copy, which has only a kind, sums and b. An address in tensor memory is from the first instruction's."""

    kind: str
    descriptor: int
    sums: int
    a: Matrix | int
    b: Matrix
    scale_columns: tuple[int, ...]


def _instructions(ptx: str, kinds: tuple[str, ...] = ("tcgen05",)) -> Iterator[tuple[str, list[int]]]:
    """Runs each line once, in which what does not follow from constants is 0."""
    known: dict[str, int] = {}

    def value(text: str) -> int:
        return sum(
            int(word, 0) if re.fullmatch(r"-?\d+|0[xX]\w+", word) else known.get(word, 0) for word in text.split("+")
        )

    for line in re.sub(r"(?m)^\s*@\S+|//.*|U\b|\.collector::[\w:]+", "", ptx).replace(" + ", "+").splitlines():
        name, *operands = re.findall(r"[^\s,;{}\[\]]+", line) or [""]
        values = [value(operand) for operand in operands]
        if (found := re.fullmatch(r"(\w+)\.(?:lo\.)?[bsu](32|64)(?:\.[su]\d+)?", name)) and found[1] in ARITHMETIC:
            known[operands[0]] = ARITHMETIC[found[1]](*values[1:]) % 2 ** int(found[2])
        elif name.startswith(kinds):
            yield name, values


def _operand(value: int, first: int) -> Matrix | int:
    low, high = value & 0xFFFFFFFF, value >> 32
    if high == 0:
        return value - first
    base_offset = high >> 17 & 7 if high >> 29 else 0  # It means nothing without a swizzle.
    start = (low - first) & 0xFFFF
    return Matrix(16 * start, 16 * (low >> 16), 16 * (high & 0x3FFF), high >> 14 & 7, base_offset, high >> 29)


def dots_in(ptx: str, instruction: str = "mma") -> set[tuple[Product, ...]]:
    """The instructions up to each commit or wait. A set, since a pipeline may repeat a dot before its loop."""
    dots, products, first = set(), [], []
    marked = re.sub(r"mbarrier\.try_wait", "\ntcgen05.commit", ptx) + "\ntcgen05.commit"
    for name, values in _instructions(marked):
        if name.startswith(f"tcgen05.{instruction}."):
            sums, a, b, descriptor, *scales = values[:-1] if instruction == "mma" else (values[0], 0, values[1], 0)
            first = first if products else [sums, a, b, *scales]
            kind = re.sub(r"scale_vec::\dX", lambda found: BLOCKS[found[0]], name.partition("cta_group::")[2])
            columns = tuple(place - origin for place, origin in zip(scales, first[3:]))
            described = _operand(b, first[2])
            assert isinstance(described, Matrix)
            words = ".".join(sorted(kind.split(".")))
            products.append(Product(words, descriptor, sums - first[0], _operand(a, first[1]), described, columns))
        elif name.startswith("tcgen05.commit") and products:
            dots.add(tuple(products))
            products = []
    return dots


def accesses_in(ptx: str) -> set[tuple[str, ...]]:
    """The shape of each load and store of tensor memory, whether it packs, and where its second half starts."""
    pattern = r"tcgen05\.(ld|st)\.sync\.aligned\.(\w+)\.x\d+(\S*) [^\]]*\](?:, (\d+))?"
    return set(re.findall(pattern, ptx))


def handovers_in(ptx: str) -> set[tuple[str, str, str]]:
    """For each ring of mbarriers between two roles: the role that arrives, how it does, and the role that waits.

    A role's code starts with a setmaxnreg, and an address without its unknown parts names a ring.
    """
    parts: list[list[tuple[str, int]]] = [[]]
    for name, values in _instructions(ptx, ("setmaxnreg", *ROLES, *WAYS)):
        if name.startswith("setmaxnreg"):
            parts.append([])
        parts[-1].append((name, max(values, default=0)))
    uses = {
        (role, way, ring)
        for part in parts
        for role in {role for name, _ in part for mark, role in ROLES.items() if name.startswith(mark)}
        for name, ring in part
        for start, way in WAYS.items()
        if name.startswith(start)
    }
    waits = {(role, ring) for role, way, ring in uses if way == "wait"}
    return {
        (role, way, waiter)
        for role, way, ring in uses
        for waiter, awaited in waits
        if way != "wait" and ring == awaited and role != waiter
    }
