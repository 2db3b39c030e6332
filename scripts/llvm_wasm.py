"""LLVM as WebAssembly objects, built once in the cache. Ninja resumes a build that was interrupted."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Callable, Set
from pathlib import Path

from scripts.common import ROOT, DevError, digest, has_stamp, jobs, run, say, toolchain_cache, write_atomically
from scripts.llvm_source import VERSION, llvm_source
from scripts.toolchains import LLVM, NATIVE, WEB
from scripts.web import web_environment

OBJECT = re.compile(r"^lib/\S+/(LLVM\w+)\.dir/(?:\S+/)?([^/\s]+\.o)(?=:)", re.MULTILINE)
SWITCHED_OFF = (
    *(f"ENABLE_{name}" for name in ("THREADS", "PIC", "ZLIB", "ZSTD", "LIBXML2", "LIBEDIT", "LIBPFM", "BINDINGS")),
    *(f"ENABLE_{name}" for name in ("BACKTRACES", "CRASH_OVERRIDES", "UNWIND_TABLES", "WARNINGS", "PEDANTIC")),
    *(f"INCLUDE_{name}" for name in ("TOOLS", "UTILS", "TESTS", "EXAMPLES", "BENCHMARKS", "DOCS", "RUNTIMES")),
    "APPEND_VC_REV",
)
SETTINGS = {
    "CMAKE_BUILD_TYPE": "MinSizeRel",
    "CMAKE_CXX_FLAGS": "",
    "CMAKE_C_FLAGS": "",
    "LLVM_TARGETS_TO_BUILD": "AMDGPU",
    "LLVM_HOST_TRIPLE": "wasm32-unknown-emscripten",
    "LLVM_DEFAULT_TARGET_TRIPLE": "amdgcn-amd-amdhsa",
    **{f"LLVM_{name}": "OFF" for name in SWITCHED_OFF},
}


def llvm_folder() -> Path:
    return toolchain_cache() / f"llvm-wasm-{digest(VERSION, WEB.prefix.name, repr(SETTINGS))[:8]}"


def configure_llvm() -> None:
    folder = llvm_folder()
    # A copy, so that the cached build depends on no checkout.
    hook = (ROOT / "scripts/llvm_wasm.cmake").read_text(encoding="utf-8")
    if not has_stamp(folder / "tilekern.cmake", hook):
        write_atomically(folder / "tilekern.cmake", hook)
    source = llvm_source()
    if has_stamp(folder / "configured", str(source)):
        return
    env = web_environment()
    (toolchain,) = WEB.prefix.glob("lib/emscripten-*/cmake/Modules/Platform/Emscripten.cmake")
    paths = {
        "CMAKE_TOOLCHAIN_FILE": toolchain,
        "CMAKE_MAKE_PROGRAM": NATIVE.prefix / "bin/ninja",
        "CMAKE_PROJECT_LLVM_INCLUDE": folder / "tilekern.cmake",
        "LLVM_NATIVE_TOOL_DIR": LLVM.install() / "bin",
        "LLVM_TABLEGEN": LLVM.prefix / "bin/llvm-tblgen",
        "LLVM_HEADERS_TABLEGEN": LLVM.prefix / "bin/llvm-tblgen",
    }
    say("configuring LLVM for WebAssembly")
    options = [f"-D{name}={value}" for name, value in {**SETTINGS, **paths}.items()]
    run(
        [NATIVE.prefix / "bin/cmake", "-G", "Ninja", "-S", source / "llvm", "-B", folder, *options], env=env, quiet=True
    )
    write_atomically(folder / "configured", str(source))


def llvm_headers() -> list[Path]:
    return [llvm_folder() / "include", llvm_source() / "llvm/include"]


def _ninja(*words: str) -> list[str | Path]:
    return [NATIVE.prefix / "bin/ninja", "-C", llvm_folder(), *words]


def build_objects(members: Set[tuple[str, str]], on_progress: Callable[[int, int], None]) -> list[Path]:
    """Builds the objects that match members of the native libraries, such as ("LLVMCore", "Module.cpp.o")."""
    listing = subprocess.run(_ninja("-t", "targets", "all"), capture_output=True, text=True, check=True).stdout
    # What Support needs of itself depends on the platform, so all of it is built.
    objects = [
        match[0]
        for match in OBJECT.finditer(listing)
        if match.groups() in members or match[1].startswith("LLVMSupport")
    ]
    command = _ninja(f"-j{jobs()}", "-k0", *objects)
    env = {**web_environment(), "NINJA_STATUS": "[%f/%t] "}
    log = llvm_folder() / "build.log"
    ninja = subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    with ninja, log.open("w", encoding="utf-8", buffering=1) as file:
        for line in ninja.stdout or ():
            file.write(line)
            if status := re.match(r"\[(\d+)/(\d+)\]", line):
                # Ninja counts only what this run has to do.
                remaining = int(status[2]) - int(status[1])
                on_progress(max(len(objects) - remaining, 0), len(objects))
    if ninja.returncode != 0:
        raise DevError(f"LLVM did not build: see {log}")
    return [llvm_folder() / name for name in objects]
