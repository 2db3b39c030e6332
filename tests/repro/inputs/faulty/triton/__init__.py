"""Passes for an installed Triton. It is Tilekern on the CPU, with faults.

A loop within a flattened one runs at least once. A kernel named `noisy` adds the number of its launch to its first
argument. One named `crash` kills the process, and one named `stall` never ends.
"""

import itertools
import os
import re
import signal
import sys
import time
import types

import tilekern
import tilekern.language
import tilekern.tools.tensor_descriptor
from tilekern.compiler import CompiledKernel  # noqa: F401
from tilekern.runtime.jit import JITFunction

os.environ["TILEKERN_DEVICE"] = "cpu"
__version__ = "0.faulty"
_launches = itertools.count()


class InterpretedFunction(JITFunction):
    def run(self, *args, grid, warmup, **kwargs):
        if self.__name__ == "crash":
            os.kill(os.getpid(), signal.SIGSEGV)
        if self.__name__ == "stall":
            time.sleep(600)
        source = self.src
        if re.search(r"flatten=True", source):
            self.src = re.sub(r" range\((\w+), (\w+)\)", r" range(\1, max(\2, \1 + 1))", source)
        try:
            result = _run(self, *args, grid=grid, warmup=warmup, **kwargs)
        finally:
            self.src = source
        if self.__name__ == "noisy":
            [*args, *kwargs.values()][0].add_(next(_launches))
        return result


def jit(fn=None, **options):
    return InterpretedFunction(fn, **options) if fn else lambda fn: InterpretedFunction(fn, **options)


def __getattr__(name):
    if name == "tilekern_version":
        raise AttributeError(name)
    return getattr(tilekern, name)


_run = JITFunction.run
sys.modules.update({"triton" + name[8:]: module for name, module in sys.modules.items() if name.startswith("tilekern.")})
sys.modules["triton.runtime.interpreter"] = types.SimpleNamespace(InterpretedFunction=InterpretedFunction)
