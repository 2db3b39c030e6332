"""What the generator of host programs does not draw: autograd's rules, random numbers, knobs and odd classes."""

import json
import random
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.commands.support import Shell
from tests.host import known_names
from tests.host.scripts import PRELUDE, in_python, repro_of

START = """
import contextlib, dataclasses, os, sys
close = torch.testing.assert_close
x = torch.arange(1.0, 9.0, device="cuda")
w = x.clone().requires_grad_()

def equals(number, value):
    close(twice(x * number), x * 2 * value)

def drawn(**options):
    return torch.randn(8, **options).cuda()

class Twice(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        return twice(x)

    @staticmethod
    def backward(context, gradient):
        return twice(gradient * context.saved_tensors[0].sign())

def launched(kernel):
    out = torch.zeros(1, device="cuda")
    kernel[(1,)](out)
    return out

@triton.jit
def product(out):
    a = tl.full((16, 16), 1 + 2**-15, tl.float32)
    tl.store(out, tl.max(tl.dot(a, a)) > 16)

"""
STORES = "@triton.jit\ndef kernel(out):\n    tl.store(out, {})\n"
ABSTRACT = "import abc\nclass A(abc.ABC):\n    @abc.abstractmethod\n    def size(self):\n        pass\n"
PRIVATE = "class A:\n    def __init__(self):\n        self.__n = 1\n"
MODULES = {
    "settings.py": "SIZE = 2\nif SIZE < 0:\n    raise ImportError\n",
    "wide.py": "import torch\ntorch.set_default_dtype(torch.float64)\n",
    "misspelt.py": "SIZE = 2\nWIDTH = SIZ * 2\n",
    "refusing.py": "SIZE = 2\nif SIZE > 0:\n    raise ImportError\n",
    "needy.py": "import not_installed\nSIZE = 2\n",
    "indirect.py": "import needy\nSIZE = 2\n",
    "calling.py": "SIZE = 2\nint('two')\n",
    "annotated.py": "SIZE = 2\ndef f(x: Optional[int]):\n    pass\n",
    "checking.py": "import torch\nSIZE = 2\ntorch.testing.assert_close(torch.ones(1), torch.zeros(1))\n",
    "hen.py": "from egg import SIZE\nWEIGHT = 2\n",
    "egg.py": "from hen import WEIGHT\nSIZE = 2\n",
    "broken/__init__.py": "import not_installed\n",
    "broken/sizes.py": "SIZE = 2\n",
    "sound/__init__.py": "from . import sizes\nfrom .sizes import SIZE\n",
    "sound/sizes.py": "import subprocess, torch\nSIZE = int('2')\ndef later():\n    import not_installed\n",
    "bare/sizes.py": "SIZE = 2\n",
}
WARMED = "kernel = scale.warmup(x, x, 8, 1, BLOCK=8, grid=(1,))\nkernel._init_handles()\n"
INTEGERS = "torch.ones(2, dtype=torch.int32)"
DRAWS = (
    "[r.random(), r.uniform(1, 3), r.randint(-5, 2**40), r.randrange(3, 90, 7), r.getrandbits(70), r.choice('abc'), "
    "r.choices('abc', k=3), r.sample(range(20), 4), r.sample(range(85), 6), r.sample(range(86), 6), "
    "r.shuffle(items := list(range(9))), items, [r.random() for _ in range(400)][-1]]"
)

