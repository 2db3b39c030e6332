"""The forward pass of attention in float16, in the manner of FlashAttention: the scores never reach memory.

A program owns a block of queries and streams the keys and values past it. For each query it keeps the largest score so
far, and two sums that are relative to it: of the weights, and of the weighted values.
"""

import torch
import triton
import triton.language as tl

LOG2_E = 1.4426950408889634


@triton.jit
def absorb_keys(
    state: tl.tuple,
    q: tl.tensor,
    query: tl.tensor,
    k_ptr: tl.tensor,
    v_ptr: tl.tensor,
    begin: tl.tensor,
    end: tl.tensor,
    scale: tl.tensor,
    BLOCK_KEYS: tl.constexpr,
    CAUSAL: tl.constexpr,
    MASKED: tl.constexpr,
) -> tl.tuple:
    """Adds keys `begin` to `end` to the state. Unless MASKED, they fill whole blocks and every query sees them all."""
    peak, weight_sum, value_sum = state
    HEAD_DIM: tl.constexpr = q.shape[1]
    for first in range(begin, end, BLOCK_KEYS):
        key = first + tl.arange(0, BLOCK_KEYS)
        offsets = key[:, None] * HEAD_DIM + tl.arange(0, HEAD_DIM)[None, :]
        if MASKED:
            k = tl.load(k_ptr + offsets, mask=key[:, None] < end, other=0.0)
            v = tl.load(v_ptr + offsets, mask=key[:, None] < end, other=0.0)
        else:
            k = tl.load(k_ptr + offsets)
            v = tl.load(v_ptr + offsets)

        scores = tl.dot(q, tl.trans(k))
        if MASKED:
            visible = key[None, :] <= query[:, None] if CAUSAL else key[None, :] < end
            scores = tl.where(visible, scores, -float("inf"))

        new_peak = tl.maximum(peak, tl.max(scores, axis=1) * scale)
        weights = tl.exp2(scores * scale - new_peak[:, None])
        shrink = tl.exp2(peak - new_peak)
        weight_sum = weight_sum * shrink + tl.sum(weights, axis=1)
        value_sum = tl.dot(weights.to(tl.float16), v, value_sum * shrink[:, None])
        peak = new_peak
    return peak, weight_sum, value_sum


@triton.autotune(
    configs=[
        triton.Config({"BLOCK_QUERIES": 64, "BLOCK_KEYS": 64}, num_warps=4, num_stages=2),
        triton.Config({"BLOCK_QUERIES": 128, "BLOCK_KEYS": 32}, num_warps=4, num_stages=3),
        triton.Config({"BLOCK_QUERIES": 128, "BLOCK_KEYS": 64}, num_warps=8, num_stages=3),
        triton.Config({"BLOCK_QUERIES": 128, "BLOCK_KEYS": 128}, num_warps=8, num_stages=2),
    ],
    key=["length", "HEAD_DIM", "CAUSAL"],
)
@triton.jit
def attention_kernel(
    q_ptr: tl.tensor,
    k_ptr: tl.tensor,
    v_ptr: tl.tensor,
    out_ptr: tl.tensor,
    length: tl.tensor,
    scale: tl.tensor,
    HEAD_DIM: tl.constexpr,
    CAUSAL: tl.constexpr,
    BLOCK_QUERIES: tl.constexpr,
    BLOCK_KEYS: tl.constexpr,
) -> None:
    head_start = tl.program_id(1).to(tl.int64) * length * HEAD_DIM
    k_ptr += head_start
    v_ptr += head_start
    first_query = tl.program_id(0) * BLOCK_QUERIES
    query = first_query + tl.arange(0, BLOCK_QUERIES)
    offsets = query[:, None] * HEAD_DIM + tl.arange(0, HEAD_DIM)[None, :]
    q = tl.load(q_ptr + head_start + offsets, mask=query[:, None] < length, other=0.0)

    # Only the keys from `edge` to `end` need a mask: those on the diagonal, or in a last block that is not full.
    edge = (first_query if CAUSAL else length) // BLOCK_KEYS * BLOCK_KEYS
    end = tl.minimum(first_query + BLOCK_QUERIES, length) if CAUSAL else length
    state = (
        tl.full((BLOCK_QUERIES,), -float("inf"), dtype=tl.float32),
        tl.zeros((BLOCK_QUERIES,), dtype=tl.float32),
        tl.zeros((BLOCK_QUERIES, HEAD_DIM), dtype=tl.float32),
    )
    state = absorb_keys(state, q, query, k_ptr, v_ptr, 0, edge, scale, BLOCK_KEYS, CAUSAL, MASKED=False)
    state = absorb_keys(state, q, query, k_ptr, v_ptr, edge, end, scale, BLOCK_KEYS, CAUSAL, MASKED=True)

    _, weight_sum, value_sum = state
    out = value_sum / weight_sum[:, None]
    tl.store(out_ptr + head_start + offsets, out.to(tl.float16), mask=query[:, None] < length)


def attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool = False) -> torch.Tensor:
    """Each tensor is [batch, heads, length, head_dim], where head_dim is a power of two and at least 16."""
    batch, heads, length, head_dim = q.shape
    assert q.shape == k.shape == v.shape and q.dtype == k.dtype == v.dtype == torch.float16
    assert q.is_contiguous() and k.is_contiguous() and v.is_contiguous()
    out = torch.empty_like(q)

    def grid(config: dict[str, int]) -> tuple[int, int]:
        return (triton.cdiv(length, config["BLOCK_QUERIES"]), batch * heads)

    # The kernel takes powers of 2, which are cheaper than powers of e.
    scale = LOG2_E / head_dim**0.5
    attention_kernel[grid](q, k, v, out, length, scale, HEAD_DIM=head_dim, CAUSAL=causal)
    return out


if __name__ == "__main__":
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(0)
    q = torch.randn(1, 2, 208, 64, device=device, dtype=torch.float16)
    k = torch.randn(1, 2, 208, 64, device=device, dtype=torch.float16)
    v = torch.randn(1, 2, 208, 64, device=device, dtype=torch.float16)
    for causal in (False, True):
        expected = torch.nn.functional.scaled_dot_product_attention(q.float(), k.float(), v.float(), is_causal=causal)
        torch.testing.assert_close(attention(q, k, v, causal).float(), expected, rtol=2e-3, atol=2e-3)
    print("ok")
