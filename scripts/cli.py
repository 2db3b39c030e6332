"""The commands of ./dev."""

from __future__ import annotations

import argparse
import os

from scripts.common import BUILD, ROOT, DevError, say
from scripts.native import build_native
from scripts.toolchains import NATIVE, OLD_PTXAS, TEST, environment


def project_environment() -> dict[str, str]:
    env = environment(BUILD / "bin", TEST.install() / "bin", NATIVE.install() / "bin")
    env["TILEKERN_OLD_PTXAS"] = str(OLD_PTXAS.install() / "bin/ptxas")
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), env.get("PYTHONPATH")]))
    return env


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./dev")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("build").add_argument("targets", nargs="*")
    commands.add_parser("exec").add_argument("words", nargs=argparse.REMAINDER)
    options = parser.parse_args(arguments)
    try:
        if options.command == "build":
            build_native(options.targets)
        else:
            os.execvpe(options.words[0], options.words, project_environment())
    except DevError as error:
        say(str(error))
        return 1
    return 0
