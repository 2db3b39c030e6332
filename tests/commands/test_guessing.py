"""--guess: a launch for a kernel that nothing launches."""

import pytest

from tests.commands.support import ROOT, Shell

HEADER = "import torch\nimport triton\nimport triton.language as tl\n\n"


def bare(example):
    return (ROOT / "examples" / example).read_text().partition("\nif __name__")[0]


def guess(shell, text, **typed):
    defines = [word for name, value in typed.items() for word in ("-D", f"{name}={value}")]
    response = shell.tkc("-", "--guess", "--json", *defines, stdin=text).expect(0).json
    return response["compiled"]


def test_the_grid_and_the_tensors_follow_a_size(shell: Shell):
    compiled = guess(shell, bare("add.py"), size=10000)
    assert compiled["grid"] == [10, 1, 1] and compiled["arguments"]["out_ptr"] == "fp32[10000]"


def test_strides_follow_the_sizes_of_a_matmul(shell: Shell):
    compiled = guess(shell, bare("matmul.py"), M=300, N=200, K=70)
    wanted = {"a_ptr": "fp16[300, 70]", "b_ptr": "fp16[70, 200]", "c_ptr": "fp16[300, 200]"}
    wanted |= {"a_stride_m": "70", "a_stride_k": "1", "b_stride_k": "200", "c_stride_m": "200"}
    assert wanted.items() <= compiled["arguments"].items()
    assert compiled["grid"] == [3 * 2, 1, 1]


def test_a_block_that_holds_a_row_grows_with_it(shell: Shell):
    arguments = guess(shell, bare("softmax.py"), columns=781)["arguments"]
    assert (arguments["BLOCK"], arguments["x_stride"], arguments["x_ptr"]) == ("1024", "781", "fp32[128, 781]")


@pytest.mark.parametrize("example", ["add.py", "softmax.py", "layer_norm.py", "cross_entropy.py", "attention.py"])
def test_a_guess_stays_in_bounds(shell: Shell, example):
    outcome = shell.tkrun("-", "--guess", "--device", "cpu", stdin=bare(example)).expect(0, "are guesses")
    assert outcome.verdict.startswith("verdict: not checked")


def test_a_guess_is_varied_until_it_compiles(shell: Shell):
    kernel = """@triton.jit
def unpack(source, table, out, MODE: tl.constexpr, WIDTH: tl.constexpr):
    tl.static_assert(WIDTH == 48)
    tl.static_assert(MODE)
    row = tl.load(table + tl.program_id(0))
    tl.store(out + tl.arange(0, 16), tl.load(source + row * 16 + tl.arange(0, 16)) * WIDTH)
"""
    arguments = guess(shell, HEADER + kernel)["arguments"]
    assert arguments["WIDTH"] == "48" and arguments["table"].startswith("i32[")


def test_both_operands_of_a_scaled_dot_change_their_type(shell: Shell):
    kernel = """@triton.jit
def product(a_ptr, b_ptr, out_ptr, BLOCK_M: tl.constexpr, BLOCK_K: tl.constexpr):
    cells = tl.arange(0, BLOCK_M)[:, None] * BLOCK_K + tl.arange(0, BLOCK_K)[None, :]
    a, b = tl.load(a_ptr + cells), tl.load(b_ptr + cells)
    c = tl.dot_scaled(a, None, "e4m3", b.T, None, "e4m3")
    tl.store(out_ptr + cells, c)
"""
    arguments = guess(shell, HEADER + kernel)["arguments"]
    assert [arguments[name].partition("[")[0] for name in ("a_ptr", "b_ptr", "out_ptr")] == ["fp8e4nv"] * 2 + ["fp16"]


def test_an_error_in_the_kernel_is_not_guessed_away(shell: Shell):
    text = bare("add.py").replace("tl.store", "tl.stor")
    assert "stor" in shell.tkc("-", "--guess", "--json", stdin=text).json["error"]["message"]


