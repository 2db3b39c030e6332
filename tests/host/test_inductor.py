"""What `torch.compile` writes, pasted as it is. tests/python/test_torch_compile.py has PyTorch write it."""

import pytest

from tests.commands.support import Shell

IMPORTS = """\
import torch
import triton
import triton.language as tl
from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.hints import DeviceProperties, ReductionHint
triton_helpers.set_driver_to_gpu()
"""

KERNEL = f"""{IMPORTS}
@triton_heuristics.persistent_reduction(
    size_hints={{'x': 64, 'r0_': 32}},
    reduction_hint=ReductionHint.INNER,
    filename=__file__,
    triton_meta={{'signature': {{'in_ptr0': '*fp16', 'out_ptr0': '*fp16', 'xnumel': 'i32', 'r0_numel': 'i32',
        'XBLOCK': 'constexpr'}}, 'device': DeviceProperties(type='cuda', index=0), 'constants': {{}},
        'configs': [{{(0,): [['tt.divisibility', 16]]}}]}},
    inductor_meta={{'grid_type': 'Grid1D', 'autotune_hints': set()}}
)
@triton.jit
def triton_(in_ptr0, out_ptr0, xnumel, r0_numel, XBLOCK : tl.constexpr):
    xindex = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)[:, None]
    tmp0 = tl.load(in_ptr0 + 32*xindex + tl.arange(0, 32)[None, :], xindex < xnumel)
    tl.store(out_ptr0 + xindex, triton_helpers.max2(tmp0, 1)[:, None], xindex < xnumel)
"""

MODULE = f"""\
import torch
from torch._inductor.async_compile import AsyncCompile
from torch._C import _cuda_getCurrentRawStream as get_raw_stream
empty_strided_cuda = torch._C._dynamo.guards._empty_strided_cuda
reinterpret_tensor = torch._C._dynamo.guards._reinterpret_tensor
async_compile = AsyncCompile()
triton_per_fused_amax_0 = async_compile.triton('triton_', '''
{KERNEL}''', device_str='cuda')
async_compile.wait(globals())

def call(args):
    with torch.cuda._DeviceGuard(0):
        buf0 = empty_strided_cuda((50, ), (1, ), torch.float16)
        triton_per_fused_amax_0.run(args[0], buf0, 50, 32, stream=get_raw_stream(0))
    return reinterpret_tensor(buf0, (50, 1), (1, 1), 0)

if __name__ == "__main__":
    from torch._dynamo.testing import rand_strided
    x = rand_strided((50, 32), (32, 1), device='cuda:0', dtype=torch.float16)
    torch.testing.assert_close(call([x]), x.amax(1, keepdim=True))
"""
LOG_PREFIX = "V0102 03:04:05.678000 9 torch/_inductor/graph.py:2345] [0/0] [__output_code] "
LOG = "".join(f"{LOG_PREFIX}{line}\n" for line in ["Output code: ", *MODULE.splitlines()])


def test_a_lone_kernel_compiles_with_the_types_of_its_decorator(shell: Shell) -> None:
    path = shell.write("kernel.py", KERNEL)
    assert "in_ptr0=*fp16:16, out_ptr0=*fp16, xnumel=i32" in shell.tkc(path, "--list").expect(0).stdout
    assert ".entry triton_" in shell.tkc(path, "-D", "XBLOCK=8").expect(0).stdout
    assert "paste all of Inductor's output" in shell.tkrun(path).stderr


@pytest.mark.parametrize("text", [MODULE, LOG], ids=["module", "log"])
def test_the_whole_output_runs_in_every_config(shell: Shell, text: str) -> None:
    for config in "012":
        assert "verdict: matches" in shell.tkrun(shell.write("output.py", text), "--config", config).expect(0).stdout


def test_an_error_in_a_quoted_kernel_has_its_line(shell: Shell) -> None:
    text = MODULE.replace("tl.load", "tl.lod")
    line = text[: text.index("tl.lod")].count("\n") + 1
    assert f"output.py:{line}:" in shell.tkc(shell.write("output.py", text)).expect(1).stderr


