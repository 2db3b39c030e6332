"""`python [-m tilekern] -m tests.benchmark.cold_compile llama|resnet|vit` times a first `torch.compile`."""

import collections
import os
import sys
import tempfile
import time

spent = collections.Counter()


def time_calls(owner, name, part):
    """A call within another counts for the outer one."""
    inner = getattr(owner, name)

    def outer(*args, **options):
        before, started = spent.copy(), time.perf_counter()
        try:
            return inner(*args, **options)
        finally:
            spent.clear()
            spent.update(before + collections.Counter({part: time.perf_counter() - started}))

    setattr(owner, name, outer)


def main(model):
    import torch
    from torch._inductor import cpu_vec_isa
    from torch._inductor.async_compile import AsyncCompile
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner

    from tests.benchmark.corpus.workloads import inductor

    cpu_vec_isa.valid_vec_isa_list = lambda: []  # Probing the CPU takes longer than all else, under either compiler.
    time_calls(AsyncCompile, "wait", "waiting")
    time_calls(AsyncCompile, "triton", "handing over")
    time_calls(CachingAutotuner, "run", "first launches")
    run = inductor(model)
    torch.cuda.synchronize()
    started = time.perf_counter()
    run()
    torch.cuda.synchronize()
    print(f"{time.perf_counter() - started:.1f} s", *(f"{part} {each:.2f} s" for part, each in spent.items()), sep="; ")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for cache in "TORCHINDUCTOR", "TRITON", "TILEKERN":
            os.environ[f"{cache}_CACHE_DIR"] = f"{folder}/{cache}"
        main(sys.argv[1])
