"""One choice of constants and launch options, for the autotuner to try."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

# What forks and older releases of Triton also take here. They choose a schedule, and never change a result.
HINTS = (
    "num_buffers_warp_spec",
    "num_consumer_groups",
    "reg_dec_producer",
    "reg_inc_consumer",
    "early_tma_store_lowering",
    "generate_subtiled_region",
)
OPTIONS = ("num_warps", "num_ctas", "num_stages", "maxnreg", "ir_override")


class Config:
    """`kwargs` gives the kernel's parameters. `pre_hook` is called with all its arguments, by name, before a launch."""

    def __init__(
        self,
        kwargs: dict[str, Any],
        num_warps: int = 4,
        num_stages: int = 3,
        num_ctas: int = 1,
        maxnreg: int | None = None,
        pre_hook: Callable[[dict[str, Any]], object] | None = None,
        ir_override: str | None = None,
        **hints: Any,
    ) -> None:
        for name in hints.keys() - HINTS:
            raise TypeError(_unknown_option(name))
        self.kwargs = kwargs
        self.num_warps = num_warps
        self.num_stages = num_stages
        self.num_ctas = num_ctas
        self.maxnreg = maxnreg
        self.pre_hook = pre_hook
        self.ir_override = ir_override
        vars(self).update(hints)

    def all_kwargs(self) -> dict[str, Any]:
        """The keyword arguments that this config adds to a launch."""
        added = dict(self.kwargs)
        given = vars(self)
        for name in OPTIONS + HINTS:
            if (value := given.get(name)) is not None:
                added[name] = value
        return added

    def __str__(self) -> str:
        options = {name: getattr(self, name) for name in ("num_warps", "num_ctas", "num_stages", "maxnreg")}
        return ", ".join(f"{name}: {value}" for name, value in (self.kwargs | options).items())

    def __repr__(self) -> str:
        options = [f"{name}={value!r}" for name, value in self.all_kwargs().items() if name not in self.kwargs]
        return f"Config({', '.join([repr(self.kwargs), *options])})"

    def __hash__(self) -> int:
        # A value may be a list, so only the printable form is hashed.
        return hash((str(sorted(self.all_kwargs().items())), self.pre_hook))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Config):
            return NotImplemented
        return (self.all_kwargs(), self.pre_hook) == (other.all_kwargs(), other.pre_hook)


def _unknown_option(name: str) -> str:
    import difflib

    close = difflib.get_close_matches(name, [*OPTIONS, *HINTS, "pre_hook"], n=1)
    advice = f"did you mean '{close[0]}'?" if close else "a kernel's own parameters go in the dictionary"
    return f"Config has no option '{name}'; {advice}"
