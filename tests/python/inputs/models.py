"""One of timm's or transformers' models under `torch.compile` against eager PyTorch, forward and backward.

It also runs under Triton, and prints the time to the end of the first backward pass.
"""

import sys
import time

import torch
from torch._dynamo.utils import compilation_time_metrics

NAME = sys.argv[1]
SHALLOW = {
    "vit_base_patch16_224": {"depth": 2},
    "convnext_atto": {"depths": (1, 1, 1, 1)},
    "swin_tiny_patch4_window7_224": {"depths": (2, 2), "num_heads": (3, 6), "drop_path_rate": 0.0},
    "mixer_s16_224": {"num_classes": 0},  # Its head starts as zeros.
}
torch.manual_seed(0)
torch.backends.cudnn.allow_tf32 = False

if NAME[0].isupper():
    import transformers

    sizes = {"hidden_size": 512, "num_hidden_layers": 2, "num_attention_heads": 8, "vocab_size": 4096}
    sizes |= {"intermediate_size": 1408, "num_key_value_heads": 8, "use_cache": False, "is_decoder": True}
    with torch.device("cuda"):
        model = transformers.AutoModelForCausalLM.from_config(getattr(transformers, f"{NAME}Config")(**sizes)).eval()
        ids = torch.randint(4096, (4, 512))
    loss = lambda: model(ids, labels=ids).loss
else:
    import timm

    model, images = timm.create_model(NAME, **SHALLOW.get(NAME, {})).cuda(), torch.randn(32, 3, 224, 224, device="cuda")
    loss = lambda: model(images).square().mean()


def step(function):
    value = function()
    gradients = torch.autograd.grad(value, list(model.parameters()), allow_unused=True)
    torch.cuda.synchronize()
    return value.detach(), torch.cat([each.flatten() for each in gradients if each is not None])


want = step(loss)
started = time.perf_counter()
got = step(torch.compile(loss))
seconds = time.perf_counter() - started
errors = [((a - b).norm() / b.norm()).item() for a, b in zip(got, want)]
parts = ("async_compile.wait", "async_compile.precompile", "CachingAutotuner.benchmark_all_configs", "GraphLowering.codegen")
spent = ", ".join(f"{part} {sum(compilation_time_metrics.get(part, ())):.2f}" for part in parts)
print(f"{NAME}: {seconds:.2f} s ({spent}); errors {errors[0]:.1e} {errors[1]:.1e}", file=sys.stderr)
assert errors[0] < 1e-4 and errors[1] < 1e-2, errors
print("ok")
