import os

import pytest

from profcore.workspace import Workspace
from tests.support.tools import execute
from tests.support.workspaces import (
    LOOP_BODY,
    annotate,
    codes,
    compile_c,
    counts,
    loop,
    problem,
    project,
    status,
    write,
)


def test_ignored_folders_loops_and_odd_files(tmp_path):
    root = tmp_path / "my projéct [1]"
    source = project(root, source="sörce files/app.c")
    write(root / ".gitignore", "build/\n")
    (root / "build/loop").symlink_to(root)
    (root / "build/self").symlink_to("self")
    (root / "build/up").symlink_to(tmp_path)
    (root / "dangling.profraw").symlink_to("nowhere")
    os.mkfifo(root / "pipe.profraw")
    for name in ("Makefile", "ci.yaml", "notes.prof", "log.1", "libx.so", "app.exe"):
        write(root / name, "key: value\nall: app\n")
    write(root / "stamp", "")
    write(tmp_path / "outside.profraw", "")
    report = annotate(root, source)
    assert (counts(report)[LOOP_BODY], report["problems"]) == (3, [])


def test_a_build_folder_that_links_out_of_the_workspace(tmp_path):
    root = tmp_path / "workspace"
    source = project(root)
    (root / "build").rename(tmp_path / "scratch")
    (root / "build").symlink_to(tmp_path / "scratch")
    assert counts(annotate(root, source))[LOOP_BODY] == 3


def test_an_unreadable_folder_is_passed_over(tmp_path, monkeypatch):
    source = project(tmp_path)
    (tmp_path / "private").mkdir()
    scandir = os.scandir

    def refusing(folder):  # Permissions do not stop root, who may run the tests.
        if str(folder).endswith("private"):
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", refusing)
    assert counts(Workspace([tmp_path]).snapshot.report(source))[LOOP_BODY] == 3


def test_sources_binaries_and_runs_in_different_roots(tmp_path):
    source = project(tmp_path)
    (tmp_path / "runs").mkdir()
    (tmp_path / "build/a.profraw").rename(tmp_path / "runs/a.profraw")
    others = (
        "--root",
        tmp_path / "build",
        "--root",
        tmp_path / "runs",
        "--root",
        tmp_path / "runs",
    )
    assert counts(annotate(tmp_path / "src", source, *others))[LOOP_BODY] == 3


@pytest.mark.parametrize(
    ("damage", "code"),
    [
        (lambda data: data[:200], "truncated-file"),
        (lambda data: data[:20], "truncated-file"),
        (lambda data: data[:-1], "truncated-file"),
        (lambda data: b"", "empty-profile"),
        (lambda data: b"\x01\x02 not a profile", "unknown-format"),
        (lambda data: data[:8] + b"\x63" + data[9:], "unsupported-version"),
    ],
)
def test_a_bad_file_is_named_and_the_others_show(tmp_path, damage, code):
    source = project(tmp_path)
    bad = write(tmp_path / "bad.profraw", damage((tmp_path / "build/a.profraw").read_bytes()))
    report = annotate(tmp_path, source)
    assert (counts(report)[LOOP_BODY], codes(report)) == (3, [code])
    assert problem(status(tmp_path), code)["path"] == str(bad)


def test_a_damaged_binary_is_named_and_the_others_show(tmp_path):
    source = project(tmp_path)
    cut = write(tmp_path / "cut", (tmp_path / "build/app").read_bytes()[:5000])
    report = annotate(tmp_path, source)
    assert counts(report)[LOOP_BODY] == 3
    assert problem(report, "truncated-file")["path"] == str(cut)


def test_a_killed_process_gives_no_counts_and_suggests_continuous_mode(tmp_path):
    text = "#include <signal.h>\nint main(void) {\n  return raise(SIGKILL);\n}\n"
    source = write(tmp_path / "app.c", text)
    binary = compile_c(tmp_path, "app", source)
    execute([binary], env={"LLVM_PROFILE_FILE": tmp_path / "a.profraw"}, status=-9)
    report = annotate(tmp_path, source)
    assert report["lines"] == []
    assert "%c" in problem(report, "empty-profile")["remedy"]


def test_an_empty_workspace_gives_the_flags(tmp_path):
    remedy = problem(status(tmp_path), "no-profile")["remedy"]
    assert "-fcoverage-mapping" in remedy
    assert "-fmemory-profile" in remedy


def test_a_binary_that_has_not_run_is_named(tmp_path):
    project(tmp_path)
    (tmp_path / "build/a.profraw").unlink()
    assert "build/app" in problem(status(tmp_path), "no-profile")["message"]


def test_bytes_decide_the_kind_of_a_file_with_any_candidate_name(tmp_path):
    source = project(tmp_path)
    for name in ("run", "run.1234", "run.prof", "run.afdo"):
        loop(tmp_path / "build/app", tmp_path / name, 10)
    loop(tmp_path / "build/app", tmp_path / "run.txt", 1000)
    (tmp_path / "build/app").rename(tmp_path / "build/app.test")
    assert counts(annotate(tmp_path, source))[LOOP_BODY] == 43