PASSING = {
    "a step under no_grad": "with torch.no_grad():\n    w += 1\nw.data.mul_(2)\nclose(twice(w), 4 * (x + 1))",
    "a retained graph": "y = Twice.apply(w)\ny.sum().backward(retain_graph=True)\ny.sum().backward()\n"
    "close(w.grad, x * 0 + 4)",
    "within inference_mode": "with torch.inference_mode():\n    y = x.clone().add_(1)\nclose(twice(y), 2 * x + 2)",
    "a generator's state": "state = torch.get_rng_state()\na = drawn()\ntorch.random.set_rng_state(state)\n"
    "close(twice(a), 2 * drawn())",
    "a forked generator": "with torch.random.fork_rng([]):\n    a = drawn()\nclose(twice(a), 2 * drawn())",
    "reports and setting up": "import numpy as np, settings\nnp.random.seed(0)\n"
    "sys.path.append(os.path.join(os.path.dirname(os.path.abspath(__file__)), 'a'))\n"
    "array = twice(x).cpu().numpy()\ntorch.backends.cuda.matmul.allow_tf32 = False\nequals(1, 1)",
    "unused imports": "import json, subprocess, numpy, pytest, torch.nn.functional, torch.utils.data\n"
    "from typing import Protocol\nfrom torch.nn import Conv2d\nfrom os.path import exists\nequals(1, 1)",
    "names that are not called": "import math, numpy as np\n"
    "names = torch.fft, os.sep, math.gamma, np.float32, x.fft if 0 else x.svd\nequals(1, 1)",
    "an optional import": "try:\n    import not_installed\nexcept ImportError:\n    pass\nequals(1, 1)",
    "a guarded import of the standard library": "n = 1\ntry:\n    import subprocess\nexcept ImportError:\n    n = 2\n"
    "equals(n, 1)",
    "packages": "import sound, bare.sizes\nfrom bare import sizes\nequals(sound.SIZE, sizes.SIZE)",
    "annotations": "from typing import Optional\nimport numpy as np\n"
    "def f(a: Optional[torch.Tensor], b: np.ndarray, c: 'Later') -> tuple[int, ...]:\n    pass\nequals(1, 1)",
    "logs and pauses": "import gc, logging, time\nlogging.basicConfig(level=logging.ERROR, format='%(message)s')\n"
    "log = logging.getLogger(__name__)\nlog.setLevel('ERROR')\nlog.info('%d', 1)\nsys.stdout.flush()\ngc.collect()\n"
    "time.sleep(0)\ntorch.cuda.synchronize(x.device)\ntorch.cuda.empty_cache()\nequals(1, 1)",
    "times": "import time\nstart = time.time()\nms = (time.time() - start) * 1e3\n"
    "texts = (f'{ms:.2f}', '%.1f' % ms, '{:.1f}'.format(round(ms)))\nequals(1, 1)",
    "unused indices and divisors": f"x[torch.randint(-8, 8, (50,))]\n{INTEGERS} // torch.arange(1, 3)\nequals(1, 1)",
    "a grid from a kernel's registers": WARMED
    + "scale[(1024 // kernel.n_regs,)](x, w, 8, 3, BLOCK=8)\nclose(w, 3 * x)",
    "a variable that is not set": "assert 'PATH' in os.environ\nequals(int(os.getenv('NOT_SET_ANYWHERE', 2)), 2)",
    "a knob within its scope": "with triton.knobs.language.scope():\n    triton.knobs.language.fp32_default = 'ieee'\n"
    "    assert launched(product) == 1\nassert launched(product) == 0",
    "a knob's variable": "os.environ['TRITON_F32_DEFAULT'] = 'ieee'\nassert launched(product) == 1",
    "a sum of floats": "equals(int(sum([0.1] * 10) == 1), 1)",
    "a global that a function assigns": "n = 1\ndef step():\n    if n:\n        pass\n    [n for n in (1, 2)]\n"
    "def add():\n    global n\n    n += 1\nstep()\nadd()\nequals(n, 2)",
    "a shape's type": "assert type(x.shape[:1] + (2,)) is torch.Size and type(x.stride()) is tuple\n"
    "assert not isinstance((8,), torch.Size) and str(x.shape) == 'torch.Size([8])'\nequals(x.shape == (8,), 1)",
    "ordered dicts": "from collections import OrderedDict\na, b = OrderedDict(p=1, q=2), OrderedDict(q=2, p=1)\n"
    "equals(int(a.copy() != b and a == dict(b) and not isinstance({}, OrderedDict)), 1)",
    "an abstract method that is defined": ABSTRACT + "class B(A):\n    def size(self):\n        return 2\n"
    "equals(B().size(), 2)",
    "small integers are shared": "n = 255\nequals(int(n + 1 is len(range(256))), 1)",
    "plain words of an error": "import pytest\nwith pytest.raises(ValueError, match='bad'):\n"
    "    raise ValueError('too bad')\nequals(1, 1)",
}
FAILING = {
    "a leaf in place": "w += 1\nclose(twice(w), 2 * x + 2)",
    "a view of a leaf in place": "w[0] = 1\nclose(twice(w), 2 * x)",
    "after inference_mode": "with torch.inference_mode():\n    y = x.clone()\nclose(twice(y.add_(1)), 2 * x + 2)",
    "a result in place": "Twice.apply(w).mul_(3).sum().backward()\nclose(w.grad, x * 0 + 2)",
    "a part of a result in place": "y = Twice.apply(w)\ny[0] = 0\ny.sum().backward()\nclose(w.grad, x * 0 + 2)",
    "a saved tensor in place": "y = Twice.apply(w)\nw.detach().add_(1)\ny.sum().backward()\nclose(w.grad, x * 0 + 2)",
    "a freed graph": "y = Twice.apply(w)\ny.sum().backward()\ny.sum().backward()\nclose(w.grad, x * 0 + 4)",
    "a hook of every module": "torch.nn.modules.module.register_module_forward_hook(lambda *_: x * 0)\n"
    "close(twice(torch.nn.ReLU()(x)), 2 * x)",
    "a draw that is not followed": "torch.manual_seed(0)\na = drawn()\ntorch.manual_seed(0)\n"
    "torch.nn.Conv1d(4, 4, 3)\nclose(twice(a), 2 * drawn())",
    "running statistics": "y = x.clone()\n"
    "torch.native_batch_norm(torch.stack([x, x * 3]), None, None, y, x.clone(), True, 0.1, 1e-5)\n"
    "close(twice(y), 2 * x)",
    "an operator by its name": "y = x.clone()\ntorch.Tensor.__iadd__(y, 1)\nclose(twice(y), 2 * x)",
    "torch's own check": "torch._check(bool((twice(x) == x).all()))\nequals(1, 1)",
    "three warps": "scale[(1,)](x, x, 8, 1, BLOCK=8, num_warps=3)\nequals(1, 1)",
    "the debug knob": "triton.knobs.runtime.debug = True\n@triton.jit\ndef kernel(out):\n"
    "    tl.device_assert(tl.load(out) < 0)\nlaunched(kernel)\nequals(1, 1)",
    "a kernel's environment": "@triton.constexpr_function\ndef size():\n    return int(os.getenv('SIZE', 2))\n"
    + STORES.format("size()")
    + "os.environ['SIZE'] = '3'\nassert launched(kernel) == 2",
    "a kernel's module": "import settings\nsettings.SIZE = 3\n"
    + STORES.format("settings.SIZE")
    + "assert launched(kernel) == 2",
    "a replaced builtin": "tl.floor = tl.ceil\n"
    + STORES.format("tl.floor(tl.load(out) + 0.5)")
    + "assert launched(kernel) == 0",
    "a mode from an import": "import wide\nclose(twice(x), torch.arange(2.0, 18, 2, device='cuda'))",
    "warnings as errors": "import warnings\nwarnings.simplefilter('error')\nwarnings.warn('no')\nequals(1, 1)",
    "other words of an error": "import pytest\nwith pytest.raises(ValueError, match='bad'):\n"
    "    raise ValueError('good')\nequals(1, 1)",
    "an insertion": "import bisect\nitems = [3]\nbisect.insort(items, 2)\nequals(items[0], 3)",
    "a dict that shrinks": "items = {1: 1, 2: 2}\nfor key in items:\n    del items[key]\nequals(1, 1)",
    "an unbound local": "n = 1\ndef add():\n    n += 1\n    return n\nequals(add(), 2)",
    "an error after its handler": "try:\n    raise ValueError\nexcept ValueError as e:\n    pass\ne\nequals(1, 1)",
    "a frozen instance": "@dataclasses.dataclass(frozen=True)\nclass A:\n    n: int = 1\na = A()\n"
    "a.n = 2\nequals(a.n, 2)",
    "a missing slot": "class A:\n    __slots__ = ('n',)\na = A()\na.m = 2\nequals(a.m, 2)",
    "a field that is not compared": "@dataclasses.dataclass\nclass A:\n    n: int = dataclasses.field(compare=False)\n"
    "equals(int(A(1) == A(2)), 0)",
    "equal integers": "n = 1000\nequals(int(n + 1 is len(range(1001))), 1)",
    "equal strings": "word = 'a b'\nequals(int(word is ' '.join('ab')), 1)",
    "a shape as a plain tuple": "equals(int(type(x.shape) is tuple), 1)",
    "two NaNs": "equals(int([float('nan')] == [float('nan')]), 1)",
    "one NaN": "nan = float('nan')\nequals(int(nan in [nan]), 0)",
    "an abstract class": ABSTRACT + "class B(A):\n    pass\nB()\nequals(1, 1)",
    "a list within a key": "items = {(1, [2]): 3}\nequals(1, 1)",
    "a list that is sought": "equals(int([1] in {1: 2}), 0)",
    "a dataclass as a key": "@dataclasses.dataclass\nclass A:\n    n: int\nequals({A(1): 2}[A(1)], 2)",
    "a private name as text": PRIVATE + "equals(getattr(A(), '__n', 0), 1)",
    "a mangled name": PRIVATE + "equals(int(hasattr(A(), '_A__n')), 0)",
    "a private name from outside": PRIVATE + "equals(A().__n, 1)",
    "an integer divided by 0": "close(twice(x), x * 2 + torch.ones(8, dtype=torch.int32).floor_divide(0).cuda())",
    "an unused call": "torch.linalg.cholesky(-torch.eye(2))\nequals(1, 1)",
    "an unused call of NumPy": "import numpy as np\nnp.zeros(-1)\nequals(1, 1)",
    "a missing method": "x.nothing()\nequals(1, 1)",
    "a gradient in NumPy": "w.cpu().numpy()\nequals(1, 1)",
    "a module that refuses": "import refusing\nequals(1, 1)",
    "a module with a misspelt name": "import misspelt\nequals(1, 1)",
    "a name that a module lacks": "from settings import WIDTH\nequals(1, 1)",
    "an unused module": "import not_installed\nequals(1, 1)",
    "a module that a function imports": "def f():\n    import not_installed\nf()\nequals(1, 1)",
    "Triton through a missing module": "from not_installed.utils import tl\nequals(1, 1)",
    "all names of a missing module": "from not_installed import *\nequals(1, 1)",
    "a missing submodule": "import torch.nn.nothing\nequals(1, 1)",
    "a missing submodule of NumPy": "import numpy.nothing\nequals(1, 1)",
    "a missing submodule of a package": "import sound.nothing\nequals(1, 1)",
    "a module that a helper imports": "from needy import SIZE\nequals(SIZE, 2)",
    "a module that a helper's helper imports": "from indirect import SIZE\nequals(SIZE, 2)",
    "a module that a package imports": "from broken.sizes import SIZE\nequals(SIZE, 2)",
    "a call in a helper": "from calling import SIZE\nequals(SIZE, 2)",
    "a check in a helper": "from checking import SIZE\nequals(SIZE, 2)",
    "an annotation in a helper": "from annotated import SIZE\nequals(SIZE, 2)",
    "a circle of imports": "from hen import WEIGHT\nequals(WEIGHT, 2)",
    "an import that is left out": "equals(math.floor(2.5), 2)",
    "an import that only a kernel needs": STORES.format("math.floor(2.5)") + "assert launched(kernel) == 2",
    **{
        f"the missing name {name}": f"import math, settings, numpy as np\n{name}\nequals(1, 1)"
        for name in (
            *(f"{owner}.nothing" for owner in "torch torch.cuda triton tl os os.path math np x settings".split()),
            *("np.random.abs", "torch.npu", "x.randn", "x.imag", "getattr(torch, 'nothing')"),
        )
    },
    **{
        f"a missing name from {module}": f"from {module} import nothing\nequals(1, 1)"
        for module in "torch torch.nn triton triton.language os math typing numpy subprocess sound".split()
    },
    "a missing name in an annotation": "def f(a: torch.Tensr):\n    pass\nequals(1, 1)",
    "a missing decorator": "@torch.nothing\ndef f():\n    pass\nequals(1, 1)",
    "a missing setting": "torch.backends.cuda.matmul.nothing = True\nequals(1, 1)",
    "the largest of nothing": "import numpy as np\nnp.max([])\nequals(1, 1)",
    "a negative seed": "import numpy as np\nnp.random.seed(-1)\nequals(1, 1)",
    "a number as a path": "os.path.join('a', 1)\nequals(1, 1)",
    "a date that there is not": "import datetime\ndatetime.date(2001, 2, 29)\nequals(1, 1)",
    "an array's index": "x.cpu().numpy()[8]\nequals(1, 1)",
    "an array's attribute": "x.cpu().numpy().nothing\nequals(1, 1)",
    "arrays of two lengths": "x.cpu().numpy() + x[:3].cpu().numpy()\nequals(1, 1)",
    "an array unpacked": "a, b = x.cpu().numpy()\nequals(1, 1)",
    "bfloat16 in NumPy": "x.cpu().bfloat16().numpy()\nequals(1, 1)",
    **{
        f"a time in {use}": f"import time\nt = time.time()\n{use}\nequals(1, 1)"
        for use in ("t + 's'", "t / 0", "len(t)", "f'{t:d}'", "'%f %f' % t", "t.nothing", "t and [][0]")
    },
    **{
        call: f"import gc, importlib, logging, pytest, time, warnings\n{call}\nequals(1, 1)"
        for call in (
            *("logging.getLogger().nothing()", "logging.basicConfig(level='x')", "sys.stdout.nothing()"),
            *("time.sleep(-1)", "gc.collect('a')", "warnings.warn()", "pytest.mark.skip.nothing"),
            *("importlib.import_module('not_installed')", "__import__('needy')", "with os.sep: pass"),
            *("torch.set_num_threads(-1)", "torch.cuda.set_device(99)", "torch.device('nothing')"),
            "-x.cpu().bool().numpy()",
        )
    },
    "None with a format": "f'{None:>4}'\nequals(1, 1)",
    "a text with a number's format": "format('a', '.2f')\nequals(1, 1)",
    "a statement that is skipped": "import time\nif time.time() > 0:\n    n = [][0]\nequals(1, 1)",
    "an unused index": "x[[8]]\nequals(1, 1)",
    "an unused index from a kernel": "x[twice(x).long()]\nequals(1, 1)",
    "an unused store": "x.clone()[torch.tensor([8])] = 1\nequals(1, 1)",
    "a negative selection": "close(twice(x.index_select(0, torch.tensor([-1]).cuda())), 2 * x[-1:])",
    "a class out of range": "torch.nn.functional.one_hot(torch.tensor([4]), 4)\nequals(1, 1)",
    "an unused division by 0": f"{INTEGERS} % torch.arange(2)\nequals(1, 1)",
    "a kernel's registers": WARMED + "assert kernel.n_regs == 32\nequals(1, 1)",
    "a kernel's shared memory": WARMED + "equals(kernel.metadata.shared, 1024)",
    "an empty environment": "assert not os.environ\nequals(1, 1)",
    "no modules": "assert 'torch' not in sys.modules\nequals(1, 1)",
    "a hook of subclasses": "class A:\n    n = 1\n    def __init_subclass__(cls):\n        A.n = 2\nclass B(A):\n"
    "    pass\nequals(A.n, 1)",
    "private names": "class A:\n    def put(self):\n        self.__n = 1\n    def get(self):\n        return self.__n\n"
    "class B(A):\n    def __init__(self):\n        self.put()\n        self.__n = 2\nequals(B().get(), 2)",
}
# The stand-in for "cuda" has one generator, so only a GPU can confirm these two.
ON_TWO_DEVICES = (
    "torch.manual_seed(0)\na = drawn({})\ntorch.manual_seed(0)\n{}\nclose(twice(a), 2 * drawn(device='cuda'))"
)


