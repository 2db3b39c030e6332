"""The finite iterators. All are evaluated at once."""

from collections.abc import Iterator
from typing import Any


def product(*iterables: Any, repeat: int = 1) -> Iterator[Any]:
    rows = [()]
    for column in [list(iterable) for iterable in iterables] * repeat:
        rows = [(*row, value) for row in rows for value in column]
    return iter(rows)


def chain(*iterables: Any) -> Iterator[Any]:
    return (value for iterable in iterables for value in iterable)


chain.from_iterable = lambda iterables: chain(*iterables)


def accumulate(iterable: Any, func: Any = lambda a, b: a + b, *, initial: Any = None) -> Iterator[Any]:
    totals = [] if initial is None else [initial]
    for value in iterable:
        totals.append(func(totals[-1], value) if totals else value)
    return iter(totals)


def permutations(iterable: Any, r: int | None = None) -> Iterator[Any]:
    pool = list(iterable)
    picks = [()]
    for _ in range(len(pool) if r is None else r):
        picks = [(*pick, i) for pick in picks for i in range(len(pool)) if i not in pick]
    return (tuple(pool[i] for i in pick) for pick in picks)


def combinations(iterable: Any, r: int) -> Iterator[Any]:
    pool = list(iterable)
    picks = [()]
    for _ in range(r):
        picks = [(*pick, i) for pick in picks for i in range(pick[-1] + 1 if pick else 0, len(pool))]
    return (tuple(pool[i] for i in pick) for pick in picks)


def zip_longest(*iterables: Any, fillvalue: Any = None) -> Iterator[Any]:
    columns = [list(iterable) for iterable in iterables]
    length = max(map(len, columns), default=0)
    return zip(*[column + [fillvalue] * (length - len(column)) for column in columns], strict=True)


def pairwise(iterable: Any) -> Iterator[Any]:
    values = list(iterable)
    return ((values[i - 1], values[i]) for i in range(1, len(values)))


def islice(iterable: Any, *bounds: int | None) -> Iterator[Any]:
    return iter(list(iterable)[slice(*bounds)])


def repeat(value: Any, times: int) -> Iterator[Any]:
    return iter([value] * times)


def starmap(function: Any, iterable: Any) -> Iterator[Any]:
    return (function(*arguments) for arguments in iterable)
