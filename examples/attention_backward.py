"""The gradients of causal attention in float16. The weights are worked out again, a block at a time.

With P for the weights and dO for the output's gradient, the scores' gradient is dS = P * (dO V' - drift), where a
query's drift is the sum of dO * O along its row. Then dV = P' dO, dK = dS' Q and dQ = dS K, the last two times the
scale. A program first sums dK and dV for its block of positions, and then dQ, so nothing needs an atomic.
"""

import torch
import triton
import triton.language as tl


@triton.jit
def rows(ptr: tl.tensor, positions: tl.tensor, HEAD_DIM: tl.constexpr) -> tl.tensor:
    return ptr + positions[:, None] * HEAD_DIM + tl.arange(0, HEAD_DIM)[None, :]


@triton.autotune(
    configs=[
        triton.Config({"BLOCK": 64, "STEP": 32}, num_warps=4, num_stages=3),
        triton.Config({"BLOCK": 64, "STEP": 64}, num_warps=4, num_stages=2),
        triton.Config({"BLOCK": 128, "STEP": 32}, num_warps=8, num_stages=3),
        triton.Config({"BLOCK": 128, "STEP": 64}, num_warps=8, num_stages=3),
    ],
    key=["length", "HEAD_DIM"],
)
@triton.jit
def attention_backward_kernel(
    q_ptr: tl.tensor,
    k_ptr: tl.tensor,
    v_ptr: tl.tensor,
    do_ptr: tl.tensor,
    log_sum_ptr: tl.tensor,
    drift_ptr: tl.tensor,
    gradients_ptr: tl.tensor,
    length: tl.tensor,
    scale: tl.tensor,
    HEAD_DIM: tl.constexpr,
    BLOCK: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    head = tl.program_id(1).to(tl.int64) * length
    start = head * HEAD_DIM
    q_ptr, k_ptr, v_ptr, do_ptr = q_ptr + start, k_ptr + start, v_ptr + start, do_ptr + start
    log_sum_ptr, drift_ptr = log_sum_ptr + head, drift_ptr + head
    own = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    out = rows(gradients_ptr + start, own, HEAD_DIM)
    size = tl.num_programs(1).to(tl.int64) * length * HEAD_DIM
    scale_2 = scale * 1.4426950408889634  # For powers of 2.

    k, v = tl.load(rows(k_ptr, own, HEAD_DIM)), tl.load(rows(v_ptr, own, HEAD_DIM))
    dk, dv = tl.zeros((BLOCK, HEAD_DIM), dtype=tl.float32), tl.zeros((BLOCK, HEAD_DIM), dtype=tl.float32)
    for first in range(tl.program_id(0) * BLOCK, length, STEP):
        query = first + tl.arange(0, STEP)
        q, do = tl.load(rows(q_ptr, query, HEAD_DIM)), tl.load(rows(do_ptr, query, HEAD_DIM))
        weights = tl.exp2(tl.dot(k, q.T) * scale_2 - tl.load(log_sum_ptr + query)[None, :])
        weights = tl.where(own[:, None] <= query[None, :], weights, 0.0)
        dv = tl.dot(weights.to(tl.float16), do, dv)
        ds = weights * (tl.dot(v, do.T) - tl.load(drift_ptr + query)[None, :])
        dk = tl.dot(ds.to(tl.float16), q, dk)
    tl.store(out + size, dk * scale)
    tl.store(out + 2 * size, dv)

    q, do = tl.load(rows(q_ptr, own, HEAD_DIM)), tl.load(rows(do_ptr, own, HEAD_DIM))
    log_sum, drift = tl.load(log_sum_ptr + own)[:, None], tl.load(drift_ptr + own)[:, None]
    dq = tl.zeros((BLOCK, HEAD_DIM), dtype=tl.float32)
    for first in range(0, (tl.program_id(0) + 1) * BLOCK, STEP):
        key = first + tl.arange(0, STEP)
        keys, values = tl.load(rows(k_ptr, key, HEAD_DIM)), tl.load(rows(v_ptr, key, HEAD_DIM))
        seen = tl.where(key[None, :] <= own[:, None], tl.exp2(tl.dot(q, keys.T) * scale_2 - log_sum), 0.0)
        dq = tl.dot((seen * (tl.dot(do, values.T) - drift)).to(tl.float16), keys, dq)
    tl.store(out, dq * scale)


def attention_backward(
    q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, do: torch.Tensor, log_sum: torch.Tensor, drift: torch.Tensor
) -> torch.Tensor:
    """dQ, dK and dV, stacked. Matrices are [heads, length, head_dim], with a length that is a multiple of 128.

    `log_sum` is the base-2 logarithm of each query's sum of exponentials.
    """
    heads, length, head_dim = q.shape
    assert length % 128 == 0
    gradients = torch.empty((3, heads, length, head_dim), device=q.device, dtype=q.dtype)
    attention_backward_kernel[lambda config: (length // config["BLOCK"], heads)](
        q, k, v, do, log_sum, drift, gradients, length, head_dim**-0.5, HEAD_DIM=head_dim
    )
    return gradients


if __name__ == "__main__":
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(0)
    q, k, v, do = (torch.randn(1, 128, 32, device=device, dtype=torch.float16) for _ in range(4))
    position = torch.arange(128, device=device)
    powers = torch.exp(q.float() @ k.float().mT * 32**-0.5) * (position[None, :] <= position[:, None])
    p = powers / powers.sum(2, keepdim=True)
    drift = (do.float() * (p @ v.float())).sum(2)
    ds = p * (do.float() @ v.float().mT - drift[:, :, None]) * 32**-0.5
    expected = torch.stack([ds @ k.float(), ds.mT @ q.float(), p.mT @ do.float()])
    found = attention_backward(q, k, v, do, torch.log2(powers.sum(2)), drift)
    torch.testing.assert_close(found.float(), expected, rtol=4e-3, atol=4e-3)
    print("ok")
