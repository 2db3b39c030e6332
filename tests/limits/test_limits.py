"""Input past each limit of docs/limits.md is refused with a message that names it, within a gigabyte.

`pytest -s` shows the CPU time of each refusal.
"""

import base64
import json
import os
import resource
import subprocess
import zlib

import pytest

from tests.commands.support import BIN, launch, repro

HEADER = "import torch\nimport triton\nimport triton.language as tl\n"
SQUARE = "tl.load(p + tl.arange(0, 128)[:, None] * 128 + tl.arange(0, 128))"


def kernel(*body, grid="(1,)", n=5):
    lines = "".join(f"    {line}\n" for line in ("x = tl.load(p)", *body, "tl.store(p, x)"))
    return f"{HEADER}@triton.jit\ndef k(p, n):\n{lines}k[{grid}](torch.ones(4), {n})\n"


def host(code):
    return kernel().replace("k[(1,)]", f"{code}\nk[(1,)]")


def link(text):
    return "#tk1." + base64.urlsafe_b64encode(zlib.compress(text.encode(), 1)).decode()


def with_buffer(data):
    return json.dumps(repro({"x": data}, [launch("increment", values={"buffer": "x"}, count=1, BLOCK=8)]))


def sparse_file(path):
    with path.open("wb") as file:
        file.truncate(3 << 30)
    return path


def square(n):
    return {"op": "fill", "dtype": "fp32", "shape": [n, n], "value": 1}


PAST_A_LIMIT = {
    "file size": (sparse_file, "too large"),
    "stream size": (lambda path: "/dev/zero", "too large"),
    "source size": (lambda _: "x = 1\n" * (3 << 20), "8 MiB"),
    "tokens": (lambda _: "x = [" + "1," * 4_000_000 + "]", "tokens"),
    "inflated link": (lambda _: link(" " * (100 << 20)), "64 MiB"),
    "json depth": (lambda _: '{"a":' * 100_000, "nests more than 100"),
    "json values": (lambda _: '{"a":[' + "0," * 10_000_000 + "0]}", "JSON holds more than"),
    "brackets": (lambda _: "x = " + "(" * 100_000, "nested more than 200"),
    "blocks": (lambda _: "".join(" " * i + "if x:\n" for i in range(1000)), "nested more than 200"),
    "prefixes": (lambda _: "x = " + "-" * 100_000 + "1", "more than"),
    "chain": (lambda _: "x = 1" + " + 1" * 100_000, "more than 500"),
    "branches": (lambda _: "if x: pass\n" + "elif x: pass\n" * 100_000, "more than 500"),
    "endless host loop": (lambda _: host("while True: pass"), "too many steps"),
    "huge list": (lambda _: host("x = [0] * 10**10"), "too many steps"),
    "huge string": (lambda _: host("x = 'ab'\nwhile True: x += x"), "too many steps"),
    "many objects": (lambda _: host("x = []\nwhile True: x.append({1: [torch]})"), "too many steps"),
    "recursion": (lambda _: kernel("k(p, n)"), "nest more than 100"),
    "branching recursion": (lambda _: host("def f(n): return n and f(n - 1) + f(n - 1)\nf(60)"), "too many steps"),
    "unrolling": (lambda _: kernel("for i in tl.static_range(10**9): x += 1"), "unrolled more than 16384"),
    "operations": (
        lambda _: kernel("for i in tl.static_range(9999):", " for j in tl.static_range(9999): x *= x"),
        "200000 operations",
    ),
    "thread code": (
        lambda _: kernel(
            f"t = {SQUARE}", "for i in tl.static_range(9999): t = tl.dot(t, t, input_precision='ieee')", "x = tl.sum(t)"
        ),
        "code grows past",
    ),
    "tile size": (lambda _: kernel("tl.zeros((2048, 1024), tl.int8)"), "1048576 elements"),
    "tile rank": (lambda _: kernel("tl.zeros((1,) * 25, tl.int8)"), "24 dimensions"),
    "launches": (lambda _: kernel() + "t = torch.ones(4)\nwhile True: k[(1,)](t, 2)", "more than 10000 launches"),
    "tensor operations": (lambda _: host("t = torch.ones(4)\nwhile True: t = t + 1"), "500000 tensor operations"),
    "tensor rank": (lambda _: host("torch.ones((1,) * 33)"), "32 axes"),
    "tensor size": (lambda _: kernel().replace("ones(4)", "empty(2**40)"), "32 GiB"),
    "buffer size": (
        lambda _: json.dumps(repro({}, []) | {"buffers": [{"name": "x", "bytes": 2**40}]}),
        "32 GiB",
    ),
    "buffer past the memory": (lambda _: kernel().replace("ones(4)", "ones(2**29)"), "not enough memory"),
    "recipe size": (lambda _: with_buffer(square(100_000)), "8 GiB"),
    "recipe work": (
        lambda _: with_buffer({"op": "matmul", "dtype": "fp32", "shape": [20_000] * 2, "of": [square(20_000)] * 2}),
        "2^39",
    ),
    "endless loop": (lambda _: kernel("while n != 0: n += 2", grid="(4,)"), "has not ended"),
    "endless loop on tiles": (
        lambda _: kernel("while n != 0:", " n += 2 * tl.sum(tl.arange(0, 1024) * n)"),
        "has not ended",
    ),
    "long loop": (lambda _: kernel("for i in range(n): x += 1", n=2**40), "trips of this loop"),
    "long nested loops": (lambda _: kernel("for i in range(n):", " for j in range(n): x += 1", n=10**6), "repeated by"),
    "long grid": (lambda _: kernel(grid="(2**31 - 1, 65535)"), "programs of about"),
    "grid axis": (lambda _: kernel(grid="(1, 65536)"), "65535"),
    "live tiles": (
        lambda _: kernel(
            "t = ()", "for i in tl.static_range(200): t += (tl.arange(0, 2**20) + n,)", "for u in t: x += tl.sum(u)"
        ),
        "live here",
    ),
    "waiting programs": (
        lambda _: kernel("tl.atomic_add(p, 1)", "while tl.atomic_add(p, 0) < n: pass", grid="(10**5,)", n=10**5),
        "under way at once",
    ),
}


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))


@pytest.mark.skipif("sanitized" in BIN.parts, reason="AddressSanitizer cannot run under the cap")
@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_a_limit_is_refused(case, tmp_path):
    make, words = PAST_A_LIMIT[case]
    path = tmp_path / "input.py"
    made = make(path)
    if made in (path, "/dev/zero"):
        path = made
    else:
        path.write_text(made)
    before = os.times()
    done = subprocess.run(
        [BIN / "tkrun", path, "--device", "sim:sm_80" if case == "thread code" else "cpu"],
        capture_output=True,
        text=True,
        preexec_fn=cap_memory,
        timeout=120,
    )
    print(f"{case}: {sum(os.times()[2:4]) - sum(before[2:4]):.2f} s")
    assert words in done.stderr, done.stderr[:1000]
    # Host code that is cut short after a launch leaves that launch to run.
    assert done.returncode in (1, 2) or "not checked" in done.stdout
