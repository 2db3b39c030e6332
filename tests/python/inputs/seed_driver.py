"""Runs the seeds that come from FlagGems, with stand-ins for what they import of it. The argument is their folder."""

import runpy
import sys
from types import ModuleType, SimpleNamespace

import torch
import triton
import triton.language as tl


@triton.jit
def program_id(axis):
    return tl.program_id(axis).to(tl.int64)


@triton.jit
def num_programs(axis):
    return tl.num_programs(axis).to(tl.int64)


def module(name, **members):
    sys.modules[name] = ModuleType(name)
    vars(sys.modules[name]).update(members)
    return sys.modules[name]


configs = [triton.Config({"BLOCK_SIZE": 1 << bits}, num_warps=1) for bits in range(6, 15)]
module("flag_gems", runtime=module("flag_gems.runtime", torch_device_fn=torch.cuda, get_tuned_config=lambda _: configs))
extension = SimpleNamespace(program_id=program_id, num_programs=num_programs)
module("flag_gems.utils", triton_lang_extension=extension, broadcastable=lambda a, b: True)
module("flag_gems.utils.libentry", libentry=lambda: lambda kernel: kernel)
module("vendor", __path__=[], utils=module("vendor.utils", TOTAL_CORE_NUM=5))
seed = lambda name: runpy.run_path(f"{sys.argv[1]}/{name}.py", run_name=f"vendor.ops.{name}")

repeat = seed("repeat")["repeat"]
for rank in range(1, 6):
    x, counts = torch.randn((3, 5, 2, 3, 2)[:rank], device="cuda"), (2, 4, 3, 1, 2)[:rank]
    assert torch.equal(repeat(x, counts), x.repeat(counts))

x = torch.randn(37, 29, device="cuda")
assert torch.equal(seed("masked_select")["masked_select"](x, x > 0.3), torch.masked_select(x, x > 0.3))

found = runpy.run_path(f"{sys.argv[1]}/dot_under_if.py", run_name="__main__")
x, weights = found["input"].float(), found["kernel"].float()
torch.testing.assert_close(found["output"].float(), x @ weights[1] + x @ weights[2], rtol=2e-3, atol=2e-3)
print("ok")
