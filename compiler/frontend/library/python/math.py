"""The part of `math` that is built on the rest."""

import math
from collections.abc import Iterable


def prod(iterable: Iterable[float], start: float = 1) -> float:
    for factor in iterable:
        start = start * factor
    return start


def gcd(*integers: int) -> int:
    divisor = 0
    for other in integers:
        while other:
            divisor, other = other, divisor % other
    return abs(divisor)


def lcm(*integers: int) -> int:
    multiple = 1
    for other in integers:
        multiple = multiple * other // (gcd(multiple, other) or 1)
    return abs(multiple)


def isqrt(n: int) -> int:
    root = int(math.sqrt(n)) + 1
    while root * root > n:
        root = (root + n // root) // 2
    while (root + 1) ** 2 <= n:
        root += 1
    return root


def factorial(n: int) -> float:
    return prod(range(2, n + 1))


def comb(n: int, k: int) -> int:
    ways = int(k <= n)
    for i in range(min(k, n - k)):
        ways = ways * (n - i) // (i + 1)
    return ways


def pow(x: float, y: float) -> float:
    return float(x) ** y


def exp2(x: float) -> float:
    return 2.0**x


def ldexp(x: float, i: int) -> float:
    return x * 2.0**i


def hypot(*coordinates: float) -> float:
    return math.sqrt(sum(x * x for x in coordinates))


def radians(x: float) -> float:
    return x * (math.pi / 180)


def degrees(x: float) -> float:
    return x * (180 / math.pi)


def isclose(a: float, b: float, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    return a == b or (math.isfinite(a - b) and abs(a - b) <= max(rel_tol * max(abs(a), abs(b)), abs_tol))
