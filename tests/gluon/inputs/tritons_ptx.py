"""Prints the PTX that Triton, with no GPU, makes for calls of a script's functions: SCRIPT CALL..."""

import importlib
import json
import sys
from pathlib import Path

import triton
from triton.backends.compiler import GPUTarget


class Compiled(Exception):
    pass


class NoDevice:
    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0

    def get_current_target(self):
        return GPUTarget("cuda", 100, 32)


def compile_only(kernel, grid):
    def launch(*args, **kwargs):
        raise Compiled(kernel.run(*args, grid=grid, warmup=True, **kwargs).asm["ptx"])

    return launch


def ptx_of(module, call):
    try:
        eval(call, vars(module))
    except Compiled as compiled:
        return compiled.args[0]


if __name__ == "__main__":
    triton.runtime.driver.set_active(NoDevice())
    triton.runtime.JITFunction.__getitem__ = compile_only
    sys.path.append(str(Path(sys.argv[1]).parent))
    module = importlib.import_module(Path(sys.argv[1]).stem)
    module.DEVICE = "cpu"
    print(json.dumps({call: ptx_of(module, call) for call in sys.argv[2:]}))
