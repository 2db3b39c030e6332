"""The WebAssembly build and the static site in build/web/."""

from __future__ import annotations

import tempfile
from pathlib import Path

from scripts.common import BUILD, ROOT, digest, has_stamp, jobs, locked, run, say
from scripts.imgui_source import imgui_source
from scripts.native import configure, run_ninja
from scripts.toolchains import NATIVE, WEB, environment

WASM_BUILD = BUILD / "wasm"
SITE = BUILD / "web"
NODE_TOOLS = ROOT / "node_modules/.bin"


def web_environment() -> dict[str, str]:
    # Emscripten's package pins a Binaryen that is too old for its own optimised links.
    return {**environment(WEB.install() / "bin"), "EM_BINARYEN_ROOT": str(NATIVE.install())}


def install_node_modules() -> None:
    stamp = ROOT / "node_modules/.installed"
    key = digest((ROOT / "package-lock.json").read_bytes())
    with locked(BUILD / "npm.lock"):
        if not has_stamp(stamp, key):
            say("installing the npm packages")
            run([WEB.install() / "bin/npm", "ci", "--ignore-scripts"], env=web_environment(), quiet=True)
            stamp.write_text(key, encoding="utf-8")


def build_system_libraries() -> None:
    """Has Emscripten build its C++ runtime, which it would otherwise leave until the final link."""
    marker = WEB.install() / ".system-libraries"
    with locked(marker.with_suffix(".lock")), tempfile.TemporaryDirectory() as folder:
        if not marker.exists():
            say("building Emscripten's system libraries")
            source = Path(folder, "empty.cpp")
            source.write_text("int main() {}\n", encoding="utf-8")
            flags = ["-O1", "-sASSERTIONS=0", "-fwasm-exceptions", "-sALLOW_MEMORY_GROWTH"]
            env = {**web_environment(), "EMCC_CORES": str(jobs())}
            run([WEB.prefix / "bin/em++", *flags, source], env=env, cwd=Path(folder), quiet=True)
            marker.touch()


def build_wasm() -> None:
    """Builds build/wasm/tilekern.wasm, inspector.wasm and their loaders."""
    install_node_modules()
    build_system_libraries()
    env = web_environment()
    (toolchain,) = WEB.prefix.glob("lib/emscripten-*/cmake/Modules/Platform/Emscripten.cmake")
    with locked(BUILD / "wasm.lock"):
        sources = {"CMAKE_TOOLCHAIN_FILE": toolchain, "TK_IMGUI_SOURCE": imgui_source()}
        configure(WASM_BUILD, {**sources, "CMAKE_CXX_FLAGS": "", "CMAKE_C_FLAGS": ""}, env)
        run_ninja(WASM_BUILD, [], env)


def build_site() -> None:
    """Bundles the playground with the WebAssembly that was last built."""
    install_node_modules()
    run([NODE_TOOLS / "vite", "build", "playground"], env=web_environment(), quiet=True)
