"""The keywords of a launch that are not arguments."""

from __future__ import annotations

import operator
import os
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from types import SimpleNamespace
from typing import Any

from tilekern import _native, knobs
from tilekern.backends.compiler import GPUTarget
from tilekern.language.types import _unwrap_if_constexpr
from tilekern.runtime.errors import OutOfResources

_COUNTS = {"num_warps": 4, "num_ctas": 1, "num_stages": 3, "maxnreg": 0}
_AMD_COUNTS = {"waves_per_eu": 0, "matrix_instr_nonkdim": 0, "kpack": 0}
# Hints at these values ask for what happens anyway.
_IDLE_HINTS = {"cluster_dims": (1, 1, 1), "schedule_hint": "none"}
# What Triton's own options hold besides, which callers of `compile` hand back.
_DESCRIPTIONS = ("allowed_dot_input_precisions", "backend_name", "extern_libs", "supported_fp8_dtypes", "warp_size")
_VARIABLES = """TILEKERN_BINDING_HINTS TILEKERN_STRICT TRITON_DEFAULT_FP_FUSION TRITON_FORCE_DISABLE_FP_FUSION
    TRITON_F32_DEFAULT TRITON_OVERRIDE_ARCH"""
# Where the defaults of `parse_options` come from, as dicts and keys, which launches read again.
SETTINGS = (
    *((vars(os.environ)["_data"], name.encode()) for name in _VARIABLES.split()),
    *((vars(knobs.language), name) for name in ("default_fp_fusion", "force_disable_fp_fusion", "fp32_default")),
    (vars(knobs.runtime), "override_arch"),
)


class UnknownOption(KeyError, TypeError):
    """Triton raises a KeyError, and Python a TypeError, for a keyword that nothing takes."""

    def __str__(self) -> str:
        return str(self.args[0])


class BadOption(ValueError, AssertionError):
    """Triton asserts some of these rules, so callers catch either class."""


def _count(name: str, value: Any) -> int:
    if not hasattr(value, "__index__") or not 0 <= operator.index(value) < 1 << 31:
        raise BadOption(f"{name} must be a small integer that is not negative, not {value!r}")
    return operator.index(value)


def parse_options(given: Mapping[str, Any], kernel: str, parameters: Sequence[str]) -> SimpleNamespace:
    """Every option that has an effect, and in `unused` the names of the hints that have none."""
    options: dict[str, Any] = {
        **_COUNTS,
        **_AMD_COUNTS,
        "arch": knobs.runtime.override_arch,
        "binding_hints": os.environ.get("TILEKERN_BINDING_HINTS", "0") not in ("", "0"),
        "debug": False,
        "default_dot_input_precision": knobs.language.fp32_default or "",  # Empty leaves it to `allow_tf32`.
        "enable_fp_fusion": knobs.language.default_fp_fusion,
        "enable_reflect_ftz": True,
        "launch_cooperative_grid": False,
        "launch_pdl": False,
        "sanitize_overflow": True,
        "schedule": "",
        "strict": os.environ.get("TILEKERN_STRICT", "0") not in ("", "0"),
    }
    known = {*options, *_native.launch_option_names(), *_DESCRIPTIONS, "instrumentation_mode", "unused"} - {"stream"}
    unused = []
    for name, wrapped in given.items():
        value = _unwrap_if_constexpr(wrapped)
        if name not in known:
            near = get_close_matches(name, [*parameters, *known], 1)
            advice = f"; did you mean '{near[0]}'?" if near else ""
            raise UnknownOption(f"'{name}' is neither a parameter of {kernel} nor a launch option{advice}")
        if name in options and value is not None:
            options[name] = _count(name, value) if name in _COUNTS or name in _AMD_COUNTS else value
        if name in _IDLE_HINTS:
            unused += [] if value in (None, _IDLE_HINTS[name]) else [name]
        elif value and name not in options and name not in (*_DESCRIPTIONS, "unused"):
            unused.append(name)
    if options["num_warps"].bit_count() != 1:
        raise BadOption(f"num_warps must be a power of 2, not {options['num_warps']}")
    options["binding_hints"] = bool(options["binding_hints"] or options["launch_cooperative_grid"])
    options["enable_fp_fusion"] = knobs.language.fp_fusion_enabled(options["enable_fp_fusion"])
    options["debug"] = bool(options["debug"] or knobs.runtime.debug)
    if not options["debug"] and os.environ.get("TILEKERN_CHECK", "") not in ("", "0"):
        # The checker wants the assertions, and has its own rule for overflow, which lets a hash wrap.
        options.update(debug=True, sanitize_overflow=False)
    return SimpleNamespace(**options, unused=tuple(unused))


def native_target(target: GPUTarget | _native.Target, options: SimpleNamespace) -> _native.Target:
    """What to compile for: `target`, unless the option `arch` names another."""
    if options.arch:
        arch = str(options.arch)
        digits = arch.removeprefix("sm").strip("_a")
        target = GPUTarget("cuda", int(digits), 32) if digits.isdigit() else GPUTarget("hip", arch, 64)
    if isinstance(target, _native.Target):
        found = target
    else:
        found = (
            _native.nvidia_target(int(target.arch)) if target.backend == "cuda" else _native.Target(str(target.arch))
        )
    properties = found.properties()
    if (threads := options.num_warps * properties["warpSize"]) > properties["max_threads"]:
        raise OutOfResources(threads, properties["max_threads"], "threads")
    if options.num_ctas > 1 and properties["backend"] != "cuda":
        raise BadOption(f"num_ctas > 1 not supported on {found.name}")
    if options.num_ctas > 1 and properties["arch"] < 90:
        raise BadOption(f"num_ctas > 1 requires NVIDIA SM90+ (Hopper), and the target is {found.name}")
    return found
