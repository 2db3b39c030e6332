"""Each case gives the same value under CPython and at compile time."""

import collections
import dataclasses
import enum
import functools
import itertools
import math
import operator
from typing import NamedTuple

TABLE = {"a": 1}
TABLE["b"] = 2
FIRST = 1
SECOND = FIRST + 1
FIRST = 10
COUNTER = 0


def case_integers():
    return [-7 // 2, -7 % 2, 7 // -2, 7 % -2, 2**100, -(2**70) >> 3, 1 << 90, ~5, True + True, True & False, 0x1F, 2**-2]


def case_floats():
    return [0.1 + 0.2, 1e16, 1e-5, 123456.0, -7.5 // 2, -7.5 % 2, 7 / 2, float("-inf"), 1e22, 5e-324, -0.0, 2.5**2]


def case_rounding():
    return [round(2.5), round(3.5), round(2.675, 2), round(1250, -2), int(-2.9), divmod(-7, 2), pow(3, 4, 5), abs(-3)]


def case_conversions():
    return [int(" 12 "), int("ff", 16), float("1e3"), bool(""), str(None), hex(-255), bin(5), (255).bit_length(), ord("a")]


def case_math():
    exact = [math.log2(8), math.log10(1000), math.sqrt(2), math.floor(-1.5), math.ceil(1.2), math.isqrt(10**20 + 5)]
    return [*exact, math.prod([2, 3]), math.gcd(12, 18), math.lcm(4, 6), math.comb(6, 2), math.pi, math.isinf(math.inf)]


def case_transcendental():
    functions = [math.exp, math.log, math.log2, math.sin, math.cos, math.tan, math.atan, math.tanh, math.log1p, math.expm1]
    values = [f(x) for f in functions for x in (0.001, 0.3, 1.0, 2.0, 37.5)]
    return [f"{value:.14e}" for value in [*values, 10000**-0.25, 128**-0.5, math.log(8, 2), (-2.0) ** 3]]


def case_formats():
    x, name = 3.14159, "tile"
    fields = [f"{x:.2f}", f"{x:10.3e}|", f"{name!r:>8}", f"{42:05d}", f"{-42:+#x}", f"{1234567:,}", f"{0.5:.0%}", f"{x=}"]
    return [*fields, "%s=%03d %.1f%%" % (name, 7, x), "{} {k:^6} {{}}".format(1, k="ab"), f"{name:{'*'}<{6}}"]


def case_strings():
    text = " a,b,,c "
    parts = [text.strip(), text.split(","), text.split(), text.rsplit(",", 1), text.replace(",", "--"), text.upper()]
    return [*parts, "-".join("abc"), "abc"[::-1], "héllo"[1], len("héllo"), "b" in text, text.partition(","), "it's"]


def case_sequences():
    values = list(range(10))
    values[2:4] = [0]
    del values[::4]
    values.insert(-1, 99)
    values += (1, 2)
    return [values, values[-2:], values[::-3], (1, 2) * 2, (1, 2) < (1, 3), values.pop(), values.index(99), range(1, 9, 3)[-1]]


def case_unpacking():
    a, (b, *c), d = 1, [2, 3, 4], 5
    a, d = d, a
    return a, b, c, d, [*c, *"xy"], {**TABLE, "a": 0}


def case_dicts_and_sets():
    table = dict(zip("xyz", range(3)), w=9)
    table.setdefault("x", 5)
    table |= {"v": table.pop("y")}
    groups = collections.defaultdict(list)
    groups[1].append(2)
    return [table, list(table.items()), table.get("q", 0), sorted({1, 2, 3} - {2}), {1} < {1, 2}, dict(groups), {1: 1}[1.0]]


def case_comprehensions():
    i = "outer"
    squares = {i: i * i for i in range(4) if i}
    return [i, squares, [(a, b) for a in range(3) for b in range(a)], sum(x for x in range(5)), next(iter(squares))]


def case_builtins():
    words = ["bb", "a", "cc"]
    ordered = [sorted(words, key=len, reverse=True), max(words, key=len), min([], default=3), list(enumerate(words, 1))]
    tests = [isinstance(True, int), isinstance(1.0, int | str), type(1) is int, any([]), all([]), callable(len)]
    return [*ordered, *tests, list(map(max, [1, 5], [3, 2])), list(filter(None, [0, 1])), list(reversed(words))]


def case_logic():
    return [0 or "x", 1 and [], not 3, 1 < 2 < 2, None is None, 3 in range(0, 9, 3), 1 if [] else 2, (n := 4) + n]


def case_functions():
    def collect(a, /, b=2, *rest, c, **others):
        return a, b, rest, c, others

    def counter():
        count = 0

        def step():
            nonlocal count
            count += 1
            return count

        return step

    def evens(limit):
        yield from range(0, limit, 2)
        yield "end"

    step = counter()
    adders = [lambda x, i=i: x + i for i in range(2)]
    return collect(1, c=3, a=4), collect(*range(4), **{"c": 0}), step(), step(), [f(1) for f in adders], list(evens(4))


def case_globals():
    global COUNTER
    COUNTER += 5
    return TABLE, FIRST, SECOND, COUNTER


def case_loops():
    found = []
    for n in range(2, 12):
        for d in range(2, n):
            if n % d == 0:
                break
        else:
            found.append(n)
    while found:
        if found.pop() > 5:
            continue
        break
    return found


class Problem(ValueError):
    pass


class Trace:
    def __init__(self, log):
        self.log = log

    def __enter__(self):
        return self.log

    def __exit__(self, kind, error, _):
        self.log.append(kind is not None and str(error))
        return True


def case_exceptions():
    log = []
    for action in (lambda: 1 // 0, lambda: {}["k"], lambda: [][0], lambda: int("x"), lambda: None):
        try:
            action()
        except LookupError:
            log.append("lookup")
        except (ZeroDivisionError, ValueError) as error:
            log.append(type(error).__name__)
        else:
            log.append("fine")
        finally:
            log.append(".")
    with Trace(log) as entered:
        entered.append("in")
        raise Problem("swallowed")
    return log


class Base:
    scale = 2

    def __init__(self, value):
        self.value = value

    def __add__(self, other):
        return type(self)(self.value + other)

    @property
    def scaled(self):
        return self.value * self.scale

    @classmethod
    def zero(cls):
        return cls(0)


class Derived(Base):
    scale = 3

    def __init__(self, value):
        super().__init__(value + 1)


@dataclasses.dataclass
class Options:
    size: int
    tags: list = dataclasses.field(default_factory=list)


class Point(NamedTuple):
    x: int
    y: int = 7


class Mode(enum.IntEnum):
    OFF = 0
    ON = enum.auto()


def case_classes():
    objects = [(Derived.zero() + 4).scaled, isinstance(Derived(1), Base), hasattr(Base(1), "nothing")]
    records = [Options(3), Options(3) == Options(3, []), Point(1).y, tuple(Point(1)._replace(y=0))]
    return [*objects, *records, Mode.ON + 1, Mode(0).name, Mode.ON == 1, len(Mode)]


def case_library():
    @functools.lru_cache(maxsize=None)
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    pairs = [list(itertools.product("ab", [1, 2])), list(itertools.combinations(range(4), 2))]
    return [*pairs, fibonacci(30), functools.reduce(operator.mul, [2, 3], 4), functools.partial(max, 3)(1)]


def case_match():
    def describe(subject):
        match subject:
            case 0 | None:
                return "nothing"
            case [first, *rest] if first:
                return rest
            case {"k": value, **rest}:
                return value, rest
            case Options(size):
                return size
            case str() as text:
                return text

    return [describe(s) for s in (None, (1, 2, 3), (0, 1), {"k": 1, "j": 2}, Options(5), "s")]
