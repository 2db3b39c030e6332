"""Mathematical functions, libdevice, random numbers and inline assembly."""

import triton
import triton.language as tl

from triton.language.extra import libdevice

from tiles import read, write


@triton.jit
def builtin_math(a, p, out, N: tl.constexpr):
    x, positive = read(a, (N,)), read(p, (N,))
    out = write(write(out, tl.exp(x)), tl.math.exp(-x))
    out = write(write(out, tl.exp2(x)), tl.math.exp2(-x))
    out = write(write(out, tl.log(positive)), tl.math.log(positive * 2))
    out = write(write(out, tl.log2(positive)), tl.math.log2(positive * 2))
    out = write(write(write(out, tl.sqrt(positive)), tl.rsqrt(positive)), tl.math.rsqrt(positive * 4))
    out = write(write(out, tl.sin(x)), tl.cos(x))
    out = write(write(out, tl.erf(x)), tl.sigmoid(x))
    out = write(write(out, tl.floor(x)), tl.ceil(x))
    out = write(write(out, tl.fdiv(x, positive)), tl.clamp(x, -1.0, positive))


@triton.jit
def math_at_extremes(a, out, N: tl.constexpr):
    x = read(a, (N,))
    out = write(write(write(out, tl.exp(x)), tl.log(x)), tl.sqrt(x))
    out = write(write(out, tl.sigmoid(x)), libdevice.tanh(x))


@triton.jit
def library_unary(a, out, NAME: tl.constexpr, N: tl.constexpr):
    write(out, getattr(libdevice, NAME)(read(a, (N,))))


@triton.jit
def library_binary(a, b, out, NAME: tl.constexpr, N: tl.constexpr):
    write(out, getattr(libdevice, NAME)(read(a, (N,)), read(b, (N,))))


@triton.jit
def gelu(a, out, N: tl.constexpr):
    x = read(a, (N,)).to(tl.float32)
    write(out, 0.5 * x * (1 + libdevice.tanh(0.7978845608 * (x + 0.044715 * libdevice.pow(x, 3)))))


@triton.jit
def philox(counters, out, seed, N: tl.constexpr, ROUNDS: tl.constexpr):
    c0, c1 = read(counters, (N,)), read(counters + N, (N,))
    c2, c3 = read(counters + 2 * N, (N,)), read(counters + 3 * N, (N,))
    r0, r1, r2, r3 = tl.philox(seed, c0, c1, c2, c3, ROUNDS)
    write(write(write(write(out, r0), r1), r2), r3)


@triton.jit
def random_numbers(words, uniform, normal, seed, N: tl.constexpr):
    i = 1000 + tl.arange(0, N)
    write(words, tl.randint(seed, i))
    uniform = write(uniform, tl.rand(seed, i))
    uniform = write(uniform, tl.uint_to_uniform_float(tl.randint(seed, i)))
    u0, u1, u2, u3 = tl.rand4x(seed, i)
    write(write(write(write(uniform, u0), u1), u2), u3)
    write(normal, tl.randn(seed, i))


@triton.jit
def assembly_integers(a, b, out, N: tl.constexpr):
    x, y = read(a, (N,)), read(b, (N,))
    rotated = tl.inline_asm_elementwise("shf.l.wrap.b32 $0, $1, $1, $2;", "=r,r,r", [x, y], tl.uint32, True, 1)
    low, high = tl.inline_asm_elementwise(
        asm="{ .reg .u64 wide; mul.wide.u32 wide, $2, $3; mov.b64 {$0, $1}, wide; }",
        constraints="=r,=r,r,r", args=[x, y], dtype=(tl.uint32, tl.uint32), is_pure=True, pack=1)
    smaller = tl.inline_asm_elementwise(
        "{ .reg .pred less; setp.lt.u32 less, $1, $2; selp.b32 $0, $1, $2, less; }", "=r,r,r", [x, y], tl.uint32, True, 1)
    write(write(write(write(out, rotated), low), high), smaller)


@triton.jit
def assembly_floats(a, out, N: tl.constexpr):
    x = read(a, (N,))
    out = write(out, tl.inline_asm_elementwise("ex2.approx.ftz.f32 $0, $1;", "=f,f", [x], tl.float32, True, 1))
    out = write(out, tl.inline_asm_elementwise("cvt.rni.f32.f32 $0, $1;", "=r,r", [x], tl.float32, True, 1))


@triton.jit
def assembly_packed(a, h, nibbles, sums, N: tl.constexpr):
    x, half = read(a, (N,)), read(h, (N,))
    write(nibbles, tl.inline_asm_elementwise("and.b32 $0, $1, 0x0F0F0F0F;", "=r,r", [x], tl.uint8, True, 4))
    write(sums, tl.inline_asm_elementwise("add.f16x2 $0, $1, $1;", "=r,r", [half], tl.float16, True, 2))
