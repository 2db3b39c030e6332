"""Links and files that the first version wrote open for ever, with the same results. Never regenerate them."""

import hashlib
import json
import subprocess
from pathlib import Path

import pytest

from scripts.toolchains import SCHEMA
from tests.commands.support import ROOT, Json, Shell, increment_repro, launch, literal
from tests.host.scripts import repro_of

FOLDER = Path(__file__).with_name("inputs") / "version1"
RESULTS = json.loads((FOLDER / "results.json").read_text())
SAVED = sorted([*FOLDER.glob("*.link"), *FOLDER.glob("*.tk.json")])
EVERY_RECIPE = ROOT / "tests/host/inputs/version1.tk.json"

VALIDATE = """
import json, sys, jsonschema
schema, documents = json.load(sys.stdin)
jsonschema.Draft202012Validator.check_schema(schema)
print(json.dumps([jsonschema.Draft202012Validator(schema).is_valid(document) for document in documents]))
"""


def valid(documents: list[Json]) -> list[bool]:
    schema = json.loads((ROOT / "docs/repro.schema.json").read_text())
    command = [str(SCHEMA.install() / "bin/python"), "-I", "-c", VALIDATE]
    return list(json.loads(subprocess.check_output(command, input=json.dumps([schema, documents]), text=True)))


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.name)
def test_it_opens_with_its_results(shell: Shell, path: Path) -> None:
    wanted = RESULTS[path.name.partition(".")[0]]
    response = shell.tkrun("-", "--json", "--save", "out", stdin=path.read_text()).expect(0).json
    assert (response["verdict"]["outcome"], len(response["run"]["comparisons"])) == ("matches", wanted["checks"])
    for name, digest in wanted["inputs"].items():
        assert hashlib.sha256((shell.folder / f"out/{name}.npy").read_bytes()).hexdigest().startswith(digest)
    tensors = {tensor["name"]: tensor for tensor in response["run"]["tensors"]}
    for name, output in wanted["outputs"].items():
        tensor = tensors[name]
        assert (tensor["dtype"], tensor["shape"]) == (output["dtype"], output["shape"])
        figures = [tensor["min"], tensor["max"], tensor["mean"], *map(float, tensor["first"])]
        assert figures == pytest.approx([output["min"], output["max"], output["mean"], *output["first"]], rel=2e-3)


def test_the_schema_takes_what_was_saved_and_what_is_written_now(shell: Shell) -> None:
    files = [json.loads(path.read_text()) for path in [*FOLDER.glob("*.tk.json"), EVERY_RECIPE]]
    written = [repro_of(shell, path.read_text() if path.suffix == ".link" else path) for path in [*SAVED, EVERY_RECIPE]]
    assert valid(files + written) == [True] * len(files + written)


def test_the_schema_refuses_what_tkrun_refuses(shell: Shell) -> None:
    three = literal("i32", [1, 2, 3])
    changes: list[Json] = [
        {"tilekern": 2},
        {"files": {}},
        *[{"files": {name: ""}} for name in ("../a.py", "/a.py", "a//b.py", "a/./b.py", "C:\\a.py", "~/a.py")],
        {"buffers": [{"name": "a/b", "bytes": 1}]},
        {"buffers": [{"name": "x"}]},
        {"steps": [{"sleep": 1}]},
        {"steps": [launch("increment", [1, 1, 1, 1])]},
        {"steps": [launch("increment", values={"buffer": "x", "dtype": "fp4"})]},
        {"steps": [launch("increment", values={"tensor": 1})]},
        {"steps": [{"check": "x", "actual": {"buffer": "x"}}]},
        {"recipes": [{"op": "fourier", "dtype": "i32", "shape": [3]}]},
        {"recipes": [{"op": "normal", "dtype": "fp32", "shape": [3]}]},
        {"recipes": [{"op": "add", "of": [three]}]},
    ]
    documents = [increment_repro([1, 2, 3]) | change for change in changes]
    assert [shell.replay(document).status for document in documents] == [2] * len(documents)
    assert valid([increment_repro([1, 2, 3]), *documents]) == [True] + [False] * len(documents)


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.stem)
def test_the_link_of_an_example_is_short(shell: Shell, script: Path) -> None:
    assert len(shell.tkrun("link", script).expect(0).stdout) < 4000
