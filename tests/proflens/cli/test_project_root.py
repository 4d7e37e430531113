"""Commands that are run from a subfolder."""

import json

import pytest

from tests.support.builds import COVERAGE, run_counted
from tests.support.merging import call
from tests.support.tools import run
from tests.support.workspaces import write

PROGRAM = "int main(int argc, char **argv) {\n  while (--argc)\n    ++argv;\n}\n"


@pytest.fixture
def project(tmp_path):
    """Line 3 ran twice in it. The project around it has another run."""
    (tmp_path / ".git").mkdir()
    root = tmp_path / "project"
    write(root / "src/x.c", PROGRAM)
    write(root / ".git", "gitdir: elsewhere")
    (root / "build").mkdir()
    run("clang-22", *COVERAGE, "-Wl,--build-id", "src/x.c", "-obuild/app", cwd=root)
    run_counted(root / "build/app", root / "build/a.profraw", 1, 2)
    run_counted(root / "build/app", tmp_path / "outer.profraw", 1, 2, 3)
    return root


@pytest.fixture
def count_from(project, monkeypatch):
    def count_from(folder, *flags):
        monkeypatch.chdir(project / folder)
        report = json.loads(call("annotate", project / "src/x.c", "--json", *flags).stdout)
        return next((line["count"] for line in report["lines"] if line["line"] == 3), None)

    return count_from


def test_the_nearest_project_is_the_root(project, count_from):
    assert count_from("src") == 2
    assert "src/x.c:1" in call("top").stdout
    assert count_from("src", "--root=.") is None
    (project / ".git").unlink()
    assert count_from("src") == 5
    write(project / "proflens.toml", "")
    assert count_from("src") == 2


def test_a_build_folder_shows_its_own_runs_on_the_project_s_sources(project, count_from):
    run_counted(project / "build/app", project / "other.profraw", 1)
    assert (count_from("src"), count_from("build")) == (3, 2)
    assert "DA:3,2" in call("export", "--format=lcov").stdout
    assert count_from("build", "--set=instr:runs:app") == 2


def test_a_subfolder_that_has_numbers_stays_the_root(project, count_from):
    run("clang-22", *COVERAGE, "-O1", "-Wl,--build-id", "x.c", "-oapp", cwd=project / "src")
    run_counted(project / "src/app", project / "src/b.profraw", 1)
    assert count_from("src") == 1
    assert "build" not in call("status").stdout.replace("build id", "")


def test_paths_in_flags_start_at_the_current_folder(project, count_from):
    run_counted(project / "build/app", project / "build/b.profraw", 1)
    assert count_from("src", "--profiles=../build/b.*") == 1
    assert count_from("src", "--exclude=../build/b.profraw") == 2
    assert count_from("src", "--exclude=b.profraw") == 2
