import shutil

import pytest


@pytest.fixture
def counts(counts_workspace, tmp_path):
    """A copy to change, at a path with a space and a letter outside ASCII."""
    return shutil.copytree(counts_workspace, tmp_path / "my prøject")