def test_a_kernel_in_an_imported_file(shell: Shell):
    shell.write("ops/add.py", bare("add.py"))
    assert ".entry add_kernel" in shell.tkc(shell.write("main.py", "from ops import add\n"), "--guess").stdout


def test_host_code_that_fails_is_named(shell: Shell):
    text = bare("add.py") + "\nimport mydata\nadd_kernel[(1,)](mydata.x, mydata.y, mydata.out, 8, 8)\n"
    assert ".entry" in shell.tkc("-", "--guess", stdin=text).expect(0, "mydata", "are guesses").stdout


def test_a_function_that_launches_is_called_first(shell: Shell):
    text = bare("add.py") + "\ndef main():\n    add(torch.ones(5, device='cuda'), torch.ones(5, device='cuda'))\n"
    assert guess(shell, text)["arguments"]["size"] == "5"


@pytest.mark.parametrize(
    "opening",
    [
        "from library import Base\nclass Op(Base):\n    @staticmethod\n",
        "def make(width):\n",
        "from library import is_ready\nif is_ready():\n",
    ],
)
def test_a_kernel_that_host_code_cannot_reach(shell: Shell, opening):
    kernel = "    @triton.jit\n    def fill(out, value=library.LARGEST):\n        tl.store(out, value)\n"
    assert guess(shell, f"{HEADER}import library\n{opening}{kernel}")["kernel"] == "fill"


def test_a_kernel_that_needs_other_code_is_passed_over(shell: Shell):
    others = """from library import helper, cute
@cute.jit
def foreign(x): x.run()
@triton.jit
def first(out): tl.store(out, helper())
"""
    assert guess(shell, HEADER + others + bare("add.py"))["kernel"] == "add_kernel"
    shell.tkc("-", "--guess", stdin=HEADER + others).expect(1)
    shell.tkc("-", "--guess", "--kernel", "first", stdin=HEADER + others).expect(1, "cannot find the module 'library'")


def test_what_advances_a_pointer_is_no_tensor(shell: Shell):
    kernel = """@triton.jit
def walk(q, hop, T):
    p = q + tl.program_id(0) * T * hop + tl.arange(0, 16)
    for _ in range(T):
        tl.store(p, 1.0)
        p += hop
"""
    arguments = guess(shell, HEADER + kernel)["arguments"]
    assert arguments["q"].startswith("fp32[") and arguments["hop"].isdigit()


@pytest.mark.parametrize("module", ["library.ops", ".ops"])
def test_math_from_a_missing_module_is_tritons(shell: Shell, module):
    script = f"""from {module} import exp2, tanh
@triton.jit
def apply(x): tl.store(x, tanh(exp2(tl.load(x))))
x = torch.ones(1, device="cuda")
apply[(1,)](x)
torch.testing.assert_close(x, torch.tanh(torch.full((1,), 2.0, device="cuda")))
"""
    outcome = shell.tkrun("-", "--device", "cpu", stdin=HEADER + script).expect(0, "'exp2' is taken to be")
    assert outcome.verdict.startswith("verdict: not checked: 1 check holds")
    slip = script.replace(f"from {module} import exp2, tanh", "exp2 = tanh = tll.exp2")
    assert "tll" in shell.tkc("-", "--guess", "--json", stdin=HEADER + slip).json["error"]["message"]


def test_a_guess_that_cannot_launch_points_only_at_the_source(shell: Shell):
    old = "@triton.jit\ndef fill(out, **meta):\n    tl.store(out, meta['VALUE'])\n"
    shell.tkc("-", "--guess", stdin=HEADER + old).expect(1, "stdin.py:6:17", "unlike in Triton 1")
    stray = "@triton.heuristics({'VALUE': lambda args: 1})\n@triton.jit\ndef fill(out, n, **meta): pass\n"
    assert "__import__" not in shell.tkc("-", "--guess", stdin=HEADER + stray).expect(1, "VALUE").stderr
