"""What is measured: calls of the host functions in examples/, which both compilers get as the same text."""

import builtins
import functools
import json
import math
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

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
    vendor: Callable[..., object] | None = None  # The same work by cuBLAS or cuDNN.

    @property
    def path(self) -> Path:
        return ROOT / "examples" / f"{self.example}.py"


def _half(*shape: int) -> str:
    return f"torch.randn({shape}, dtype=torch.float16)"


def _layer_norm(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.layer_norm(x.float(), weight.shape, weight.float(), bias.float())


def _layer_norm_dx(
    dy: torch.Tensor, x: torch.Tensor, weight: torch.Tensor, mean: torch.Tensor, scale: torch.Tensor
) -> torch.Tensor:
    normalised, pull = (x - mean[:, None]) * scale[:, None], dy.float() * weight
    return (pull - normalised * (pull * normalised).mean(1, keepdim=True) - pull.mean(1, keepdim=True)) * scale[:, None]


def _rms_norm(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.rms_norm(x.float(), weight.shape, weight.float(), 1e-6)


def _cross_entropy(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.cross_entropy(logits.float(), labels, reduction="none")


def _attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool) -> torch.Tensor:
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.CUDNN_ATTENTION):
        return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=causal)


@functools.lru_cache(maxsize=1)
def _traced_attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> tuple[torch.Tensor, list[torch.Tensor]]:
    leaves = [each[None].detach().requires_grad_() for each in (q, k, v)]
    return _attention(leaves[0], leaves[1], leaves[2], True), leaves


def _attention_backward(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, do: torch.Tensor, *_: object) -> object:
    """cuDNN works `drift` out for itself, which the example is given."""
    out, leaves = _traced_attention(q, k, v)
    return torch.autograd.grad(out, leaves, do[None], retain_graph=True)


def _gradients(
    q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, do: torch.Tensor, log_sum: torch.Tensor, drift: torch.Tensor
) -> torch.Tensor:
    """The example's formulas, which hold for any `log_sum` and `drift`, a head at a time."""
    scale, heads = q.shape[-1] ** -0.5, []
    for q1, k1, v1, do1, log_sum1, drift1 in zip(q.float(), k.float(), v.float(), do.float(), log_sum, drift):
        p = torch.exp(q1 @ k1.T * scale - log_sum1[:, None] * math.log(2)).tril()
        ds = p * (do1 @ v1.T - drift1[:, None]) * scale
        heads.append(torch.stack([ds @ k1, ds.T @ q1, p.T @ do1]))
    return torch.stack(heads, dim=1)


def _matmul(name: str, m: int, n: int, k: int) -> Workload:
    arguments, flop = f"{_half(m, k)}, {_half(k, n)}", 2 * m * n * k / 1e12
    return Workload(name, "matmul", arguments, lambda a, b: a.float() @ b.float(), (2e-3, 4e-2), flop, TFLOPS, torch.mm)


def _forward(head_dim: int, causal: bool) -> Workload:
    name = f"attention{'_causal' * causal}{'_64' * (head_dim == 64)}"
    arguments = ", ".join([*[_half(4, 32, 4096, head_dim)] * 3, str(causal)])
    flop = 4 * (4 * 32) * 4096**2 * head_dim / 1e12 / (1 + causal)
    return Workload(name, "attention", arguments, _attention, (4e-3, 4e-3), flop, TFLOPS, _attention)


TFLOPS = "TFLOP/s"
_SQUARE = _half(4096, 4096)
_FLOAT8 = "torch.randn(4096, 4096).to(torch.float8_e4m3fn)"
_CUBE = 2 * 4096**3 / 1e12

