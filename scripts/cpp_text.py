"""Writing data as C++ source."""

from __future__ import annotations

_ESCAPES = {ord("\n"): "\\n", ord("\t"): "\\t", ord('"'): '\\"', ord("\\"): "\\\\", ord("?"): "\\?"}
_SPELLINGS = [_ESCAPES.get(byte, chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}") for byte in range(256)]


def string_literal(data: bytes) -> str:
    """A C++ string literal of exactly these bytes, one piece to a line."""
    lines = data.splitlines(keepends=True) or [b""]
    return "\n".join('"' + "".join(_SPELLINGS[byte] for byte in line) + '"' for line in lines)
