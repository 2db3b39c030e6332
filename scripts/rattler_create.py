"""Creates a conda-forge environment with py-rattler: python -m scripts.rattler_create PREFIX PACKAGE..."""

from __future__ import annotations

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def create(prefix: str, packages: list[str]) -> None:
    records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(create(sys.argv[1], sys.argv[2:]))
    # rattler's own threads can crash an interpreter that is shutting down around them.
    os._exit(0)