def script(shell: Shell, code: str, name: str = "script.py") -> str:
    for module, text in MODULES.items():
        shell.write(module, text)
    return shell.write(name, PRELUDE + START + code + "\n")


def matches(shell: Shell, code: str) -> bool:
    response = shell.tkrun(script(shell, code), "--device", "cpu", "--json").json
    assert "verdict" in response, response
    return bool(response["verdict"]["outcome"] == "matches")


@pytest.mark.parametrize("name", [*PASSING, *FAILING])
def test_only_what_passes_in_python_matches(shell: Shell, name: str) -> None:
    assert matches(shell, (PASSING | FAILING)[name]) == (name in PASSING)


def test_each_device_has_its_own_random_numbers(shell: Shell) -> None:
    assert matches(shell, ON_TWO_DEVICES.format("device='cuda'", "drawn()"))
    assert not matches(shell, ON_TWO_DEVICES.format("", ""))


def test_the_same_calls_after_the_same_seed_draw_the_same(shell: Shell) -> None:
    code = "def again():\n    torch.manual_seed(1)\n    torch.poisson(x)\n    return drawn()\n"
    outcome = shell.tkrun(script(shell, code + "close(twice(again()), 2 * again())"), "--device", "cpu")
    assert "1 check holds" in outcome.verdict and "this call may fail: torch.poisson" in outcome.stdout


