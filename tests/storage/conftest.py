import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="session")
def script():
    """The names in the script that writes the stored files."""
    return SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "scripts/store_formats.py"))
