"""A small profiler with the calls of Triton's Proton: the device's time in each named scope and each kernel of ours.

It times with events, so a figure includes the gaps between the kernels of a scope. There is one session at a time.
"""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tilekern import knobs
from tilekern.testing.timing import Stopwatch


def _new_node(name: str) -> dict[str, Any]:
    return {"frame": {"name": name, "type": "function"}, "metrics": {}, "children": []}


class _Session:
    def __init__(self, name: str) -> None:
        self.file = Path(f"{name}.hatchet")
        self.active = True
        self._open: list[tuple[str, Mapping[str, Any], Stopwatch]] = []
        self._closed: list[tuple[list[str], Mapping[str, Any], Stopwatch]] = []

    def enter(self, name: str, metrics: Mapping[str, Any]) -> None:
        self._open.append((name, metrics, Stopwatch()))

    def leave(self) -> None:
        path = [name for name, _, _ in self._open]
        _, metrics, stopwatch = self._open.pop()
        stopwatch.stop()
        self._closed.append((path, metrics, stopwatch))

    def enter_kernel(self, metadata: Any) -> None:
        if self.active:
            described = metadata.get()
            self.enter(described["name"], {k: v for k, v in described.items() if k.startswith(("flops", "bytes"))})

    def leave_kernel(self, metadata: Any) -> None:
        if self.active:
            self.leave()

    def tree(self) -> dict[str, Any]:
        """In Hatchet's format. A node's time includes its children's; its other metrics are its own."""
        root = _new_node("ROOT")
        for path, metrics, stopwatch in self._closed:
            node = root
            for name in path:
                if not any(child["frame"]["name"] == name for child in node["children"]):
                    node["children"].append(_new_node(name))
                node = next(child for child in node["children"] if child["frame"]["name"] == name)
            for name, value in {**metrics, "time (ns)": stopwatch.milliseconds() * 1e6, "count": 1}.items():
                node["metrics"][name] = node["metrics"].get(name, 0) + value
        root["metrics"]["time (ns)"] = sum(child["metrics"].get("time (ns)", 0) for child in root["children"])
        return root


_session: _Session | None = None


def start(name: str | None = None, **options: Any) -> int | None:
    """`finalize` writes NAME.hatchet."""
    global _session
    finalize()
    if knobs.proton.disable:
        return None
    _session = _Session(name or "proton")
    knobs.runtime.launch_enter_hook.add(_session.enter_kernel)
    knobs.runtime.launch_exit_hook.add(_session.leave_kernel)
    return 0


def activate(session: int | None = None) -> None:
    if _session is not None:
        _session.active = True


def deactivate(session: int | None = None) -> None:
    if _session is not None:
        _session.active = False


def finalize(session: int | None = None, output_format: str = "") -> None:
    global _session
    if _session is not None:
        ended, _session = _session, None
        knobs.runtime.launch_enter_hook.remove(ended.enter_kernel)
        knobs.runtime.launch_exit_hook.remove(ended.leave_kernel)
        ended.file.write_text(json.dumps([ended.tree()]), encoding="utf-8")


@contextlib.contextmanager
def scope(name: str, metrics: Mapping[str, float] | None = None) -> Iterator[None]:
    session = _session if _session is not None and _session.active else None
    if session is not None:
        session.enter(name, metrics or {})
    try:
        yield
    finally:
        if session is not None:
            session.leave()
