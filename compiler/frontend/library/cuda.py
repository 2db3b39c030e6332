"""triton.language.extra.cuda: special registers, and the dependent launches of sm_90."""

import triton
import triton.language as tl


@triton.jit
def smid() -> tl.tensor:
    return tl.inline_asm_elementwise("mov.u32 $0, %smid;", "=r", [], tl.int32, True, 1)


@triton.jit
def globaltimer() -> tl.tensor:
    return tl.inline_asm_elementwise("mov.u64 $0, %globaltimer;", "=l", [], tl.int64, False, 1)


@triton.jit
def _grid_dependency(action: tl.constexpr) -> None:
    tl.static_assert(tl.target_info.cuda_capability_geq(9), f"gdc_{action}() needs sm_90 or later")
    tl.inline_asm_elementwise(f"griddepcontrol.{action}; mov.u32 $0, 0;", "=r", [], tl.int32, False, 1)


@triton.jit
def gdc_wait() -> None:
    _grid_dependency("wait")


@triton.jit
def gdc_launch_dependents() -> None:
    _grid_dependency("launch_dependents")
