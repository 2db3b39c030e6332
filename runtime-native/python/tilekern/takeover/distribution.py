"""What `importlib.metadata` says of Triton while Tilekern stands in for it."""

from __future__ import annotations

import os
from importlib.metadata import Distribution
from pathlib import Path

import tilekern


class TritonDistribution(Distribution):
    def read_text(self, filename: str) -> str | None:
        metadata = f"Metadata-Version: 2.1\nName: triton\nVersion: {tilekern.__version__}\nSummary: Tilekern\n"
        return metadata if filename == "METADATA" else None

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        return Path(tilekern.__file__).parent.parent / path
