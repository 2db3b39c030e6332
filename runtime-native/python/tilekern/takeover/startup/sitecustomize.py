"""Python runs this as it starts. It installs the import hooks, then runs the `sitecustomize` that it hides."""

import importlib
import importlib.machinery
import importlib.util
import os
import sys


def _run_hidden() -> None:
    others = [folder for folder in sys.path if not os.path.exists(os.path.join(folder, "tilekern_hooks.py"))]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec is not None and spec.loader is not None:
        module = sys.modules["sitecustomize"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


if __name__ == "sitecustomize":
    importlib.import_module("tilekern_hooks").install()
    _run_hidden()
