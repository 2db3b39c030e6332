"""Other projects' test suites. None of their code is here: it is installed, or lies in the folder $WILD."""

import importlib.metadata
import os
from dataclasses import dataclass, field
from pathlib import Path

INPUTS = Path(__file__).with_name("inputs")


@dataclass(frozen=True)
class Checkout:
    """Its own tests, from a copy of its repository."""

    title: str
    version: str
    path: str  # Under $WILD. The library is imported from here.
    tests: list[str]
    triton: str | None = None  # The version of the language that they are written in.
    helpers: str | None = None
    # For each cause of failure, a regular expression for the text of such a failure.
    causes: dict[str, str] = field(default_factory=dict)

    @property
    def folder(self) -> Path:
        return Path(os.environ.get("WILD", "WILD"), self.path).absolute()

    @property
    def environment(self) -> dict[str, str]:
        return {"TILEKERN_TRITON": self.triton} if self.triton else {}

    def missing(self) -> str | None:
        return None if self.folder.is_dir() else f"a checkout at {self.version} as $WILD/{self.path.partition('/')[0]}"


@dataclass(frozen=True)
class Imports:
    """Each module of an installed package that defines a kernel."""

    title: str
    package: str
    folder = INPUTS
    tests = ["kernel_modules.py"]
    helpers = None
    causes: dict[str, str] = field(default_factory=dict)

    @property
    def version(self) -> str:
        return importlib.metadata.version(self.package)

    @property
    def environment(self) -> dict[str, str]:
        return {"PACKAGE": self.package}

    def missing(self) -> str | None:
        return None if any(importlib.metadata.distributions(name=self.package)) else f"pip install {self.package}"


def _language_tests(*names: str) -> list[str]:
    return [f"unit/language/test_{name}.py" for name in names]


_OF_THE_LANGUAGE = (
    "annotations block_pointer conversions core libdevice random standard tensor_descriptor tuple".split()
)
_TRITONS_CAUSES = {
    "read Triton's IR": r"\bassert .*(ttir|ttgir|llir)\b.*\nE ",
    "look for certain PTX": r"\bassert .*\bptx\b.*\n(.*\n)?E ",
}

SUITES = {
    "triton-3.6": Checkout(
        "Triton's language tests",
        "3.6 (004d7f5f)",
        "triton-3.6/python/test",
        _language_tests(*_OF_THE_LANGUAGE),
        triton="3.6",
        helpers="../triton/_internal_testing.py",
        causes=_TRITONS_CAUSES,
    ),
    "triton": Checkout(
        "Triton's language tests",
        "3.8 (9b57ed8e)",
        "triton/python/test",
        _language_tests(*_OF_THE_LANGUAGE, "mxfp"),
        triton="3.8",
        helpers="../triton/_internal_testing.py",
        causes=_TRITONS_CAUSES,
    ),
    "triton_kernels": Checkout(
        "`triton_kernels`",
        "3.6 (004d7f5f)",
        "triton-3.6/python/triton_kernels",
        ["tests", "--ignore=tests/test_distributed.py"],
        helpers="../triton/_internal_testing.py",
    ),
    # Told that it has Triton 3.6, it refuses its gated backward passes on Hopper, for a bug of that release.
    "fla": Checkout(
        "flash-linear-attention",
        "bc3b101d",
        "fla",
        ["tests/ops", "tests/modules"],
        triton="3.7",
        causes={
            "divide by a sum near 0": r"in test_normalize_split_resume\n.*assert_close",
            "get a gradient of 0 from `torch.compile`": r"(gelu|sqrelu) dx .* ratio: 1\.0000",
            "meet another test's default device": "Expected a 'cuda' device type for generator",
        },
    ),
    "conch": Checkout("conch", "1.3", "conch", ["tests"]),
    "helion": Checkout("Helion's examples", "1.4.0", "helion", ["test/test_examples.py"]),
    "liger": Checkout("Liger-Kernel", "ead96b61", "liger/src", ["../test/transformers"]),
    "flaggems": Checkout("FlagGems", "ed2508bc", "flaggems/src", ["../tests"]),
    "vllm": Imports("vLLM's modules with kernels, imported", "vllm"),
    "sglang": Imports(
        "SGLang's modules with kernels, imported", "sglang", {"load an extension that needs a driver": "libcuda.so"}
    ),
}
