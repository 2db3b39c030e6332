"""The parser against CPython's, on CPython's own standard library. TILEKERN_PYTHON_SOURCES names another folder."""

import ast
import os
import re
import struct
import subprocess
import sys
import sysconfig
import unicodedata
import warnings
from pathlib import Path

import pytest

from tests.commands.support import BIN

LIBRARY = Path(os.environ.get("TILEKERN_PYTHON_SOURCES", sysconfig.get_path("stdlib")))
SURROGATE = re.compile("[\ud800-\udfff]")
OPERATORS = dict(
    pair.split(":")
    for pair in "UAdd:+,USub:-,Invert:~,Not:not,Add:+,Sub:-,Mult:*,MatMult:@,Div:/,FloorDiv://,Mod:%,Pow:**,LShift:<<,"
    "RShift:>>,BitAnd:&,BitOr:|,BitXor:^,And:and,Or:or,Eq:==,NotEq:!=,Lt:<,LtE:<=,Gt:>,GtE:>=,Is:is,IsNot:is not,"
    "In:in,NotIn:not in".split(",")
)

pytestmark = pytest.mark.skipif(sys.version_info[:2] != (3, 12), reason="needs Python 3.12's trees")


def show_constant(value):
    if isinstance(value, str):
        return "str'" + SURROGATE.sub("\ufffd", value).encode().hex().upper()
    if isinstance(value, bytes):
        return "bytes'" + value.hex().upper()
    if isinstance(value, float | complex):
        kind, number = ("float", value) if isinstance(value, float) else ("imaginary", value.imag)
        return f"{kind}{struct.unpack('Q', struct.pack('d', number))[0]}"
    return f"large{value % 2**64}" if isinstance(value, int) and value >= 2**64 else str(value)


def show(node):
    """As print_trees.cpp does: every field, each name's place, and each statement's lines."""
    match node:
        case None:
            return "_"
        case list():
            return "[" + "".join(f"{show(item)} " for item in node) + "]"
        case str() | int():
            return str(node)
        case ast.Constant():
            return show_constant(node.value)
        case ast.Name():
            return f"{node.id}@{node.lineno}:{node.col_offset}"
        case ast.MatchSingleton():
            return f"(MatchValue {node.value})"
        case ast.JoinedStr():
            # CPython leaves empty strings in some format specs.
            return f"(JoinedStr {show([part for part in node.values if getattr(part, 'value', None) != ''])})"
        case ast.TypeAlias():
            node.name = node.name.id
    name = type(node).__name__
    if name in OPERATORS:
        return OPERATORS[name]
    fields = "".join(
        f" {show(value)}" for field, value in ast.iter_fields(node) if field not in ("ctx", "type_comment", "simple")
    )
    lines = f"{node.lineno}-{node.end_lineno}" if isinstance(node, ast.stmt) else ""
    return f"{lines}({name}{fields})"


def with_named_escapes_decoded(tree):
    """The parser leaves `\\N{...}` as written, and says so."""

    def decode(match):
        text = re.sub(r"\\N\{(.*?)\}", lambda name: unicodedata.lookup(name[1]), bytes.fromhex(match[1]).decode())
        return show_constant(text)

    return re.sub(r"named'([0-9A-F]*)", decode, tree)


def cpython_tree(path):
    """None for a file that CPython refuses."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(path.read_bytes())
            compile(tree, path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return None
    return show(tree.body)


@pytest.mark.parametrize("stride", [8, pytest.param(1, marks=pytest.mark.slow)], ids=["a part", "all"])
def test_the_trees_match(stride):
    paths = [path for path in sorted(LIBRARY.rglob("*.py")) if "site-packages" not in path.relative_to(LIBRARY).parts][
        ::stride
    ]
    ours = subprocess.run([BIN / "print_trees", *paths], capture_output=True, check=True).stdout.splitlines()
    compared, differing = 0, {}
    for path, line in zip(paths, ours, strict=True):
        if (expected := cpython_tree(path)) is None:
            continue
        compared += 1
        actual = with_named_escapes_decoded(line.decode(errors="replace"))
        if actual != expected:
            at = max(len(os.path.commonprefix([actual, expected])) - 60, 0)
            differing[str(path)] = (actual[at : at + 160], expected[at : at + 160])
    print(f"compared {compared} of {len(paths)} files", *differing.items(), sep="\n")
    assert compared > 50 and differing == {}
