import json
import os
import shutil
import threading
from pathlib import Path

import pytest

from profcore.processes import map_reduce
from profcore.wire.atomic import write_atomically
from profcore.workspace import Snapshot
from tests.support.builds import expectations, run_counted
from tests.support.merging import call, counts_in
from tests.support.tools import REPOSITORY, proflens
from tests.support.worker_jobs import sums_with_numpy

GROW = "?grow@Pool@@QEAAXH@Z"


def counts(*flags, source="src/app.cpp"):
    report = json.loads(call("annotate", source, "--json", *flags).stdout)
    return {line["line"]: line.get("count") for line in report["lines"]}, report["problems"]


@pytest.mark.parametrize("binary", ["app.exe", "app-with-id.exe", "app-older-runtime.exe"])
def test_a_run_is_paired_with_its_binary_and_placed(programs, project, binary):
    shutil.copy(Path(programs, binary), "app.exe")
    os.remove("first.profraw")
    run_counted(project / "app.exe", "first.profraw")
    assert b".lprfd" not in Path("app.exe").read_bytes()[:1024]
    found, problems = counts()
    expected = {n: int(e["count"]) for n, e in expectations(project / "src/app.cpp").items()}
    assert ({line: found[line] for line in expected}, problems) == (expected, [])
    (only,) = json.loads(call("status", "--json").stdout)["sets"]
    assert (only["binary"], only["olderBuild"]) == (str(project / "app.exe"), False)


def test_a_listing_is_utf_8_in_a_pipe(project):
    listing = proflens("annotate", r"src\app.cpp").stdout
    assert "100×" in listing
    assert "Problems" not in listing


def test_a_second_command_is_answered_from_the_cache(project, monkeypatch):
    first = counts()
    monkeypatch.setattr(Snapshot, "_annotate", None)
    assert counts() == first


def test_a_file_is_found_however_it_is_spelled(project, monkeypatch):
    assert counts(source=str(project / "src/app.cpp").upper())[0][5] == 100
    (project / "proflens.toml").touch()
    monkeypatch.chdir("src")
    assert counts(source="app.cpp")[0][5] == 100
    assert counts(r"--profiles=..\*.profraw", source="app.cpp")[0][5] == 100


def test_top_and_export(project):
    assert "Pool::grow" in call("top").stdout
    call("export", "--format=lcov", "-o", "out.info")
    assert {f"SF:{project / 'src/app.cpp'}", "DA:5,100"} <= {
        *Path("out.info").read_text("utf-8").splitlines()
    }


def test_coverage(project):
    files = json.loads(call("coverage", "--json").stdout)["files"]
    assert {each["path"]: each["uncovered"] for each in files}[str(project / "src/app.cpp")] == [
        [9, 11]
    ]


@pytest.mark.parametrize(
    ("example", "figures"),
    [("search", ["131k calls", "8 MiB cold", "26k samples"]), ("blur", ["99% with callees"])],
)
def test_profiles_from_linux(tmp_path, example, figures):
    shutil.copytree(
        REPOSITORY / "examples" / example, tmp_path / example, copy_function=shutil.copy
    )
    listing = call("top", "--root", tmp_path / example).stdout
    assert [figure for figure in figures if figure not in listing] == []


def test_save_and_diff(project):
    call("save", "before")
    run_counted(project / "app.exe", "second.profraw", "more")
    diff = json.loads(call("diff", "before", "--json").stdout)
    (grow,) = (row for row in diff["functions"] if "grow" in row["name"])
    assert (grow["before"]["calls"], grow["after"]["calls"]) == (100, 300)
    assert grow["path"] == str(project / "src/app.cpp")


def test_merge_expands_wildcards(project):
    Path("runs [1]").mkdir()
    for name in ("a", "b"):
        run_counted(project / "app.exe", f"runs [1]/{name}.profraw")
    call("merge", "*.profraw", r"runs [1]\?.profraw", "-o", "app.profdata")
    assert counts_in("app.profdata")[GROW] == (300,)
    assert GROW in call("show", "--all-functions", "app.prof*").stdout
    assert "*.none: no such file" in call("merge", "*.none", "-o", "x", status=1).stderr


def test_a_binary_profile_goes_down_a_pipe_unchanged(project):
    call("merge", "first.profraw", "-o", "app.profdata")
    piped = proflens("merge", "first.profraw", encoding=None, errors=None).stdout
    assert piped == Path("app.profdata").read_bytes()
    assert counts_in("app.profdata")[GROW] == (100,)


def test_a_helper_can_import_numpy_while_it_listens_to_its_parent():
    done = map_reduce(sums_with_numpy, [[1, 2], [3, 4]], lambda a, b: a | b)
    assert done.pop(os.getpid()) == 3
    assert list(done.values()) == [7]


def test_an_output_is_replaced_once_its_reader_closes_it(tmp_path):
    output = tmp_path / "out"
    output.write_bytes(b"old")
    (tmp_path / "other").touch()
    with output.open("rb") as reader:
        with pytest.raises(PermissionError):
            (tmp_path / "other").replace(output)
        threading.Timer(0.3, reader.close).start()
        write_atomically(output, [b"new"])
    assert output.read_bytes() == b"new"