# What a kernel stores, given the rows `x` and `i` and the columns `c`; and PyTorch's answer.
HELPERS = [
    ("h.div_floor_integer(i, -3)", "i // -3"),
    ("h.remainder_integer(i, -3)", "i % -3"),
    ("h.minimum(x, 0.0)", "x.clamp(max=0)"),
    ("h.max_with_index(i, c + 0 * i, 1)[1][:, None]", "i.argmax(1, keepdim=True)"),
    ("h.min_with_index(i, c + 0 * i, 1)[1][:, None]", "i.argmin(1, keepdim=True)"),
    ("h.prod(x, 1)[:, None]", "x.prod(1, keepdim=True)"),
    ("h.any(i == 7, 1)[:, None]", "(i == 7).any(1, keepdim=True)"),
    ("h.select_one(x, c == 5, 1, keep_dims=True)", "x[:, 5:6]"),
    ("h.welford(x, 0 * x, 0 * x + 1, 1)[1][:, None]", "15 * x.var(1, keepdim=True)"),
    ("h.welford_reduce(x, 0 * x + 1, 0 * x, 0 * x + 1, False)[1]", "(x - 1) ** 2 / 2"),
    ("h.online_softmax_reduce(x, 0 * x + 1, 1, False)[1][:, None]", "1 / x.softmax(1).amax(1, keepdim=True)"),
    ("h.online_softmax_combine(x, 0 * x + 1, 0 * x, True)[1]", "1 + (-x.abs()).exp()"),
    ("h.frexp(x)[0] * tl.exp2(h.frexp(x)[1].to(tl.float32))", "x"),
    ("h.sort_with_index(i, c, None, 1, stable=True)[1]", "i.sort(1)[1]"),
    ("h.sort_with_index(x, c, 11, 1, descending=True)[0]", "torch.cat([-(-x[:, :11]).sort(1)[0], x[:, 11:]], 1)"),
    ("h.bucketize_binary_search(i, B, 5, 5, 1, 0, tl.int32, True, None, None, None)", "(i[..., None] >= b).sum(2)"),
    ("h.bucketize_binary_search(i, B, 5, 5, 1, 0, tl.int32, False, None, None, None)", "(i[..., None] > b).sum(2)"),
]


def test_the_helpers_agree_with_pytorch(shell: Shell) -> None:
    stores = "".join(f"    tl.store(OUT + {64 * n} + at, {value})\n" for n, (value, _) in enumerate(HELPERS))
    checks = "".join(
        f"torch.testing.assert_close(out[{n}], ({want}).float().expand(4, 16))\n" for n, (_, want) in enumerate(HELPERS)
    )
    script = f"""{IMPORTS}h = triton_helpers
@triton.jit
def kernel(X, I, B, OUT):
    c = tl.arange(0, 16)[None, :]
    at = tl.arange(0, 4)[:, None] * 16 + c
    x, i = tl.load(X + at), tl.load(I + at)
{stores}
x, i, b = torch.randn(4, 16), torch.randint(-8, 8, (4, 16)), torch.tensor([-6, -2, -2, 0, 5])
out = torch.empty({len(HELPERS)}, 4, 16)
kernel[(1,)](x, i, b, out)
{checks}"""
    assert f"matches: {len(HELPERS)} checks hold" in shell.tkrun(shell.write("helpers.py", script)).expect(0).stdout


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_programs_that_wait_for_each_other(shell: Shell, dtype: str) -> None:
    scan = "lookback(S.to(tl.pointer_type(tl.uint64)), x, p, add, tl.uint32, tl.uint64)"
    scan = scan if dtype == "int32" else "lookback_64(S.to(tl.pointer_type(tl.uint64)), x, p, add)"
    script = f"""{IMPORTS}
@triton.jit
def add(a, b):
    return a + b

@triton.jit
def kernel(X, S, COUNTER, SUMS, OUT):
    p = tl.program_id(0)
    x = tl.load(X + p)
    tl.store(SUMS + p, x + triton_helpers.exclusive_scan_decoupled_{scan})
    triton_helpers.x_grid_barrier(COUNTER.to(tl.pointer_type(tl.uint32)))
    tl.store(OUT + p, tl.load(SUMS + 5 - p))

x = torch.randint(-100, 100, (6,), dtype=torch.{dtype})
out = torch.empty_like(x)
kernel[(6,)](x, torch.zeros(18, dtype=torch.int64), torch.zeros(1, dtype=torch.int32), torch.empty_like(x), out)
torch.testing.assert_close(out, x.cumsum(0).flip(0).to(x.dtype))
"""
    assert "verdict: matches" in shell.tkrun(shell.write("scan.py", script)).expect(0).stdout
