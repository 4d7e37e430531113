"""Real compilers and oracles. A missing one skips the test, or fails it in CI."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
PROGRAMS = REPOSITORY / "tests" / "programs"
PROFLENS = [sys.executable, "-m", "proflens"]


def missing(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def need(tool):
    return shutil.which(tool) or missing(f"{tool} is not installed")


def need_path(path):
    return Path(path) if Path(path).exists() else missing(f"{path} is not installed")


def execute(command, cwd=None, env=None, status=0, **options):
    """Run a command and insist on its exit status, unless `status` is None."""
    result = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env={**os.environ, **{key: str(value) for key, value in (env or {}).items()}},
        capture_output=True,
        **{"encoding": "utf-8", "errors": "surrogateescape", **options},
    )
    assert status in (None, result.returncode), f"{command}\n{result.stdout}\n{result.stderr}"
    return result


def run(tool, *arguments, **options):
    return execute([need(str(tool)), *arguments], **options)


def proflens(*arguments, **options):
    result = execute([*PROFLENS, *arguments], **options)
    assert "Traceback" not in str(result.stderr), result.stderr
    assert "[internal-error]" not in str(result.stderr), result.stderr
    return result


def llvm_inputs(kind):
    """(path, newest llvm-profdata that reads it) for other projects' files, where they are."""
    folder = REPOSITORY.parent / "shared" / "llvm-inputs"
    if not folder.is_dir():
        skip = pytest.mark.skip(reason="../shared/llvm-inputs is absent")
        return [pytest.param(None, None, marks=skip)]
    rows = (row.split("\t") for row in (folder / "INDEX.tsv").read_text().splitlines())
    return [pytest.param(folder / n, reader, id=n) for n, k, reader in rows if k == kind]
