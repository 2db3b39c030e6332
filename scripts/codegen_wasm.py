"""The AMD code generator as WebAssembly: built once in the cache, then copied into the site.

`python -m scripts.codegen_wasm` is the background build of ./dev play.
"""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from scripts import codegen, llvm_wasm
from scripts.common import ROOT, DevError, digest, locked, run, say, toolchain_cache, write_atomically
from scripts.toolchains import WEB
from scripts.web import SITE, web_environment

SOURCES = [*codegen.PORTABLE_SOURCES, codegen.FOLDER / "no_pass_builder.cpp"]
EXPORTS = ("malloc", "free", *(f"tkCodegen{name}" for name in ("Compile", "Output", "OutputSize", "Version")))
LINK_FLAGS = (
    # Binaryen would take minutes over a module of this size, and gzip removes most of what it would.
    *("-O1", "-sASSERTIONS=0", "-Wl,--strip-all,--compress-relocations", "-Wno-version-check"),
    # No JavaScript comes with it, so the page is bundled without waiting for it.
    *("-sSTANDALONE_WASM", "--no-entry", f"-sEXPORTED_FUNCTIONS={','.join(f'_{name}' for name in EXPORTS)}"),
    *("-sINITIAL_MEMORY=64MB", "-sALLOW_MEMORY_GROWTH"),
    *("-sSTACK_SIZE=8MB", "-Wl,--stack-first"),
)
PUBLISHED = SITE / "codegen"


def cached_module() -> Path:
    key = digest(codegen.build_key(*SOURCES), llvm_wasm.llvm_folder().name, *LINK_FLAGS)
    return toolchain_cache() / "codegen" / f"{key}.wasm"


def _report(**status: str | int) -> None:
    """Tells the page, which reads this file: see web/codegen_download.ts."""
    write_atomically(PUBLISHED / "status.json", json.dumps(status))


def _report_step(step: str, done: int = 0, total: int = 0) -> None:
    _report(state="building", step=step, done=done, total=total)


def _on_compiled(done: int, total: int) -> None:
    _report_step("compiling LLVM", done, total)
    if done > 0 and done % 100 == 0:
        say(f"compiled {done} of {total} files of LLVM")


def publish() -> None:
    """Puts the module in the site if it is cached, and otherwise says there that it is absent."""
    module = cached_module()
    for stale in set(PUBLISHED.glob("*.wasm")) - {PUBLISHED / module.name}:
        stale.unlink()
    if module.exists():
        codegen.install(module, PUBLISHED / module.name)
        _report(state="ready", file=module.name, bytes=module.stat().st_size)
    else:
        _report(state="absent")


def _needed_members() -> set[tuple[str, str]]:
    """The members of LLVM's libraries that a native link of the same sources keeps: half of all that there are."""
    with tempfile.TemporaryDirectory() as folder:
        listing = Path(folder, "map")
        codegen.link_natively(codegen.native_objects(SOURCES), Path(folder, "probe.so"), f"-Wl,-Map={listing}")
        return set(re.findall(r"lib(LLVM\w+)\.a\((.+?)\):\(\.(?:text|data|rodata|bss)", listing.read_text("utf-8")))


def _build(module: Path) -> None:
    _report_step("fetching and configuring LLVM")
    llvm_wasm.configure_llvm()
    objects = llvm_wasm.build_objects(_needed_members(), _on_compiled)
    _report_step("linking")
    with tempfile.TemporaryDirectory(dir=module.parent) as folder:
        linked = Path(folder, "codegen.wasm")
        flags = [*codegen.compile_flags(*llvm_wasm.llvm_headers()), "-c"]
        run([WEB.prefix / "bin/em++", *flags, *SOURCES], env=web_environment(), cwd=Path(folder))
        inputs = [*sorted(Path(folder).glob("*.o")), *objects]
        run([WEB.prefix / "bin/em++", *inputs, *LINK_FLAGS, "-o", linked], env=web_environment(), quiet=True)
        linked.replace(module)


def build_codegen_wasm() -> None:
    module = cached_module()
    if not module.exists():
        say("building the browser's AMD code generator: up to half an hour on two cores; it resumes if interrupted")
        _report_step("waiting for another checkout's build")
        with locked(toolchain_cache() / "locks/llvm-wasm"):
            if not module.exists():
                _build(module)
    publish()


def start_in_background() -> None:
    """Builds both forms of the code generator at the lowest priority, for as long as this process lives."""
    if not cached_module().exists():
        _report_step("building the native code generator")
    command = [sys.executable, "-m", "scripts.codegen_wasm", str(os.getpid())]
    subprocess.Popen(command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os.killpg(0, signal.SIGINT)


def main(parent: str) -> None:
    os.setpgid(0, 0)
    os.nice(19)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_end_with, args=(int(parent),), daemon=True).start()
    try:
        codegen.build_codegen()
        build_codegen_wasm()
    except (DevError, OSError) as error:
        say(str(error))
        if not cached_module().exists():
            _report(state="failed", message=str(error))
    except KeyboardInterrupt:
        publish()


if __name__ == "__main__":
    main(*sys.argv[1:])
