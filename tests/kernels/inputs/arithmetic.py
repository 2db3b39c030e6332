"""Element-wise operators, casts and promotion."""

import triton
import triton.language as tl

from tiles import read, write


@triton.jit
def common_operators(a, b, out, SHAPE: tl.constexpr):
    x, y = read(a, SHAPE), read(b, SHAPE)
    out = write(out, x + y)
    out = write(out, x - y)
    out = write(out, x * y)
    out = write(out, -x)
    out = write(out, tl.abs(x))
    out = write(out, tl.minimum(x, y))
    out = write(out, tl.maximum(x, y))
    out = write(out, tl.where(x < y, y, x + x))


@triton.jit
def comparisons(a, b, out, N: tl.constexpr):
    x, y = read(a, (N,)), read(b, (N,))
    out = write(write(out, x == y), x != y)
    out = write(write(out, x < y), x <= y)
    out = write(write(out, x > y), x >= y)


@triton.jit
def integer_operators(a, b, shifts, out, N: tl.constexpr):
    x, y, shift = read(a, (N,)), read(b, (N,)), read(shifts, (N,))
    out = write(write(out, x // y), x % y)
    out = write(write(write(write(out, x & y), x | y), x ^ y), ~x)
    out = write(write(out, x << shift), x >> shift)


@triton.jit
def constant_operand(a, out, C: tl.constexpr, N: tl.constexpr):
    x = read(a, (N,))
    out = write(write(out, x // C), x % C)
    out = write(write(write(out, x * C), x + C), C - x)


@triton.jit
def division(a, b, out, N: tl.constexpr):
    x, y = read(a, (N,)), read(b, (N,))
    write(write(out, x / y), 1.0 / y)


@triton.jit
def remainder(a, b, out, N: tl.constexpr):
    write(out, read(a, (N,)) % read(b, (N,)))


@triton.jit
def rounded_operations(a, b, c, out, N: tl.constexpr):
    x, y, z = read(a, (N,)), read(b, (N,)), read(c, (N,))
    out = write(out, tl.div_rn(x, y))
    out = write(out, tl.sqrt_rn(tl.abs(x)))
    out = write(out, tl.fma(x, y, z))
    out = write(out, x * y + z)


@triton.jit
def high_product(a, b, out, N: tl.constexpr):
    write(out, tl.umulhi(read(a, (N,)), read(b, (N,))))


@triton.jit
def booleans(a, b, out, N: tl.constexpr):
    p, q = read(a, (N,)), read(b, (N,))
    out = write(write(write(write(out, p & q), p | q), p ^ q), ~p)
    out = write(write(out, p * q), p == q)
    out = write(write(out, p and q), p or q)
    out = write(out, tl.where(p, q, ~q))


@triton.jit
def extrema_with_nan(a, b, out, N: tl.constexpr):
    x, y = read(a, (N,)), read(b, (N,))
    out = write(write(out, tl.minimum(x, y)), tl.maximum(x, y))
    out = write(out, tl.minimum(x, y, propagate_nan=tl.PropagateNan.ALL))
    out = write(out, tl.maximum(x, y, propagate_nan=tl.PropagateNan.ALL))
    out = write(out, tl.clamp(x, -0.5, 0.25, propagate_nan=tl.PropagateNan.ALL))
    out = write(write(write(out, x * 0), x - x), (x != x).to(x.dtype))


@triton.jit
def casts(src, o_i1, o_i8, o_i16, o_i32, o_i64, o_u8, o_u16, o_u32, o_u64, o_fp16, o_bf16, o_fp32, o_fp64,
          N: tl.constexpr):
    x = read(src, (N,))
    write(o_i1, x.to(tl.int1))
    write(o_i8, x.to(tl.int8))
    write(o_i16, x.to(tl.int16))
    write(o_i32, tl.cast(x, tl.int32))
    write(o_i64, x.cast(tl.int64))
    write(o_u8, x.to(tl.uint8))
    write(o_u16, x.to(tl.uint16))
    write(o_u32, x.to(tl.uint32))
    write(o_u64, x.to(tl.uint64))
    write(o_fp16, x.to(tl.float16))
    write(o_bf16, x.to(tl.bfloat16))
    write(o_fp32, x)
    write(o_fp64, x.to(o_fp64.dtype.element_ty))


@triton.jit
def convert(src, dst, N: tl.constexpr, ROUNDING: tl.constexpr = None, BITCAST: tl.constexpr = False):
    write(dst, read(src, (N,)).to(dst.dtype.element_ty, fp_downcast_rounding=ROUNDING, bitcast=BITCAST))


@triton.jit
def narrow_then_widen(src, dst, NARROW: tl.constexpr, N: tl.constexpr):
    x = read(src, (N,)).to(NARROW)
    dst = write(write(dst, x), x * x)
    dst = write(dst, (x + x) // 3)
    dst = write(dst, (x + x < x).to(tl.int32))


@triton.jit
def promoted_sum(a, b, out, N: tl.constexpr):
    total = read(a, (N,)) + read(b, (N,))
    tl.static_assert(total.dtype == out.dtype.element_ty)
    write(out, total)


@triton.jit
def constants_and_scalars(half_ptr, byte_ptr, floats, integers, N: tl.constexpr):
    half, byte = read(half_ptr, (N,)), read(byte_ptr, (N,))
    tenth = 0.1
    minus_seven = -7
    tl.static_assert((half * 0.1).dtype == tl.float16)
    tl.static_assert((half * tenth).dtype == tl.float32)
    floats = write(write(write(floats, half * 0.1), half * tenth), byte * 0.5)
    integers = write(write(integers, byte + 100), byte + minus_seven)
    tl.store(integers, -7 // 2)
    tl.store(integers + 1, minus_seven // 2)
    tl.store(integers + 2, -7 % 3)
    tl.store(integers + 3, minus_seven % 3)
    tl.store(integers + 4, tl.cdiv(-minus_seven, 2))


@triton.jit
def wrapping_indices(out, start, N: tl.constexpr):
    i = start + tl.arange(0, N)
    out = write(out, i.to(tl.int64))
    out = write(out, (i * 65537).to(tl.int64))
    out = write(out, i.to(tl.uint32).to(tl.int64))
    out = write(out, i.to(tl.int64) * 65537)


@triton.jit
def fills(out, value, TYPE: tl.constexpr, SHAPE: tl.constexpr):
    filled = tl.full(SHAPE, value, TYPE)
    out = write(write(out, filled), tl.full(SHAPE, 1, dtype=TYPE))
    out = write(write(out, tl.zeros(SHAPE, TYPE)), tl.zeros_like(filled))


@triton.jit
def type_queries(src, out):
    T: tl.constexpr = src.dtype.element_ty
    tl.store(out, T.is_floating())
    tl.store(out + 1, T.is_int())
    tl.store(out + 2, T.is_int_signed())
    tl.store(out + 3, T.is_fp64())
    tl.store(out + 4, T.is_bf16())
    tl.store(out + 5, T.primitive_bitwidth)
    tl.store(out + 6, T == tl.dtype("fp16"))
    tl.store(out + 7, src.dtype.is_ptr())
