"""./dev package: the archive, the wheel and the npm package."""

from __future__ import annotations

import json
import re
import shutil
import tarfile
import tempfile
from pathlib import Path

from scripts.common import BUILD, ROOT, DevError, run, say
from scripts.licenses import collect_licenses
from scripts.native import NATIVE_BUILD, build_native
from scripts.toolchains import NATIVE, WEB, WHEEL
from scripts.web import NODE_TOOLS, WASM_BUILD, web_environment

PACKAGES = BUILD / "packages"


def project_version() -> str:
    text = (ROOT / "CMakeLists.txt").read_text(encoding="utf-8")
    return str(re.findall(r"project\(tilekern VERSION ([\d.]+)", text)[0])


def _add_licenses(folder: Path, parts: set[str]) -> None:
    if missing := collect_licenses(folder / "licenses", parts):
        raise DevError(
            f"the licences of {', '.join(missing)} are gone from the solver's cache; reinstall the toolchains"
        )


def _as_nobody(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    return entry


def build_archive(scratch: Path) -> None:
    folder = scratch / f"tilekern-{project_version()}"
    build_native(["tkc", "tkrun", "library"])
    run([NATIVE.prefix / "bin/cmake", "--install", NATIVE_BUILD, "--prefix", folder, "--strip"], quiet=True)
    _add_licenses(folder, {"programs", "amd", "site"})
    shutil.copy(ROOT / "README.md", folder)
    for name in ("docs", "examples"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    with tarfile.open(PACKAGES / f"{folder.name}-linux-x86_64.tar.gz", "w:gz", compresslevel=6) as archive:
        archive.add(folder, folder.name, filter=_as_nobody)


def build_wheel() -> None:
    program = "import sys, scripts.build_backend as backend; backend.build_wheel(sys.argv[1])"
    run([WHEEL.install() / "bin/python", "-c", program, PACKAGES], quiet=True)


def build_npm_package(scratch: Path) -> None:
    folder = scratch / "npm"
    env = web_environment()
    run([NODE_TOOLS / "tsc", "--project", "web/tsconfig.package.json", "--outDir", folder], env=env, quiet=True)
    (folder / "wasm").mkdir()
    for name in ("tilekern.js", "tilekern.wasm"):
        shutil.copy(WASM_BUILD / name, folder / "wasm")
    _add_licenses(folder, {"wasm"})
    manifest = {
        "name": "tilekern",
        "version": project_version(),
        "description": "Compiles and runs Triton GPU kernels, as WebAssembly",
        "type": "module",
        "exports": {".": {"types": "./index.d.ts", "default": "./index.js"}},
        "imports": {"#wasm/*": "./wasm/*"},
        "engines": {"node": ">=22.3"},
    }
    (folder / "package.json").write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
    shutil.copy(ROOT / "docs/service.md", folder / "README.md")
    run([WEB.prefix / "bin/npm", "pack", "--pack-destination", PACKAGES], env=env, cwd=folder, quiet=True)


def build_packages() -> list[Path]:
    """Expects the site and both forms of the AMD code generator to be built."""
    shutil.rmtree(PACKAGES, ignore_errors=True)
    PACKAGES.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        say("making the archive and the npm package")
        build_archive(Path(scratch))
        build_npm_package(Path(scratch))
    say("making the wheel")
    build_wheel()
    return sorted(PACKAGES.iterdir())
