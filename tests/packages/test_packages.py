"""What ./dev package makes, and pip builds, each used outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from scripts.package import PACKAGES, project_version
from scripts.toolchains import plain_python
from tests.commands.agent import serve
from tests.commands.support import ROOT

SOURCES = ROOT / "runtime-native/python"
OLDEST_PYTHON = re.findall(r'requires-python = ">=([\d.]+)"', (ROOT / "pyproject.toml").read_text())[0]

PROGRAM = """
import importlib, pkgutil
import numpy as np
import tilekern, triton, triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

@triton.autotune([triton.Config({"BLOCK": 4})], key=[])
@triton.jit
def kernel(x, BLOCK: tl.constexpr):
    index = tl.arange(0, BLOCK)
    tl.store(x + index, tl.extra.libdevice.cbrt(tl.load(x + index)))

x = np.array([1, 8, 27, 64], np.float32)
kernel[(1,)](x)
assert np.allclose(x, [1, 2, 3, 4])
amd = triton.compile(ASTSource(kernel.fn, {"x": "*fp32"}, {"BLOCK": 4}), GPUTarget("hip", "gfx942", 64))
assert amd.asm["hsaco"].startswith(b"\\x7fELF")
for module in pkgutil.walk_packages(tilekern.__path__, "tilekern."):
    try:
        importlib.import_module(module.name)
    except ModuleNotFoundError as error:
        assert error.name in ("torch", "sympy", "ray", "pytest"), error
"""

SCRIPT = """
import { readFileSync } from "node:fs";
import { load } from "tilekern";

const call = await load();
const input = { name: "add.py", text: readFileSync("add.py", "utf8") };
const { link } = call({ op: "link", input });
const ptx = call({ op: "compile", input, emit: ["ptx"] }).compiled.output.ptx;
console.log(JSON.stringify([ptx.includes(".entry"), call({ op: "run", input: { name: "", text: link } }).verdict]));
"""


def package(pattern: str) -> Path:
    found = list(PACKAGES.glob(pattern))
    if not found:
        pytest.skip("needs ./dev package")
    return found[0]


@pytest.fixture
def away(tmp_path, monkeypatch):
    """Runs a command in a folder with one script, and with no variable that leads to the checkout or its tools."""
    shutil.copy(ROOT / "examples/add.py", tmp_path)
    env = {"PATH": os.defpath, "HOME": str(tmp_path), "CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": "-1"}
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))

    def run(*command):
        result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run


def do_the_main_job(away, programs: Path):
    link = away(programs / "tkrun", "link", "add.py").strip()
    assert "matches" in away(programs / "tkrun", link)
    for target in ("gfx942", "gfx950"):
        assert ".amdhsa_kernel" in away(programs / "tkc", "add.py", "--target", target)
    with serve(
        "--port", "0", tkrun=programs / "tkrun", environment={"PATH": os.defpath, "HOME": os.environ["XDG_STATE_HOME"]}
    ) as agent:
        page = agent.send("GET", "/").body.decode()
        assert agent.send("GET", "/" + re.findall(r'src="\.?/?(assets/[^"]+\.js)"', page)[0]).status == 200
        module = agent.send("GET", "/codegen/status.json").json["file"]
        assert agent.send("GET", f"/codegen/{module}").body.startswith(b"\0asm")


def install_and_use(away, folder: Path, python: str | Path, requirement: str | Path):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run([python, "-m", "venv", folder / "venv"], check=True, env=env)
    subprocess.run([folder / "venv/bin/pip", "install", "--quiet", requirement], check=True, env=env)
    do_the_main_job(away, folder / "venv/bin")
    (folder / "program.py").write_text(PROGRAM)
    away(folder / "venv/bin/python", "-m", "tilekern", "program.py")


def test_the_package_knows_its_version_and_imports_little():
    program = "import sys, tilekern; print(tilekern.tilekern_version, [m for m in sys.modules if 'tilekern' in m])"
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert printed == f"{project_version()} ['tilekern._lazy', 'tilekern']\n"


@pytest.mark.slow
def test_the_archive(away, tmp_path):
    with tarfile.open(package("*-linux-x86_64.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    moved = (tmp_path / f"tilekern-{project_version()}").rename(tmp_path / "some where")
    do_the_main_job(away, moved / "bin")
    assert "libdevice.10.bc" in (moved / "licenses/cuda-nvvm-tools/nvvm/LICENSE").read_text()


@pytest.mark.slow
def test_the_wheel_holds_every_module_and_fits_pypi():
    wheel = package("*-cp312-abi3-manylinux_2_28_x86_64.whl")
    names = set(zipfile.ZipFile(wheel).namelist())
    assert {str(path.relative_to(SOURCES)) for path in SOURCES.rglob("*.py")} <= names
    assert not [name for name in names if name.endswith((".bc", ".pyc", "_test"))]
    assert wheel.stat().st_size < 100e6, "what PyPI takes"


@pytest.mark.slow
def test_the_wheel_carries_its_device_libraries(away, tmp_path):
    assert sys.version_info[:2] == (3, 12), "the oldest Python that the wheel claims"
    install_and_use(away, tmp_path, sys.executable, package("*.whl"))


@pytest.mark.slow
def test_an_install_from_git_on_the_oldest_python(away, tmp_path):
    python = plain_python(OLDEST_PYTHON).install() / "bin/python"
    install_and_use(away, tmp_path, python, f"git+file://{ROOT}")


@pytest.mark.slow
def test_the_npm_package(away, tmp_path):
    subprocess.run(["npm", "install", "--prefix", tmp_path, "--offline", package("*.tgz")], check=True)
    (tmp_path / "script.mjs").write_text(SCRIPT)
    has_entry, verdict = json.loads(away(shutil.which("node"), "script.mjs"))
    assert has_entry and "matches" in verdict.values()
    assert "export type Call" in (tmp_path / "node_modules/tilekern/index.d.ts").read_text()
