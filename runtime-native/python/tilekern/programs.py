"""The commands that the wheel installs. Each becomes the program of its name, which lies in the package."""

import os
import signal
import sys
from typing import NoReturn


def _become(name: str) -> NoReturn:
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "bin", name), [name, *sys.argv[1:]])


def tkc() -> NoReturn:
    _become("tkc")


def tkrun() -> NoReturn:
    _become("tkrun")
