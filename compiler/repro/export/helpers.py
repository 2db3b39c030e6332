"""What an exported script may need. It gets only the functions that it names, and each names only those above it."""

import torch


def view(buffer, dtype, shape, strides, offset):
    return torch.empty(0, dtype=dtype, device=buffer.device).set_(buffer.untyped_storage(), offset, shape, strides)


def store_address(buffer, at, address):
    view(buffer, torch.uint8, (8,), (1,), at).copy_(torch.tensor([address]).view(torch.uint8))


def decoded(text, dtype):
    import base64

    return torch.frombuffer(bytearray(base64.b64decode(text)), dtype=dtype)


def positions(shape, strides, offset):
    result = torch.tensor(offset)
    for length, stride in zip(shape, strides):
        result = result[..., None] + torch.arange(length) * stride
    return result.flatten()


def updated(base, indices, values):
    """A copy with `values` stored at `indices`; the last store wins."""
    last = torch.full((base.numel(),), -1).scatter_reduce(0, indices, torch.arange(len(indices)), "amax")
    both = torch.cat([base.flatten(), values.flatten()])
    return both[torch.where(last < 0, torch.arange(base.numel()), base.numel() + last)]


def divided(a, b, rounding):
    """The quotient and the remainder of integers; both are 0 for a divisor of 0."""
    quotient = a.div(b + (b == 0), rounding_mode=rounding)
    return quotient * (b != 0), (a - quotient * b) * (b != 0)


def top_bits(words, count):
    return (words >> (64 - count)) & (2**count - 1)


def seeded_words(seed, shape):
    """SplitMix64, which gives the same numbers on every machine and version."""

    def mix(word):
        word = (word ^ top_bits(word, 34)) * (0xBF58476D1CE4E5B9 - 2**64)
        word = (word ^ top_bits(word, 37)) * (0x94D049BB133111EB - 2**64)
        return word ^ top_bits(word, 33)

    steps = torch.arange(1, torch.Size(shape).numel() + 1) * (0x9E3779B97F4A7C15 - 2**64)
    return mix(mix(torch.tensor(seed - (seed >> 63 << 64))) + steps).reshape(shape)


def seeded_uniform(seed, shape, dtype):
    precision = 3 if "e5m2" in str(dtype) else round(1 / torch.finfo(dtype).eps).bit_length()
    return (top_bits(seeded_words(seed, shape), precision).double() / 2**precision).to(dtype)


def seeded_normal(seed, shape, dtype):
    count = torch.Size(shape).numel()
    words = seeded_words(seed, ((count + 1) // 2,))
    radius = (-2 * ((top_bits(words, 32).double() + 0.5) / 2**32).log()).sqrt()
    angle = (words & (2**32 - 1)).double() * (torch.pi / 2**31)
    pairs = torch.stack([radius * angle.cos(), radius * angle.sin()], 1)
    return pairs.flatten()[:count].float().to(dtype).reshape(shape)


def seeded_integers(seed, shape, low, high):
    words, span = seeded_words(seed, shape), high - low
    if span > 2**62:
        return torch.tensor([low + word % 2**64 % span for word in words.flatten().tolist()]).reshape(shape)
    return low + (words % span + (words < 0) * (2**64 % span)) % span


def install(files):
    """Makes the modules that the kernels come from importable."""
    import atexit
    import pathlib
    import shutil
    import sys
    import tempfile

    folder = pathlib.Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    sys.path.insert(0, str(folder))
