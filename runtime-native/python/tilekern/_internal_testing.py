"""Questions about the current GPU. Kernel files that began as tests of Triton import them from here."""

from __future__ import annotations

from tilekern.runtime.driver import driver


def _generation() -> int:
    """9 for sm_90, and 0 for an AMD GPU."""
    arch = driver.active.get_current_target().arch
    return arch // 10 if isinstance(arch, int) else 0


def is_cuda() -> bool:
    return _generation() > 0


def is_hip() -> bool:
    return not is_cuda()


def is_ampere_or_newer() -> bool:
    return _generation() >= 8


def is_hopper() -> bool:
    return _generation() == 9


def is_hopper_or_newer() -> bool:
    return _generation() >= 9


def is_blackwell() -> bool:
    return _generation() == 10