@pytest.mark.parametrize("seed", [0, -7, 2**70 + 5])
def test_random_gives_pythons_numbers(shell: Shell, seed: int) -> None:
    expected = eval(DRAWS, {"r": random.Random(seed)})
    assert matches(shell, f"import random as r\nr.seed({seed})\nassert {DRAWS} == {expected}\nequals(1, 1)")


def test_a_made_up_figure_gives_no_difference(shell: Shell) -> None:
    outcome = shell.tkrun(script(shell, WARMED + "equals(kernel.metadata.shared, 0)"), "--device", "cpu")
    assert "not checked" in outcome.verdict and "more than a grid depends" in outcome.stdout


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("import not_installed", "the module 'not_installed' is not known to be installed"),
        (
            "import indirect",
            "this import may fail: the module 'not_installed' is not known to be installed (needy.py:1)",
        ),
        ("torch.nothing", "'torch' is not known to have 'nothing'"),
    ],
)
def test_what_may_fail_is_named_at_its_line(shell: Shell, code: str, reason: str) -> None:
    outcome = shell.tkrun(script(shell, f"{code}\nequals(1, 1)"), "--device", "cpu").expect(0)
    line = (PRELUDE + START).count("\n") + 1
    assert f"script.py:{line}: {reason}" in outcome.stdout and "not checked: 1 check holds" in outcome.verdict


