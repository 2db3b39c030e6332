"""Gets LLVM's sources, which only the WebAssembly build of the AMD code generator needs."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
import urllib.request
from pathlib import Path

from scripts.common import DevError, run, say, toolchain_cache

VERSION = "19.1.7"
RELEASE = f"https://github.com/llvm/llvm-project/releases/download/llvmorg-{VERSION}/llvm-project-{VERSION}.src.tar.xz"
NEEDED_FOLDERS = ("llvm", "cmake", "third-party")


def llvm_source() -> Path:
    """The folder that holds llvm/ and cmake/: the user's, or else one in the cache."""
    if chosen := os.environ.get("TILEKERN_LLVM_SOURCE"):
        if not Path(chosen, "llvm/CMakeLists.txt").is_file():
            raise DevError(f"TILEKERN_LLVM_SOURCE must name a checkout of llvm-project {VERSION}, not {chosen}")
        return Path(chosen).resolve()
    folder = toolchain_cache() / f"llvm-source-{VERSION}"
    if not folder.exists():
        say(f"downloading the sources of LLVM {VERSION}")
        with tempfile.TemporaryDirectory(dir=toolchain_cache()) as scratch:
            archive = _from_debian(Path(scratch)) or _from_release(Path(scratch))
            unpacked = Path(scratch, "unpacked")
            unpacked.mkdir()
            options = ["--strip-components=1", "--no-same-owner", "--wildcards", "--no-wildcards-match-slash"]
            members = ["--exclude=*/llvm/test", *(f"*/{name}" for name in NEEDED_FOLDERS)]
            run(["tar", "-xf", archive, "-C", unpacked, *options, *members], quiet=True)
            unpacked.rename(folder)
    return folder


def _from_debian(scratch: Path) -> Path | None:
    """Asks the system's package sources, with lists of its own so that it needs no root and changes nothing."""
    if not shutil.which("apt-get"):
        return None
    for name in ("lists/partial", "parts"):
        (scratch / name).mkdir(parents=True)
    system = Path("/etc/apt")
    for path in [*system.glob("sources.list"), *system.glob("sources.list.d/*")]:
        text = re.sub(r"(?m)^(Types: +)?deb(?=\s)( deb-src)?", r"\1deb-src", path.read_text(encoding="utf-8"))
        (scratch / "parts" / path.name).write_text(text, encoding="utf-8")
    folders = {"State::Lists": "lists", "Cache": ".", "Etc::SourceList": "none", "Etc::SourceParts": "parts"}
    apt = ["apt-get", "-qq", *(f"-oDir::{name}={scratch / folder}" for name, folder in folders.items())]
    # One unreachable source fails the update, and the others may still have the package.
    for words in (["update"], ["source", "--download-only", "llvm-toolchain-19"]):
        subprocess.run([*apt, *words], cwd=scratch, capture_output=True, check=False)
    return next(scratch.glob(f"llvm-toolchain-19_{VERSION}.orig.tar.*z"), None)


def _from_release(scratch: Path) -> Path:
    archive = scratch / "llvm-project.tar.xz"
    try:
        with urllib.request.urlopen(RELEASE, timeout=60) as response, archive.open("wb") as file:
            shutil.copyfileobj(response, file)
    except OSError as error:
        advice = f"set TILEKERN_LLVM_SOURCE to a checkout of llvm-project {VERSION}"
        raise DevError(f"cannot download {RELEASE} ({error}): {advice}") from error
    return archive
