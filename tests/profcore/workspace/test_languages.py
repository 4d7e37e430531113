"""Objective-C and CUDA, whose names and syntax differ from those of C and C++."""

import shutil

import pytest

from profcore.workspace import Workspace
from tests.support.builds import COVERAGE, expectations, run_counted
from tests.support.tools import PROGRAMS, run

HOST_ONLY = ("--cuda-host-only", "-nocudainc", "-nocudalib", "--cuda-path=none")


@pytest.mark.parametrize(
    ("program", "name", "flags"),
    [("pool.m", "pool.m", ()), ("pool.m", "pool.mm", ()), ("scale.cu", "scale.cu", HOST_ONLY)],
)
def test_counts_are_on_their_lines(tmp_path, program, name, flags):
    source = shutil.copy(PROGRAMS / program, tmp_path / name)
    run("clang-22", "-g", *COVERAGE, *flags, "-c", name, "-oapp.o", cwd=tmp_path)
    run("clang++-22", *COVERAGE, "app.o", "-lobjc", "-oapp", cwd=tmp_path)
    run_counted(tmp_path / "app", tmp_path / "app.profraw")
    snapshot = Workspace([tmp_path]).snapshot
    report = snapshot.report(source).to_json()
    counts = {line["line"]: str(line["count"]) for line in report["lines"]}
    for line, expected in expectations(source).items():
        assert counts.get(line) == expected.get("count")
    assert (snapshot.files(), report["problems"]) == ([source], [])
