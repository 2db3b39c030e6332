"""Writes the table behind compiler/support/embedded.h: python -m scripts.embed_files OUTPUT FILE..."""

from __future__ import annotations

import sys
from pathlib import Path

from scripts.common import ROOT, write_atomically
from scripts.cpp_text import string_literal


def table_row(path: Path) -> str:
    data = path.read_bytes()
    name = path.resolve().relative_to(ROOT).as_posix()
    return f"EmbeddedFile{{{string_literal(name.encode())}, {{\n{string_literal(data)}, {len(data)}}}}},\n"


def main(output: str, *files: str) -> None:
    rows = "".join(table_row(Path(file)) for file in sorted(files))
    write_atomically(Path(output), f"constexpr std::array<EmbeddedFile, {len(files)}> kFiles = {{\n{rows}}};\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
