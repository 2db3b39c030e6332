"""The cross entropy of each row of logits with its label. A row may be far longer than a tile."""

import torch
import triton
import triton.language as tl


@triton.autotune(
    configs=[triton.Config({"BLOCK": block}, num_warps=warps) for block, warps in ((2048, 4), (4096, 8), (8192, 16))],
    key=["classes"],
)
@triton.jit
def cross_entropy_kernel(
    logits_ptr: tl.tensor,
    labels_ptr: tl.tensor,
    loss_ptr: tl.tensor,
    classes: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    row = tl.program_id(0)
    logits_ptr += row.to(tl.int64) * classes
    # The sum of exponentials is kept relative to the largest logit so far, so that it cannot overflow.
    peak = -float("inf")
    total = 0.0
    for first in range(0, classes, BLOCK):
        index = first + tl.arange(0, BLOCK)
        logits = tl.load(logits_ptr + index, mask=index < classes, other=-float("inf")).to(tl.float32)
        new_peak = tl.maximum(peak, tl.max(logits, axis=0))
        total = total * tl.exp(peak - new_peak) + tl.sum(tl.exp(logits - new_peak), axis=0)
        peak = new_peak
    right = tl.load(logits_ptr + tl.load(labels_ptr + row)).to(tl.float32)
    tl.store(loss_ptr + row, peak + tl.log(total) - right)


def cross_entropy(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    rows, classes = logits.shape
    assert logits.is_contiguous() and labels.shape == (rows,)
    loss = torch.empty(rows, device=logits.device, dtype=torch.float32)
    cross_entropy_kernel[(rows,)](logits, labels, loss, classes)
    return loss


if __name__ == "__main__":
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(0)
    logits = torch.randn(24, 5000, device=device, dtype=torch.float16)
    labels = torch.randint(0, 5000, (24,), device=device)
    is_label = torch.arange(5000, device=device)[None, :] == labels[:, None]
    expected = -(torch.log_softmax(logits.float(), dim=1) * is_label).sum(1)
    torch.testing.assert_close(cross_entropy(logits, labels), expected, rtol=1e-4, atol=1e-4)
    print("ok")
