"""Paths of the test data."""

import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
EDGE_CASE_DIRECTORY = ROOT / "tests" / "data" / "awkward"
FORMAT_1_DIRECTORY = ROOT / "tests" / "data" / "studies" / "format-1"
FORMAT_1_STUDY_PATH = ROOT / "tests" / "data" / "studies" / "format-1.permanencia"


def require_public_data(relative_path):
    """Return the path of a public data file outside the repository; skip the test if absent."""
    path = ROOT.parent / "shared" / "data" / relative_path
    if not path.exists():
        pytest.skip(f"public data not found: ../shared/data/{relative_path}")
    return path


def copy_released_study(name, directory):
    """Copy a format 1 fixture with its sources, and return the path of the copied study."""
    return shutil.copytree(FORMAT_1_DIRECTORY / name, directory / name) / "study.permanencia"
