"""Gluon's layouts, as plain data. The compiler embeds this file, and works out where each puts a tile's elements."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


def _plain(value: Any) -> Any:
    """Without `constexpr` wrappers, and with lists for tuples."""
    value = getattr(value, "value", value)
    return [_plain(item) for item in value] if isinstance(value, (list, tuple)) else value


class Layout:
    spells_itself = True

    def __post_init__(self) -> None:
        for name, value in list(self.__dict__.items()):
            setattr(self, name, [] if value is None and name in ("cga_layout", "block_bases") else _plain(value))

    def _spelling(self, prefix: str) -> str:
        fields = [
            f"{name}={value._spelling(prefix) if isinstance(value, Layout) else repr(value)}"
            for name, value in self.__dict__.items()
            if value != [] or name != "cga_layout" or isinstance(self, PaddedSharedLayout)
        ]
        home = "nvidia.blackwell." if isinstance(self, (TensorMemoryLayout, TensorMemoryScalesLayout)) else ""
        home = "amd." if isinstance(self, AMDMFMALayout) else home
        return f"{prefix}{prefix and home}{type(self).__name__}({', '.join(fields)})"

    @property
    def _expression(self) -> str:
        return self._spelling("triton.experimental.gluon.language.")

    @property
    def _steps_of_blocks(self) -> list[int]:
        return [step for steps in getattr(self, "cga_layout", []) for step in steps]

    def check_for_tma(self, bits: int, rank: int) -> None:
        """A launch passes on only what does not follow from a descriptor's blocks."""
        swizzle, is_padded = getattr(self, "swizzle_byte_width", 0), getattr(self, "fp4_padded", False)
        cuts = [steps for steps in getattr(self, "cga_layout", []) if len(steps) == rank]
        if self != NVMMASharedLayout(swizzle, bits, rank, False, is_padded, cuts):
            raise ValueError(
                f"this descriptor needs an NVMMASharedLayout of rank {rank} for {bits} bits, not {self!r}; "
                "Tilekern lacks those that are transposed"
            )

    def __repr__(self) -> str:
        return self._spelling("")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Layout) and self._spelling("") == other._spelling("")

    def __hash__(self) -> int:
        return hash(self._spelling(""))


class DistributedLayout(Layout):
    """Which thread holds each element of a tile, and in which register."""


class SharedLayout(Layout):
    """Where each element of a tile lies in shared memory."""


@dataclass(eq=False, repr=False)
class AutoLayout(DistributedLayout):
    """Follows from the tiles that it meets."""


@dataclass(eq=False, repr=False)
class CoalescedLayout(DistributedLayout):
    """Suits the accesses to global memory that it meets."""


@dataclass(eq=False, repr=False)
class BlockedLayout(DistributedLayout):
    size_per_thread: list[int]
    threads_per_warp: list[int]
    warps_per_cta: list[int]
    order: list[int]
    cga_layout: list[list[int]] = field(default_factory=list)

    @property
    def rank(self) -> int:
        return len(self.order)


@dataclass(eq=False, repr=False)
class SliceLayout(DistributedLayout):
    dim: int
    parent: Any

    @property
    def rank(self) -> int:
        return int(self.parent.rank) - 1


@dataclass(eq=False, repr=False)
class DistributedLinearLayout(DistributedLayout):
    reg_bases: list[list[int]]
    lane_bases: list[list[int]]
    warp_bases: list[list[int]]
    block_bases: list[list[int]]
    shape: list[int]

    @property
    def rank(self) -> int:
        return len(self.shape)


@dataclass(eq=False, repr=False)
class NVMMADistributedLayout(DistributedLayout):
    version: list[int]
    warps_per_cta: list[int]
    instr_shape: list[int]
    cga_layout: list[list[int]] = field(default_factory=list)

    @property
    def rank(self) -> int:
        return len(self.warps_per_cta)


@dataclass(eq=False, repr=False)
class AMDMFMALayout(DistributedLayout):
    version: int
    instr_shape: list[int]
    transposed: bool
    warps_per_cta: list[int]
    element_bitwidth: int | None = None
    tiles_per_warp: list[int] | None = None
    cga_layout: list[list[int]] = field(default_factory=list)

    @property
    def rank(self) -> int:
        return len(self.warps_per_cta)


@dataclass(eq=False, repr=False)
class DotOperandLayout(DistributedLayout):
    operand_index: int
    parent: Any
    k_width: int

    @property
    def rank(self) -> int:
        return int(self.parent.rank)


