"""What is measured: calls of the host functions in examples/, which both compilers get as the same text."""

import importlib.util
import json
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import triton

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Workload:
    name: str
    example: str  # Names the file, its host function and, with "_kernel", its kernel.
    arguments: str
    reference: Callable[..., torch.Tensor]
    tolerance: tuple[float, float]  # Relative and absolute.
    work: float  # Over the seconds taken, it gives `unit`.
    unit: str

    @property
    def path(self) -> Path:
        return ROOT / "examples" / f"{self.example}.py"


def _half(*shape: int) -> str:
    return f"torch.randn({shape}, dtype=torch.float16)"


def _layer_norm(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.layer_norm(x.float(), weight.shape, weight.float(), bias.float())


def _attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool) -> torch.Tensor:
    return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=causal)


_QKV = ", ".join([_half(4, 32, 4096, 128)] * 3)
_ATTENTION_TFLOP = 4 * (4 * 32) * 4096**2 * 128 / 1e12

# fmt: off
WORKLOADS = (
    Workload("add", "add", "torch.randn(2**27), torch.randn(2**27)", torch.add, (0, 0), 3 * 4 * 2**27 / 1e9, "GB/s"),
    Workload("softmax", "softmax", "torch.randn(16384, 4096)", lambda x: torch.softmax(x, 1), (1e-4, 0),
             2 * 4 * 16384 * 4096 / 1e9, "GB/s"),
    Workload("layer_norm", "layer_norm", f"{_half(16384, 8192)}, {_half(8192)}, {_half(8192)}", _layer_norm,
             (2e-3, 1e-3), 2 * 2 * 16384 * 8192 / 1e9, "GB/s"),
    Workload("matmul", "matmul", f"{_half(4096, 4096)}, {_half(4096, 4096)}", lambda a, b: a.float() @ b.float(),
             (2e-3, 2e-2), 2 * 4096**3 / 1e12, "TFLOP/s"),
    Workload("attention", "attention", f"{_QKV}, False", _attention, (4e-3, 2e-3), _ATTENTION_TFLOP, "TFLOP/s"),
    Workload("attention_causal", "attention", f"{_QKV}, True", _attention, (4e-3, 4e-3), _ATTENTION_TFLOP / 2,
             "TFLOP/s"),
)
# fmt: on


class Launch:
    """The launch that a workload's host function makes. It stands in for the kernel, and so records it."""

    def __init__(self, workload: Workload, device: str) -> None:
        spec = importlib.util.spec_from_file_location(workload.example, workload.path)
        assert spec is not None and spec.loader is not None
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        kernel = getattr(module, f"{workload.example}_kernel")
        tuned = isinstance(kernel, triton.runtime.Autotuner)
        self.function = kernel.fn if tuned else kernel
        self.configs: list[dict[str, Any]] = [config.all_kwargs() for config in kernel.configs] if tuned else [{}]

        setattr(module, f"{workload.example}_kernel", self)
        torch.manual_seed(0)
        with torch.device(device):
            self.inputs = eval(f"[{workload.arguments}]", {"torch": torch})
        self.output = getattr(module, workload.example)(*self.inputs)

    def __getitem__(self, grid: Any) -> Callable[..., None]:
        def record(*positional: Any, **named: Any) -> None:
            self.grid = grid
            self.arguments = {**dict(zip(self.function.arg_names, positional)), **named}

        return record

    def label(self, config: int) -> str:
        settings = self.configs[config]
        blocks = "x".join(str(value) for name, value in settings.items() if name in self.function.arg_names)
        return f"{blocks} w{settings['num_warps']} s{settings['num_stages']}".strip() if settings else "-"


def run_tkc(tkc: Path, workload: Workload, config: int, *options: str) -> Any:
    """tkc's JSON response for the same call. Raises RuntimeError with its message."""
    choice = ["--call", f"{workload.example}({workload.arguments})", *(["--config", str(config)] if config else [])]
    done = subprocess.run([tkc, workload.path, *choice, *options, "--json"], capture_output=True, text=True)
    response = json.loads(done.stdout or "{}")
    if done.returncode != 0:
        raise RuntimeError(response.get("error", {}).get("rendered") or f"status {done.returncode}: {done.stderr}")
    return response