# fmt: off
WORKLOADS = (
    Workload("add", "add", "torch.randn(2**27), torch.randn(2**27)", torch.add, (0, 0), 3 * 4 * 2**27 / 1e9, "GB/s"),
    Workload("softmax", "softmax", "torch.randn(16384, 4096)", lambda x: torch.softmax(x, 1), (1e-4, 0),
             2 * 4 * 16384 * 4096 / 1e9, "GB/s"),
    Workload("layer_norm", "layer_norm", f"{_half(16384, 8192)}, {_half(8192)}, {_half(8192)}", _layer_norm,
             (2e-3, 1e-3), 2 * 2 * 16384 * 8192 / 1e9, "GB/s"),
    Workload("layer_norm_backward", "layer_norm_backward",
             ", ".join([*[_half(16384, 8192)] * 2, _half(8192), "torch.randn(16384)", "torch.rand(16384)"]),
             _layer_norm_dx, (2e-3, 1e-3), 3 * 2 * 16384 * 8192 / 1e9, "GB/s"),
    Workload("rms_norm", "rms_norm", f"{_half(16384, 8192)}, {_half(8192)}", _rms_norm, (2e-3, 1e-3),
             2 * 2 * 16384 * 8192 / 1e9, "GB/s"),
    Workload("cross_entropy", "cross_entropy", f"{_half(4096, 65536)}, torch.randint(0, 65536, (4096,))",
             _cross_entropy, (1e-4, 1e-4), 2 * 4096 * 65536 / 1e9, "GB/s"),
    _matmul("matmul", 4096, 4096, 4096),
    _matmul("matmul_8192", 8192, 8192, 8192),
    _matmul("matmul_4097", 4097, 4097, 4097),
    _matmul("matmul_skinny", 16, 4096, 14336),
    Workload("persistent", "persistent_matmul", f"{_SQUARE}, {_SQUARE}", lambda a, b: a.float() @ b.float().T,
             (2e-3, 2e-2), _CUBE, TFLOPS, lambda a, b: a @ b.T),
    Workload("persistent_float8", "persistent_matmul", f"{_FLOAT8}, {_FLOAT8}", lambda a, b: a.float() @ b.float().T,
             (2e-2, 1), _CUBE, TFLOPS),
    Workload("addmm", "addmm", ", ".join([_SQUARE] * 3), lambda bias, a, b: bias + a.float() @ b.float().T,
             (2e-3, 2e-2), _CUBE, TFLOPS, lambda bias, a, b: torch.addmm(bias, a, b.T)),
    *(_forward(head_dim, causal) for head_dim in (128, 64) for causal in (False, True)),
    Workload("attention_backward", "attention_backward",
             ", ".join([*[_half(128, 4096, 128)] * 4, "torch.rand(128, 4096) + 12", "torch.randn(128, 4096)"]),
             _gradients, (4e-3, 4e-3), 5 * 128 * 4096**2 * 128 / 1e12, TFLOPS, _attention_backward),
)
# fmt: on


def _load(path: Path, package: str) -> ModuleType:
    """Runs the file with `package` in Triton's place."""

    def import_instead(name: str, *rest: Any) -> ModuleType:
        return __import__(package + name.removeprefix("triton") if name.split(".")[0] == "triton" else name, *rest)

    module = ModuleType(f"{path.stem}_under_{package}")
    sys.modules[module.__name__] = module
    vars(module).update(__file__=str(path), __builtins__={**vars(builtins), "__import__": import_instead})
    exec(compile(path.read_text(), path, "exec"), vars(module))
    return module


class Launch:
    """The launch that a workload's host function makes. It stands in for the kernel, and so records it."""

    def __init__(
        self, workload: Workload, device: str, package: str = "triton", inputs: Sequence[Any] | None = None
    ) -> None:
        module = _load(workload.path, package)
        kernel = getattr(module, f"{workload.example}_kernel")
        tuned = hasattr(kernel, "configs")
        self.function = kernel.fn if tuned else kernel
        self.configs: list[dict[str, Any]] = [config.all_kwargs() for config in kernel.configs] if tuned else [{}]

        setattr(module, f"{workload.example}_kernel", self)
        torch.manual_seed(0)
        with torch.device(device):
            self.inputs = inputs or eval(f"[{workload.arguments}]", {"torch": torch})
        outputs = getattr(module, workload.example)(*self.inputs)
        self.output = outputs[0] if isinstance(outputs, tuple) else outputs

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
