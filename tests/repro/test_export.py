import ast
import json
from pathlib import Path

import pytest

from tests.commands.support import ROOT, Shell, increment_repro, launch, literal, repro
from tests.host.scripts import write
from tests.repro.support import python

# Runs each script in one process, since importing PyTorch takes longer than they do.
RUN_ALL = """
import runpy, sys
for script in sys.argv[1:]:
    runpy.run_path(script, run_name="__main__")
"""

FORMS = """
import collections, os
import torch, triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor
from flag_gems.utils import libentry

Pair = collections.namedtuple("Pair", "data scale")
os.remove("host code must not run")

def make(shift):
    @triton.jit
    def inner(v):
        return v + 1

    @libentry()
    @triton.heuristics({"N": lambda args: 16})
    @triton.jit
    def view(pair, blocks, out, N: tl.constexpr, T: tl.constexpr):
        i = tl.arange(0, N)
        row = blocks.load([1, 0]).reshape(N).to(T)
        tl.store(out + 2 * i, inner(tl.load(pair.data + i) * pair.scale) + row + shift)
    return view

x = torch.rand(17, device="cuda")[1:]
table = torch.randn(4, 16, device="cuda").to(torch.float8_e4m3fn)
out = torch.zeros(32, device="cuda")
for shift in (1, 2):
    make(shift)[(1,)](Pair(x, 2.0), TensorDescriptor.from_tensor(table, [1, 16]), out, T=tl.float32)
    torch.testing.assert_close(out[::2], x * 2 + 1 + table[1].float() + shift)
    out[::2] = 7
"""


def export_all(shell: Shell, inputs: list[str | Path]) -> list[str]:
    names = [f"exported{number}.py" for number in range(len(inputs))]
    for name, given in zip(names, inputs):
        shell.tkrun("export", given, "-o", name).expect(0)
    return names


def inputs_that_pass(shell: Shell) -> list[str | Path]:
    folder = Path(__file__).with_name("inputs")
    forms = shell.write("forms.py", FORMS.replace("os.remove", "os.path.exists"))
    return [ROOT / "tests/host/inputs/version1.tk.json", folder / "version1/modules.tk.json", forms]


def test_scripts_compute_every_recipe_and_kind_of_argument(shell: Shell) -> None:
    scripts = export_all(shell, [*inputs_that_pass(shell), *sorted((ROOT / "examples").glob("*.py"))])
    assert "os.path" not in (shell.folder / scripts[2]).read_text()
    assert python(shell, "-m", "tilekern", "-c", RUN_ALL, *scripts).expect(0).stdout == "ok\n" * len(scripts)


@pytest.mark.slow
def test_the_real_triton_runs_them(real_triton: Shell) -> None:
    real_triton.environment["TRITON_INTERPRET"] = "1"
    scripts = export_all(real_triton, [*inputs_that_pass(real_triton)[:2], ROOT / "examples/add.py"])
    assert python(real_triton, "-c", RUN_ALL, *scripts).expect(0).stdout == "ok\n" * len(scripts)


def test_names_and_strings_stay_data(shell: Shell) -> None:
    odd = "'\"\\\n); planted() # ```\r\u2028 coding: utf-7"
    source = "import triton\n@triton.jit\ndef keep(x, text, pair):\n    pass\n"
    step = launch("keep", x={"buffer": "if"}, text=odd, pair={"fields": {odd: 1}, "class": odd})
    check = {"check": odd, "actual": {"buffer": "if"}, "expected": literal("i32", [1])}
    seen = [{"compiler": odd, "device": odd, "outcome": odd, "message": odd, "versions": {odd: odd}}]
    steps = [step | {"options": {odd: odd}, "config": odd}, check]
    text = json.dumps(repro({"if": literal("i32", [1])}, steps, source, notes=[odd], observations=seen))

    nodes = list(ast.walk(ast.parse(shell.tkrun("export", "-", stdin=text).expect(0).stdout.encode())))
    assert "planted" not in {node.id for node in nodes if isinstance(node, ast.Name)}
    assert odd in {node.value for node in nodes if isinstance(node, ast.Constant)}

    markdown = shell.tkrun("export", "-", "--markdown", stdin=text).expect(0).stdout
    outside = markdown.split("\n``````")[::2]
    assert len(outside) == 3 and "planted" not in "".join(outside)


@pytest.mark.parametrize("code", ["1); planted(", "1\nplanted()", ""])
def test_a_python_argument_is_one_expression(shell: Shell, code: str) -> None:
    document = increment_repro([1])
    document["steps"][0]["args"]["BLOCK"] = {"python": code}
    shell.tkrun("export", "-", stdin=json.dumps(document)).expect(2, "not a Python expression")


def test_markdown_holds_a_link_that_runs(shell: Shell) -> None:
    shell.tkrun("export", ROOT / "examples/add.py", "-o", "issue.md").expect(0)
    body = (shell.folder / "issue.md").read_text()
    assert "```python" in body and "matches" in shell.tkrun("-", stdin=body.split("\n")[2]).expect(0).verdict


def test_what_cannot_run_is_refused(shell: Shell) -> None:
    shell.tkrun("export", write(shell, "")).expect(2, "no launch")
    shell.tkrun("export", write(shell, "x = torch.rand(4).cuda(); x.numpy().fill(1); twice(x)")).expect(
        2, "cannot export"
    )


def test_a_gluon_kernel_with_descriptors_and_layouts(shell: Shell) -> None:
    shell.tkrun("export", ROOT / "tests/gluon/inputs/queues.py", "--call", "matmul()", "-o", "exported.py").expect(0)
    assert python(shell, "-m", "tilekern", "--device", "sim:sm_90a", "exported.py").expect(0).stdout == "ok\n"
