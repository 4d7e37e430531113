"""These tests need a Windows Python, and the programs that program/build makes. See .ci/wine."""

import os
import shutil
import sys

import pytest

from tests.support.builds import run_counted
from tests.support.tools import missing

collect_ignore_glob = [] if sys.platform == "win32" else ["test_*.py"]


@pytest.fixture
def programs():
    return os.environ.get("PROFLENS_WINDOWS_PROGRAMS") or missing("the programs were not built")


@pytest.fixture
def project(programs, tmp_path, monkeypatch):
    """The current folder: src/app.cpp, app.exe with one run, and other.exe with none."""
    root = tmp_path / "my prøject"
    variants = shutil.ignore_patterns("app-*.exe")
    shutil.copytree(programs, root, ignore=variants, copy_function=shutil.copy)  # Wine lacks copy2.
    monkeypatch.chdir(root)
    run_counted(root / "app.exe", "first.profraw")
    return root