@pytest.mark.parametrize(("module", "verdict"), [("sound", "matches"), ("not_installed", "not checked")])
def test_a_call_needs_the_scripts_imports(shell: Shell, module: str, verdict: str) -> None:
    outcome = shell.tkrun(script(shell, f"import {module}"), "--call", "equals(1, 1)", "--device", "cpu")
    assert outcome.verdict.startswith(f"verdict: {verdict}: 1 check holds")


def test_the_known_names_exist() -> None:
    for line in known_names.FILE.read_text().splitlines():
        owner, _, names = line.partition(": ")
        if owner == "import":
            assert not [name for name in names.split() if name not in sys.modules and not find_spec(name)]
        else:
            found = known_names.resolve(owner)
            assert not [name for name in set(names.split()) - set(dir(found)) if not hasattr(found, name)]


def test_trying_an_import_brings_no_file_into_the_repro(shell: Shell) -> None:
    shell.write("helper.py", "import private\nSIZE = 2\nOTHER = private.KEY\nassert OTHER\n")
    shell.write("private.py", "KEY = 5\n")
    repro = repro_of(shell, script(shell, "import helper\nequals(helper.SIZE, 2)"))
    assert [*repro["files"]] == ["script.py", "helper.py"] and not repro.get("unchecked")


@pytest.mark.slow
def test_python_agrees(shell: Shell) -> None:
    paths = [script(shell, code, f"case{number}.py") for number, code in enumerate((PASSING | FAILING).values())]
    printed = in_python(shell, Path(__file__).parent / "inputs/run_each.py", *paths).expect(0).stdout
    assert [name for name, passes in zip(PASSING | FAILING, json.loads(printed), strict=True) if passes] == [*PASSING]
