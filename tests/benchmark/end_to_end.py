"""A Llama with Liger-Kernel's layers, in steps of training and of decoding. Run it under each compiler:

python -m tests.benchmark.end_to_end; python -m tilekern -m tests.benchmark.end_to_end
"""

import statistics
import time
from collections.abc import Callable

import torch
from liger_kernel.transformers import apply_liger_kernel_to_llama
from transformers import LlamaConfig, LlamaForCausalLM

# Llama 3.2 1B, with random weights.
CONFIG = {
    "vocab_size": 128256,
    "hidden_size": 2048,
    "intermediate_size": 8192,
    "num_hidden_layers": 16,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "tie_word_embeddings": True,
}


def report(name: str, step: Callable[[], torch.Tensor], count: int) -> None:
    first, times = float(step()), []
    for _ in range(count):
        torch.cuda.synchronize()
        start = time.perf_counter()
        step()
        torch.cuda.synchronize()
        times.append(1000 * (time.perf_counter() - start))
    print(f"{name}: median {statistics.median(times):.2f} ms, least {min(times):.2f} ms, first result {first:.4f}")


def main(batch: int = 4, length: int = 2048, steps: int = 10) -> None:
    apply_liger_kernel_to_llama(cross_entropy=True, fused_linear_cross_entropy=False)
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = LlamaForCausalLM(LlamaConfig(**CONFIG)).bfloat16()
        tokens = torch.randint(CONFIG["vocab_size"], (batch, length))
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)

    def train() -> torch.Tensor:
        loss = model(tokens, labels=tokens, use_cache=False).loss
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        return loss.detach()

    report("training step", train, steps)
    model.eval()
    with torch.no_grad():
        cache = model(tokens[:, : length // 4], use_cache=True).past_key_values

        def decode() -> torch.Tensor:
            logits = model(tokens[:, :1], past_key_values=cache).logits
            cache.crop(-1)  # cuDNN plans its attention anew for each length.
            return logits.float().std()

        report("decode step", decode, 10 * steps)


if __name__ == "__main__":
    main()