@dataclass(eq=False, repr=False)
class NVMMASharedLayout(SharedLayout):
    swizzle_byte_width: int
    element_bitwidth: int
    rank: int = 2
    transposed: bool = False
    fp4_padded: bool = False
    cga_layout: list[list[int]] = field(default_factory=list)

    @staticmethod
    def get_default_for(
        block_shape: Any, dtype: Any, transposed: bool = False, fp4_padded: bool = False, cga_layout: Any = None
    ) -> NVMMASharedLayout:
        """With the widest swizzle that a row fills. A pattern takes eight rows."""
        lengths, bits = _plain(block_shape), _plain(dtype).primitive_bitwidth
        for steps in _plain(cga_layout) or []:
            lengths = [length // 2 if step else length for length, step in zip(lengths, steps)]
        row = lengths.pop(0 if transposed else -1) * bits // (4 if fp4_padded else 8)
        rows = 1
        for length in lengths:
            rows *= length
        width = max([0] + [width for width in (32, 64, 128) if row % width == 0 and rows >= 8])
        return NVMMASharedLayout(width, bits, len(lengths) + 1, transposed, fp4_padded, cga_layout)


@dataclass(eq=False, repr=False)
class SwizzledSharedLayout(SharedLayout):
    vec: int
    per_phase: int
    max_phase: int
    order: list[int]
    cga_layout: list[list[int]] = field(default_factory=list)

    @property
    def rank(self) -> int:
        return len(self.order)


@dataclass(eq=False, repr=False)
class PaddedSharedLayout(SharedLayout):
    interval_padding_pairs: list[list[int]]
    offset_bases: list[list[int]]
    cga_layout: list[list[int]]
    shape: list[int]

    @property
    def rank(self) -> int:
        return len(self.shape)

    @staticmethod
    def with_identity_for(
        interval_padding_pairs: Any, shape: Any, order: Any, cga_layout: Any = None
    ) -> PaddedSharedLayout:
        lengths = _plain(shape)
        bases = [
            [1 << bit if axis == fast else 0 for axis in range(len(lengths))]
            for fast in _plain(order)
            for bit in range(lengths[fast].bit_length() - 1)
        ]
        return PaddedSharedLayout(interval_padding_pairs, bases, cga_layout, lengths)


@dataclass(eq=False, repr=False)
class SharedLinearLayout(SharedLayout):
    offset_bases: list[list[int]]
    block_bases: list[list[int]] = field(default_factory=list)
    alignment: int = 16

    @property
    def rank(self) -> int:
        return len(self.offset_bases[0]) if self.offset_bases else 1


class _InColumns(Layout):
    """Triton 3.6 spells a `cga_layout` as `cta_split_num`, whose columns come first."""

    cga_layout: list[list[int]]
    cta_split_num: list[int] | None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.cta_split_num and not self.cga_layout:
            rows, columns = (range(count.bit_length() - 1) for count in self.cta_split_num)
            self.cga_layout = [[0, 1 << bit] for bit in columns] + [[1 << bit, 0] for bit in rows]


@dataclass(eq=False, repr=False)
class TensorMemoryLayout(_InColumns):
    block: list[int]
    col_stride: int
    cga_layout: list[list[int]] = field(default_factory=list)
    two_ctas: bool = False
    fp4_padded: bool = False
    cta_split_num: list[int] | None = None


@dataclass(eq=False, repr=False)
class TensorMemoryScalesLayout(_InColumns):
    cga_layout: list[list[int]] = field(default_factory=list)
    cta_split_num: list[int] | None = None


class _MBarrierLayouts:
    def __call__(self, cga_layout: Any = None) -> SwizzledSharedLayout:
        return SwizzledSharedLayout(1, 1, 1, [0], cga_layout)

    def multicta(self, num_ctas: int, two_cta: bool = False) -> SwizzledSharedLayout:
        steps = [0] * bool(two_cta) + [1 << bit for bit in range(_plain(num_ctas).bit_length())]
        return self([[step] for step in steps[: _plain(num_ctas).bit_length() - 1]])


MBarrierLayout = _MBarrierLayouts()


def warps_per_cta(layout: Any, shape: Any) -> list[int]:
    """How many warps hold different parts along each dimension."""
    while hasattr(layout, "parent"):
        layout = layout.parent
    if isinstance(layout, DistributedLinearLayout):
        return [2 ** sum(basis[axis] != 0 for basis in layout.warp_bases) for axis in range(len(shape))]
    return list(layout.warps_per_cta)


def get_mfma_scale_layout(dot_operand_layout: Any, shape: Any, scale_factor: Any = 32) -> DistributedLinearLayout:
    """For an operand's scales, of [rows or columns, K / 32]. Each lane has one of an instruction's."""
    operand, lengths = _plain(dot_operand_layout), _plain(shape)
    parent = getattr(operand, "parent", None)
    if not isinstance(parent, AMDMFMALayout) or len(lengths) != 2 or _plain(scale_factor) != 32:
        raise ValueError("this needs an operand of an AMDMFMALayout, and a matrix with a scale for each 32 elements")
    reached = [1, 1]

    def deal(axis: int, count: int) -> list[list[int]]:
        steps = [reached[axis] << bit for bit in range(max(count, 1).bit_length() - 1)]
        reached[axis] *= max(count, 1)
        return [[step if each == axis and step < lengths[axis] else 0 for each in (0, 1)] for step in steps]

    side, lines = operand.operand_index, parent.instr_shape[0]
    lanes = deal(0, lines) + deal(1, 64 // lines)
    registers = deal(1, lengths[1] // reached[1]) + deal(0, (parent.tiles_per_warp or [1, 1])[side])
    warps = deal(1 - side, parent.warps_per_cta[1]) + deal(side, parent.warps_per_cta[0])
    return DistributedLinearLayout(registers + deal(0, lengths[0] // reached[0]), lanes, warps, [], lengths)
