"""Random kernels that mix layouts in ways nobody would write down.

A program is grown one statement at a time, as two texts: in Triton and in NumPy. Every value is an int32 tile, so the
results are exact. Both texts read the flat array `src`, and the integers `even` (a multiple of 16), `odd` and `trips`.
"""

import math
import random
import re
from dataclasses import dataclass

type Shape = tuple[int, ...]

MOST_ELEMENTS = 2048
SOURCE_SIZE = 4 * MOST_ELEMENTS
SCALARS = {"even": 48, "odd": 7, "trips": 3}


@dataclass(frozen=True)
class Value:
    triton: str
    numpy: str
    shape: Shape


def _both(template: str, shape: Shape, *operands: Value, numpy: str = "") -> Value:
    """`numpy` is the template for NumPy, where it differs by more than the module's name."""
    numpy = numpy or template.replace("tl.", "np.")
    texts = template.format(*(value.triton for value in operands)), numpy.format(*(value.numpy for value in operands))
    return Value(f"({texts[0]})", f"({texts[1]})", shape)


class ProgramGenerator:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._pick = self._random.choice
        self._variables: list[Value] = []
        self._triton: list[str] = []
        self._numpy: list[str] = []
        self._depth = 0
        self._count = 0
        self._scalars = list(SCALARS)
        self._assign(self._leaf(self._shape()))
        for _ in range(self._random.randint(4, 9)):
            self._statement()
        # Only some values are stored, so that the rest are free to take any layout.
        stored = [value for value in self._variables if self._is_unread(value) or self._random.random() < 0.2]
        for value in stored:
            self._line(f"out = write(out, {value.triton})", f"out['{value.numpy}'] = {value.numpy}")

    @property
    def triton_source(self) -> str:
        header = "import triton\nimport triton.language as tl\n\nfrom tiles import write\n\n\n@triton.jit\n"
        return f"{header}def kernel(src, out, {', '.join(SCALARS)}):\n" + "".join(
            f"    {line}\n" for line in self._triton
        )

    @property
    def numpy_source(self) -> str:
        """Fills the dict `out`."""
        return "\n".join(self._numpy)

    # ---- Statements ----

    def _line(self, triton: str, numpy: str) -> None:
        self._triton.append("    " * self._depth + triton)
        self._numpy.append("    " * self._depth + numpy)

    def _fresh_name(self, prefix: str) -> str:
        self._count += 1
        return f"{prefix}{self._count}"

    def _is_unread(self, variable: Value) -> bool:
        """Whether it is unread since it was last assigned."""
        last = next(line for line in reversed(self._triton) if re.search(rf"\b{variable.triton}\b", line))
        return last.lstrip().startswith(f"{variable.triton} =")

    def _assign(self, value: Value, name: str = "") -> None:
        if not name:
            name = self._fresh_name("v")
            self._variables.append(Value(name, name, value.shape))
        self._line(f"{name} = {value.triton}", f"{name} = np.int32({value.numpy})")

    def _statement(self) -> None:
        if self._depth < 2 and self._random.random() < 0.2:
            self._control_flow()
            return
        x = self._pick(self._variables[-3:])
        rules = [self._combine, self._combine, self._select, self._reduce, self._broadcast, self._scan]
        rules += [self._permute, self._reshape, self._join_or_split, self._dot, self._gather]
        self._assign(self._pick(rules)(x))

    def _control_flow(self) -> None:
        carried = self._random.sample(self._variables, min(2, len(self._variables)))
        if self._random.random() < 0.6:
            index = self._fresh_name("i")
            self._block(
                f"for {index} in range({self._pick(['trips', 'trips', 'trips', '2', 'trips - 3'])}):", carried, [index]
            )
        else:
            self._block(f"if {self._pick(self._scalars)} % 2 == 0:", carried, [])
            if self._random.random() < 0.5:
                self._block("else:", carried[:1], [])

    def _block(self, header: str, carried: list[Value], scalars: list[str]) -> None:
        outer = list(self._variables), list(self._scalars)
        self._line(header, header)
        self._depth += 1
        self._scalars += scalars
        for _ in range(self._random.randint(0, 3)):
            self._statement()
        for value in carried:
            self._assign(self._combine(value), value.triton)
        for inner in filter(self._is_unread, self._variables[len(outer[0]) :]):
            digest = _both("{0} + tl.sum({1} ^ {2})", carried[0].shape, carried[0], inner, self._index(inner.shape))
            self._assign(digest, carried[0].triton)
        self._depth -= 1
        self._variables, self._scalars = outer

    # ---- Operands ----

    def _factor(self, size: int, rank: int) -> Shape:
        shape = [1] * rank
        weights = [self._random.random() for _ in shape]
        while math.prod(shape) < size:
            shape[self._random.choices(range(rank), weights)[0]] *= 2
        return tuple(shape)

    def _shape(self) -> Shape:
        if self._random.random() < 0.4:
            return (self._pick([16, 32, 64]), self._pick([16, 32]))
        return self._factor(self._pick([4, 16, 64, 256, 512, 1024, MOST_ELEMENTS]), self._pick([1, 2, 2, 3]))

    def _range(self, shape: Shape, axis: int) -> str:
        return f"tl.arange(0, {shape[axis]})[{', '.join(':' if i == axis else 'None' for i in range(len(shape)))}]"

    def _index(self, shape: Shape) -> Value:
        """Offsets into `src`: dense in some order of the axes, perhaps with gaps, from a start that may be aligned."""
        terms, stride = [self._pick(["0", "4", *self._scalars])], self._pick([1, 1, 1, 2])
        for axis in self._random.sample(range(len(shape)), len(shape)):
            terms.append(f"{self._range(shape, axis)} * {stride}")
            stride *= shape[axis]
        return _both(" + ".join(terms), shape)

    def _mask(self, shape: Shape) -> Value:
        axis = self._random.randrange(len(shape))
        return _both(f"{self._range(shape, axis)} {self._pick(['<', '>=', '!='])} {self._pick(self._scalars)}", shape)

    def _leaf(self, shape: Shape) -> Value:
        index, kind = self._index(shape), self._random.random()
        if kind < 0.2:
            return index
        if kind < 0.6:
            return _both("tl.load(src + {0})", shape, index, numpy="src[{0}]")
        return _both("tl.load(src + {0}, {1}, 5)", shape, index, self._mask(shape), numpy="np.where({1}, src[{0}], 5)")

    def _operand(self, shape: Shape, other_than: Value | None = None) -> Value:
        """The latest variable that can be given this shape, else something new."""
        for value in reversed(self._variables):
            if value != other_than and math.prod(value.shape) == math.prod(shape) and self._random.random() < 0.8:
                return value if value.shape == shape else _both(f"{{0}}.reshape({shape})", shape, value)
        return self._leaf(shape)

    # ---- Operations. One that does not suit its operand falls back on another. ----

    def _combine(self, x: Value) -> Value:
        y = self._operand(x.shape, other_than=x)
        if self._random.random() < 0.25:
            narrow = self._pick(["int8", "uint8", "int16", "int64"])
            y = _both(f"{{0}}.to(tl.{narrow}).to(tl.int32)", x.shape, y, numpy=f"np.int32(np.{narrow}({{0}}))")
        template = self._pick(
            ["{0} + {1}", "{0} * 3 - {1}", "{0} ^ {1}", "({0} | 1) * {1}", "tl.maximum({0}, {1}) + {0}"]
        )
        return _both(template, x.shape, x, y)

    def _select(self, x: Value) -> Value:
        y = self._operand(x.shape, other_than=x)
        condition = self._mask(x.shape) if self._random.random() < 0.5 else _both("{0} & 3 > {1} & 3", x.shape, x, y)
        return _both("tl.where({0}, {1}, {2})", x.shape, condition, x, y)

    def _reduce(self, x: Value) -> Value:
        axis, op = self._random.randrange(len(x.shape)), self._pick(["sum", "sum", "max", "argmin"])
        if len(x.shape) > 1 and self._random.random() < 0.5:
            return _both(f"tl.{op}({{0}}, {axis})", x.shape[:axis] + x.shape[axis + 1 :], x)
        numpy = f"{{0}} - np.{op}({{0}}, {axis}, keepdims=True)"
        return _both(f"{{0}} - tl.{op}({{0}}, {axis}, keep_dims=True)", x.shape, x, numpy=numpy)

    def _broadcast(self, x: Value) -> Value:
        room = MOST_ELEMENTS // math.prod(x.shape)
        if len(x.shape) == 3 or room == 1:
            return self._reduce(x)
        axis = self._random.randint(0, len(x.shape))
        shape = (*x.shape[:axis], min(room, self._pick([2, 16, 32])), *x.shape[axis:])
        return _both(f"tl.expand_dims({{0}}, {axis}) + {{1}}", shape, x, self._operand(shape))

    def _scan(self, x: Value) -> Value:
        axis = self._random.randrange(len(x.shape))
        if self._random.random() < 0.5:
            return _both(f"tl.cumsum({{0}}, {axis})", x.shape, x)
        numpy = f"np.flip(np.cumsum(np.flip({{0}}, {axis}), {axis}), {axis})"
        return _both(f"tl.cumsum({{0}}, {axis}, reverse=True)", x.shape, x, numpy=numpy)

    def _permute(self, x: Value) -> Value:
        order = tuple(self._random.sample(range(len(x.shape)), len(x.shape)))
        shape = tuple(x.shape[axis] for axis in order)
        return _both(f"tl.permute({{0}}, {order})", shape, x, numpy=f"np.transpose({{0}}, {order})")

    def _reshape(self, x: Value) -> Value:
        shape = self._factor(math.prod(x.shape), self._pick([1, 2, 3]))
        return _both(f"{{0}}.reshape({shape})", shape, x)

    def _join_or_split(self, x: Value) -> Value:
        size = math.prod(x.shape)
        if size == 1 or (len(x.shape) < 3 and size < MOST_ELEMENTS and self._random.random() < 0.5):
            if len(x.shape) == 3:
                return self._reshape(x)
            y = self._operand(x.shape, other_than=x)
            return _both("tl.join({0}, {1})", (*x.shape, 2), x, y, numpy="np.stack([{0}, {1}], -1)")
        shape, side = self._factor(size // 2, self._pick([1, 2])), self._pick([0, 1])
        pairs = _both(f"{{0}}.reshape({(*shape, 2)})", (*shape, 2), x)
        return _both(f"tl.split({{0}})[{side}]", shape, pairs, numpy=f"{{0}}[..., {side}]")

    def _gather(self, x: Value) -> Value:
        axis = self._random.randrange(len(x.shape))
        index = _both(f"{{0}} & {x.shape[axis] - 1}", x.shape, self._operand(x.shape))
        return _both(
            f"tl.gather({{0}}, {{1}}, {axis})", x.shape, x, index, numpy=f"np.take_along_axis({{0}}, {{1}}, {axis})"
        )

    def _dot(self, x: Value) -> Value:
        if len(x.shape) != 2 or min(x.shape) < 16:
            x = self._operand((self._pick([16, 32]), self._pick([16, 32])))
        m, k = x.shape
        n = min(self._pick([16, 32, 64]), MOST_ELEMENTS // max(m, k))
        y = self._operand((k, n))
        dtype = self._pick(["float16", "float16", "bfloat16", "float32"] + (["int8"] if k >= 32 else []))
        triton = f"tl.dot(({{0}} & 15).to(tl.{dtype}), ({{1}} & 15).to(tl.{dtype})).to(tl.int32)"
        return _both(triton, (m, n), x, y, numpy="({0} & 15) @ ({1} & 15)")
