import dataclasses
import enum
import functools
import itertools
import math


@dataclasses.dataclass
class P:
    x: int = 0

    @property
    def y(self):
        return math.ceil(math.log2(self.x + 1))


class E(enum.Enum):
    A = 1


class Q(P):
    def __add__(self, o):
        return Q(super().y + o)


def g(n, *a, k=1, **kw):
    try:
        yield from itertools.product(range(n), a)
        raise ValueError(k)
    except ValueError as e:
        yield str(e)
    finally:
        n = 0


for v in functools.partial(g, 2)(Q(3) + 1, E.A):
    match v:
        case (0, P(x=w)) if (z := w):
            continue
        case [*_] | {"a": 1} | str():
            break
