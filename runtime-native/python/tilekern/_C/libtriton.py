"""`nvidia.cublas.CublasLt`, against which Triton's users compare their matmuls. PyTorch makes the calls to cuBLAS."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any


class CublasLt:
    def __init__(self, workspace: Any) -> None:
        """PyTorch has a workspace of its own."""

    def matmul(self, a: Any, b: Any, out: Any) -> None:
        """out = a @ b.T"""
        import torch

        if a.element_size() == 1:
            one = torch.ones((), device=a.device)
            torch._scaled_mm(a, b.T, one, one, out_dtype=out.dtype, out=out)
        else:
            torch.matmul(a, b.T, out=out)

    def gemm(self, a: Any, b: Any, c: Any, out: Any, alpha: float, beta: float) -> None:
        """out = alpha * a @ b.T + beta * c"""
        import torch

        wide = [x.half() if x.element_size() == 1 else x for x in (c, a, b.T)]
        out.copy_(torch.addmm(*wide, alpha=alpha, beta=beta))


nvidia = SimpleNamespace(cublas=SimpleNamespace(CublasLt=CublasLt))
