import os
from pathlib import Path

import pytest

from tests.commands.support import Shell


@pytest.fixture
def shell(tmp_path: Path) -> Shell:
    """Sees no GPU even on a machine that has one."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TILEKERN_")}
    environment.update(TILEKERN_CACHE_DIR=str(tmp_path / "cache"), CUDA_VISIBLE_DEVICES="")
    return Shell(tmp_path, environment)
