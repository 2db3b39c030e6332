"""Products whose tcgen05 descriptors are compared with Triton's. As a program, this prints Triton's PTX for each.

Its argument is JSON: a list of each kernel's name, signature and constants.
"""

import triton
import triton.language as tl


@triton.jit
def tile(ptr, ROWS: tl.constexpr, COLUMNS: tl.constexpr, ALONG_ROWS: tl.constexpr):
    rows, columns = tl.arange(0, ROWS)[:, None], tl.arange(0, COLUMNS)[None, :]
    if ALONG_ROWS:
        offsets = rows * COLUMNS + columns
    else:
        offsets = rows + columns * ROWS
    return ptr + offsets


@triton.jit
def matmul(a, b, out, steps, N: tl.constexpr, K: tl.constexpr, A_ROWS: tl.constexpr, B_ROWS: tl.constexpr):
    total = tl.zeros((128, N), tl.float32)
    for step in range(steps):
        left = tl.load(tile(a + step * 128 * K, 128, K, A_ROWS))
        total = tl.dot(left, tl.load(tile(b + step * K * N, K, N, B_ROWS)), total)
    tl.store(tile(out, 128, N, True), total)


@triton.jit
def scaled(a, b, a_scales, b_scales, out, steps, FORMAT: tl.constexpr, BLOCKS: tl.constexpr):
    total = tl.zeros((128, 128), tl.float32)
    for step in range(steps):
        left, right = tl.load(tile(a + step * 16384, 128, 128, True)), tl.load(tile(b + step * 16384, 128, 128, False))
        left_scales = tl.load(tile(a_scales + step * 128 * BLOCKS, 128, BLOCKS, True))
        right_scales = tl.load(tile(b_scales + step * 128 * BLOCKS, 128, BLOCKS, True))
        total = tl.dot_scaled(left, left_scales, FORMAT, right, right_scales, FORMAT, total)
    tl.store(tile(out, 128, 128, True), total)


@triton.jit
def attention(q, k, v, out, steps, D: tl.constexpr):
    queries = tl.load(tile(q, 128, D, True))
    total = tl.zeros((128, D), tl.float32)
    for step in range(steps):
        weights = tl.exp2(tl.dot(queries, tl.load(tile(k + step * 64 * D, D, 64, False))))
        total = tl.dot(weights.to(tl.float16), tl.load(tile(v + step * 64 * D, 64, D, True)), total * 0.5)
    tl.store(tile(out, 128, D, True), total)


@triton.jit
def persistent(a, b, c, M, N, K):
    across = tl.cdiv(N, 256)
    tiles = tl.cdiv(M, 128) * across
    for place in tl.range(tl.program_id(0), tiles, tl.num_programs(0), flatten=True, warp_specialize=True):
        top, left = place // across * 128, place % across * 256
        total = tl.zeros((128, 256), tl.float32)
        for step in range(tl.cdiv(K, 64)):
            total = tl.dot(a.load([top, step * 64]), b.load([left, step * 64]).T, total)
        c.store([top, left], total.to(tl.float16))


if __name__ == "__main__":
    import json
    import sys

    from triton.backends.compiler import GPUTarget

    codes = []
    for name, types, constants in json.loads(sys.argv[1]):
        kernel = globals()[name]
        signature = dict(zip(kernel.arg_names, types + ["constexpr"] * len(constants)))
        aligned = {(i,): [["tt.divisibility", 16]] for i, kind in enumerate(types) if kind.startswith("*")}
        source = triton.compiler.ASTSource(kernel, signature, constants, aligned)
        codes.append(triton.compile(source, GPUTarget("cuda", 100, 32), {"num_warps": 8}).asm["ptx"])
    print(json.dumps(codes))
