"""What every generated program starts with, after the definitions of `bump` and `seen`."""

import contextlib
import copy  # noqa: F401
import enum
import functools
import itertools  # noqa: F401
import sys  # noqa: F401
import unittest  # noqa: F401

import torch
import torch.nn.functional as F  # noqa: F401

n, items, state, r = 1, [3, -1, 2], {"k": 2, "calls": 0}, torch.zeros(1)
alias, stream = [5], iter([4, 0, 7, 1])


def count():
    state["calls"] += 1
    return state["calls"]


def digest(values):
    return sum((place + 1) * value for place, value in enumerate(values))


def counted(length):
    for place in range(length):
        yield count() + place
    state["k"] += 1


def guarded(values):
    try:
        yield from values
    except KeyError:
        pass
    else:
        yield state["k"]


@contextlib.contextmanager
def changed(value):
    before, state["k"] = state["k"], value
    try:
        yield before
    finally:
        state["k"] = before + 1


@functools.lru_cache(maxsize=2)
def remembered(key):
    return key + count()


def wanted(right):
    return torch.arange(3.0, dtype=torch.float64) + (0 if right else 1)


class Box:
    def __init__(self, size):
        self.size, self.tensor = size, torch.zeros(2)

    @functools.cached_property
    def cached(self):
        return self.size + count()

    def __iadd__(self, other):
        self.size += other
        return self

    def __neg__(self):
        return Box(-self.size)


class Countdown:
    def __init__(self, start):
        self.left = start

    def __iter__(self):
        return self

    def __next__(self):
        if self.left == 0:
            raise StopIteration
        self.left -= 1
        return self.left


class Mode(enum.Enum):
    A, B, C = 1, 2, 2


class Base:
    def order(self):
        return 1


class Left(Base):
    def order(self):
        return super().order() * 10 + 2


class Right(Base):
    def order(self):
        return super().order() * 10 + 3


class Both(Left, Right):
    pass


class Layer(torch.nn.Module):
    def size(self):
        return 2 if self.training else 1


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.ModuleList([torch.nn.Linear(2, 2), Layer()])
        self.weight = torch.nn.Parameter(torch.full((2,), 1.0))
        self.register_buffer("total", torch.ones(2, dtype=torch.int32))
        self.plain = torch.full((2,), 1 + 2**-12)


class Scale(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 2

    @staticmethod
    def backward(ctx, gradient):
        return gradient * (2 if gradient.is_contiguous() else 4)


box = Box(2)
