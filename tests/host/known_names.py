"""Writes compiler/host/known_names.txt from the Python that runs it: `./dev exec python -m tests.host.known_names`."""

import functools
import importlib
import sys
from pathlib import Path

FILE = Path(__file__).parents[2] / "compiler/host/known_names.txt"

# Modules of other systems, those that a distribution may leave out, those that act when they are imported, and those
# that Python 3.13 dropped.
UNSURE = """
    aifc antigravity audioop cgi cgitb chunk crypt curses dbm ensurepip idlelib imghdr lib2to3 mailcap msilib msvcrt
    nis nntplib nt ossaudiodev pipes readline sndhdr spwd sqlite3 sunau telnetlib this tkinter turtle turtledemo uu venv
    winreg winsound xdrlib
"""
# Their names are listed too.
MODULES = """
    __future__ abc argparse collections collections.abc contextlib copy dataclasses datetime enum functools gc inspect
    itertools json logging math numbers operator os os.path pathlib pprint random re statistics sys tempfile textwrap
    time traceback types typing unittest warnings
    numpy numpy.linalg numpy.random numpy.testing pytest
    torch torch.amp torch.autograd torch.autograd.function torch.backends torch.backends.cuda torch.backends.cudnn
    torch.cuda torch.cuda.amp torch.cuda.nvtx torch.distributed torch.library torch.linalg torch.nn torch.nn.functional
    torch.nn.init torch.optim torch.profiler torch.random torch.special torch.testing torch.version
"""
SUBMODULES = """
    concurrent.futures importlib.metadata importlib.util unittest.mock packaging packaging.version typing_extensions
    numpy.typing torch._dynamo torch._inductor torch._inductor.runtime torch._inductor.runtime.triton_helpers
    torch.compiler torch.distributed.tensor torch.fx torch.jit torch.multiprocessing torch.nn.attention
    torch.nn.parameter torch.utils torch.utils._triton torch.utils.benchmark torch.utils.checkpoint torch.utils.data
"""
# Objects, and the names that `dir` does not show.
OBJECTS = {
    "torch.Tensor": "",
    "torch.backends.cuda.matmul": "allow_tf32 allow_bf16_reduced_precision_reduction "
    "allow_fp16_reduced_precision_reduction",
    "torch.backends.cudnn": "allow_tf32 benchmark deterministic enabled",
}


def resolve(owner: str) -> object:
    if owner in MODULES.split():
        return importlib.import_module(owner)
    package, *path = owner.split(".")
    return functools.reduce(getattr, path, importlib.import_module(package))


def lists() -> dict[str, list[str]]:
    standard = {name for name in sys.stdlib_module_names if not name.startswith("_")} - set(UNSURE.split())
    found = {"import": sorted({*standard, *MODULES.split(), *SUBMODULES.split()})}
    for owner in sorted({*MODULES.split(), *OBJECTS}):
        names = {name for name in dir(resolve(owner)) if not name.startswith("_") or name == "__version__"}
        found[owner] = sorted(names | set(OBJECTS.get(owner, "").split()))
    return found


if __name__ == "__main__":
    FILE.write_text("".join(f"{owner}: {' '.join(names)}\n" for owner, names in lists().items()))
