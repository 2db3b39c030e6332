"""A live kernel as source that stands alone: its own text, and the helpers and globals that it reads in any module.

Everything lands in one namespace. `utils.helper(x)` becomes `helper(x)`, and names that clash are numbered. Comments
and docstrings are left out. It reads only what Triton's objects and Tilekern's have in common.
"""

from __future__ import annotations

import ast
import builtins
import contextlib
import dataclasses
import enum
import inspect
import itertools
import math
import sys
import textwrap
from collections.abc import Container, Mapping
from types import ModuleType
from typing import Any

from tilekern.repro.privacy import scrubbed

_LANGUAGE = ("triton", "tilekern")
_JIT_OPTIONS = ("do_not_specialize", "do_not_specialize_on_alignment", "debug", "noinline")
_HOMES = ("language", "", "language.math", "language.extra.libdevice", "language.extra.cuda", "language.core")


class NotExpressible(Exception):
    pass


def has_class(value: object, *names: str) -> bool:
    """Whether it is an instance of one of these classes of the language."""
    return any(cls.__name__ in names and _in_language(cls.__module__) for cls in type(value).__mro__)


def is_jit(value: object) -> bool:
    return has_class(value, "JITFunction", "InterpretedFunction")


def _in_language(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LANGUAGE


def _is_library(module: str | None) -> bool:
    return _in_language(module) or (module or "").partition(".")[0] in sys.stdlib_module_names


def _scope_of(function: Any) -> Mapping[str, Any]:
    scope = dict(function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with contextlib.suppress(ValueError):
            scope[name] = cell.cell_contents
    return scope


def _has_own_methods(named_tuple: type) -> bool:
    return any(
        not name.startswith("_") and name not in getattr(named_tuple, "_fields", ()) for name in vars(named_tuple)
    )


def _source_of(value: Any) -> str:
    try:
        return textwrap.dedent(inspect.getsource(value))
    except (OSError, TypeError) as error:
        raise NotExpressible(f"the source of {getattr(value, '__name__', 'a function')} is not available") from error


class Extraction:
    def __init__(self) -> None:
        # Name to statement, each after those that it needs.
        self.definitions = {"triton": "import triton", "tl": "import triton.language as tl"}
        # What a kernel reads but no source can say.
        self.missing: list[str] = []
        self._values: dict[str, object] = {"triton": sys.modules["triton"], "tl": sys.modules["triton.language"]}

    def name(self, value: Any, wanted: str, avoid: Container[str] = ()) -> str:
        """A global for the value, defined unless it is already."""
        for name in itertools.chain([wanted], (f"{wanted}_{number}" for number in itertools.count(2))):
            if name in avoid or hasattr(builtins, name) or self._values.get(name, value) is not value:
                continue
            if name not in self._values:
                self._values[name] = value
                try:
                    self.definitions[name] = self._definition(value, name)
                except NotExpressible:
                    del self._values[name]
                    raise
            break
        return name

    def expression(self, value: Any) -> str:
        if isinstance(value, enum.Enum):
            return f"{self.expression(type(value))}.{value.name}"
        if value is None or value is ... or isinstance(value, bool | bytes | range):
            return repr(value)
        if isinstance(value, int | str):
            return repr(int(value) if isinstance(value, int) else scrubbed(value))
        if isinstance(value, float):
            return repr(float(value)) if math.isfinite(value) else f"float('{value}')"
        if has_class(value, "constexpr"):
            return f"tl.constexpr({self.expression(value.value)})"
        if has_class(value, "pointer_type"):
            return f"tl.pointer_type({self.expression(value.element_ty)})"
        if has_class(value, "dtype"):
            return "tl." + str(value).replace("fp", "float").replace("bf", "bfloat")
        if type(value).__module__ == "torch" and type(value).__name__ == "dtype":
            return self.name(sys.modules["torch"], "torch") + str(value).removeprefix("torch")
        if isinstance(value, tuple | list | set | frozenset | dict):
            return self._container(value)
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            given = [field.name for field in dataclasses.fields(value) if field.init]
            fields = ", ".join(f"{name}={self.expression(getattr(value, name))}" for name in given)
            return f"{self.expression(type(value))}({fields})"
        if reference := self._library_reference(value):
            return reference
        if self._has_definition(value):
            return self.name(value, getattr(value, "fn", value).__name__.rpartition(".")[2].strip("<>"))
        raise NotExpressible(f"a {type(value).__name__} cannot be written as source")

    def _container(self, value: Any) -> str:
        if isinstance(value, dict):
            return "{" + ", ".join(f"{self.expression(k)}: {self.expression(v)}" for k, v in value.items()) + "}"
        items = [self.expression(item) for item in value]
        if hasattr(value, "_fields"):
            return f"{self.expression(type(value))}({', '.join(items)})"
        if isinstance(value, tuple):
            return f"({', '.join(items)}{',' if len(items) == 1 else ''})"
        return f"[{', '.join(items)}]" if isinstance(value, list) else f"set([{', '.join(sorted(items))}])"

    @staticmethod
    def _has_definition(value: Any) -> bool:
        is_wrapped = is_jit(value) or has_class(value, "ConstexprFunction")
        return is_wrapped or inspect.isfunction(value) or isinstance(value, type | ModuleType)

    def _library_reference(self, value: Any) -> str | None:
        """How to reach a function or class of Triton or of Python's standard library."""
        inner = value.fn if is_jit(value) or has_class(value, "ConstexprFunction") else value
        home, name = getattr(inner, "__module__", None), getattr(inner, "__name__", "")
        if isinstance(value, ModuleType) or not _is_library(home):
            return None
        if home == "builtins":
            return name if getattr(builtins, name, None) is value else None
        for dotted in [*(f"triton.{place}".rstrip(".") for place in _HOMES if _in_language(home)), str(home)]:
            module = sys.modules.get(dotted)
            if module is not None and getattr(module, name, None) is value:
                return f"{self.name(module, 'tl' if dotted == 'triton.language' else dotted.rpartition('.')[2])}.{name}"
        return getattr(value, "_expression", None)

    def _definition(self, value: Any, name: str) -> str:
        if isinstance(value, ModuleType):
            dotted = value.__name__
            dotted = "triton" + dotted.removeprefix("tilekern") if dotted.startswith("tilekern") else dotted
            if not _is_library(dotted) and dotted != "torch":
                raise NotExpressible(f"the module {dotted} is used as a value")
            package, _, last = dotted.rpartition(".")
            return (f"from {package} import {last}" if package else f"import {last}") + f" as {name}" * (name != last)
        if not self._has_definition(value) or self._library_reference(value):
            return f"{name} = {self.expression(value)}"
        if isinstance(value, type) and hasattr(value, "_fields") and not _has_own_methods(value):
            maker = self.name(sys.modules["collections"], "collections")
            return f"{name} = {maker}.namedtuple({value.__name__!r}, {list(value._fields)!r})"
        if isinstance(value, type):
            return self._rewritten(_source_of(value), vars(sys.modules[value.__module__]), name)
        if inspect.isfunction(value):
            plain = inspect.unwrap(value)
            return self._rewritten(_source_of(plain), _scope_of(plain), name)
        source = getattr(value, "src", None) or _source_of(value.fn)
        return self._rewritten(source, _scope_of(value.fn), name, self._decorator(value))

    @staticmethod
    def _decorator(function: Any) -> str:
        if not is_jit(function):
            return "triton.constexpr_function"
        given = {
            name: getattr(function, name, None) or getattr(function, "kwargs", {}).get(name) for name in _JIT_OPTIONS
        }
        names = list(inspect.signature(function.fn).parameters)
        for option in _JIT_OPTIONS[:2]:
            given[option] = [names[item] if isinstance(item, int) else item for item in given[option] or ()]
        options = ", ".join(f"{name}={value!r}" for name, value in given.items() if value)
        return f"triton.jit({options})" if options else "triton.jit"

    def _rewritten(self, source: str, scope: Mapping[str, Any], name: str, decorator: str = "") -> str:
        try:
            # A string that spans lines can defeat dedenting.
            node = ast.parse(f"if 1:\n{textwrap.indent(source, ' ')}" if source[0] in " \t" else source).body[0]
        except SyntaxError as error:
            raise NotExpressible(f"the source of {name} is not a definition") from error
        node = node.body[0] if isinstance(node, ast.If) else node
        if not isinstance(node, ast.FunctionDef | ast.ClassDef):
            raise NotExpressible(f"the source of {name} is not a definition")
        node.name = name
        node.decorator_list = [] if decorator else node.decorator_list
        text = ast.unparse(_Rewriter(self, scope).visit(node))
        return f"@{decorator}\n{text}" if decorator else text


class _Rewriter(ast.NodeTransformer):
    """Points what a definition reads from outside at the extraction's globals."""

    def __init__(self, extraction: Extraction, scope: Mapping[str, Any]) -> None:
        self.extraction = extraction
        self.scope = scope
        self.locals: set[str] = set()

    def _visit_scope(self, node: Any) -> ast.AST:
        if not isinstance(node, ast.Lambda) and ast.get_docstring(node) is not None:
            node.body = node.body[1:] or [ast.Pass()]
        # Annotations, defaults and decorators belong to the scope outside.
        body, node.body = node.body, []
        self.generic_visit(node)
        outer = self.locals
        if not isinstance(node, ast.ClassDef):
            parts = [
                part for root in [node.args, *(body if isinstance(body, list) else [body])] for part in ast.walk(root)
            ]
            stored = {part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)}
            self.locals = outer | stored | {part.arg for part in parts if isinstance(part, ast.arg)}
        node.body = [self.visit(part) for part in body] if isinstance(body, list) else self.visit(body)
        self.locals = outer
        result: ast.AST = node
        return result

    visit_FunctionDef = visit_ClassDef = visit_Lambda = _visit_scope

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return ast.Constant(scrubbed(node.value)) if isinstance(node.value, str) else node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self._resolved(node, []) if isinstance(node.ctx, ast.Load) else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        attributes: list[str] = []
        root: ast.expr = node
        while isinstance(root, ast.Attribute):
            attributes.insert(0, root.attr)
            root = root.value
        is_chain = isinstance(root, ast.Name) and isinstance(node.ctx, ast.Load)
        return self._resolved(root, attributes) if is_chain and isinstance(root, ast.Name) else self.generic_visit(node)

    def _resolved(self, root: ast.Name, attributes: list[str]) -> ast.AST:
        """Names the first thing along `root.a.b` that can be written down."""
        spelling = ".".join([root.id, *attributes])
        name, rest = root.id, attributes
        if name in self.scope and name not in self.locals:
            value = self.scope[name]
            while True:
                try:
                    if rest and isinstance(value, ModuleType) and not _is_library(value.__name__):
                        raise NotExpressible("a module's member is taken by itself")
                    name = self.extraction.name(value, name, self.locals)
                    break
                except NotExpressible as error:
                    if not rest or not hasattr(value, rest[0]):
                        self.extraction.missing.append(f"'{spelling}' is left out: {error}")
                        name, rest = root.id, attributes
                        break
                    value, name, rest = getattr(value, rest[0]), rest[0], rest[1:]
        return ast.parse(".".join([name, *rest]), mode="eval").body
