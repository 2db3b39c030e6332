"""Prints a profile as a tree."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

NANOSECONDS = {"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1.0}
RATE = re.compile(r"([gt]?)(flop|byte)(\d*)/s")
PREFIXES = {"": 1.0, "g": 1e9, "t": 1e12}


def _total(node: dict[str, Any], metric: str) -> float:
    return float(node["metrics"].get(metric, 0) + sum(_total(child, metric) for child in node["children"]))


def _value(node: dict[str, Any], metric: str) -> float:
    """A metric is "time/ms", "avg_time/us", a rate such as "tflop16/s" or "gbyte/s", or a name that was recorded."""
    time = float(node["metrics"].get("time (ns)", 0))
    quantity, _, unit = metric.partition("/")
    if quantity in ("time", "avg_time") and unit in NANOSECONDS:
        return time / NANOSECONDS[unit] / (node["metrics"].get("count", 1) if quantity == "avg_time" else 1)
    if rate := RATE.fullmatch(metric):
        prefix, work, bits = rate.groups()
        return _total(node, f"{work}s{bits}") / PREFIXES[prefix] / (time / 1e9) if time else math.nan
    return _total(node, metric)


def parse(metrics: Sequence[str], filename: str) -> tuple[dict[str, Any], list[str]]:
    return json.loads(Path(filename).read_text(encoding="utf-8"))[0], list(metrics)


def print_tree(tree: dict[str, Any], metrics: Sequence[str]) -> None:
    def show(node: dict[str, Any], depth: int) -> None:
        print(*(f"{_value(node, metric):12.3f}" for metric in metrics), "  " * depth, node["frame"]["name"])
        for child in node["children"]:
            show(child, depth + 1)

    print(*(f"{metric:>12}" for metric in metrics))
    show(tree, 0)
