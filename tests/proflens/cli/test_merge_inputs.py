"""Folders, lists and bad files."""

import os
import shutil
import sys

import pytest

from tests.support.merging import FRONT_END, call, counts_in, profdata, shared_runs, write_counts
from tests.support.tools import execute, proflens


@pytest.fixture(autouse=True)
def empty_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def runs(tmp_path_factory, tmp_path):
    """Two raw runs, whose programs call `main` once each."""
    folder = tmp_path / "runs"
    shutil.copytree(shared_runs(tmp_path_factory), folder)
    for run in folder.glob("*.profraw"):
        os.utime(run, (1000, 1000))
    return folder


def runs_in(path):
    """`copy` is called 100 times in the first run and 200 times in the second."""
    return counts_in(path)["_Z4copyi"][0] / 300


def test_a_folder_is_merged_as_llvm_merges_it(tmp_path):
    for n, name in enumerate(("a", "deep/er/b.txt", ".hidden/c.1")):
        write_counts(tmp_path / "in" / name, f=10**n)
    (tmp_path / "in/deep/loop").symlink_to(tmp_path)
    write_counts(tmp_path / "outside", f=1000)
    ours = call("merge", "--text", "--weighted-input=2,in")
    (tmp_path / "in/deep/loop").unlink()
    assert ours.stdout == profdata("merge", "--text", "--weighted-input=2,in")
    assert "\n222\n" in ours.stdout
    assert ours.stderr == ""


def test_what_is_no_profile_is_left_out_of_a_folder_with_a_word(runs):
    call("merge", "runs", "-o", "whole")
    shutil.copy("whole", runs / ".whole.123.draft")
    message = call("merge", "runs", "-o", "out").stderr
    assert "not a profile: runs/.whole.123.draft, runs/app, runs/app.cpp" in message
    assert runs_in("out") == 1

    (runs / "notes.profraw").write_text("Named like a profile, so it has to be one.")
    assert "notes.profraw: not a profile" in call("merge", "runs", "-o", "out", status=1).stderr


@pytest.mark.parametrize("flags", [(), ("--text",)])
def test_an_earlier_merge_beside_raw_runs_is_left_out(runs, flags):
    call("merge", "runs", *flags, "-o", "runs/earlier")
    assert "runs/earlier: left out" in call("merge", "runs", "-o", "out").stderr
    assert runs_in("out") == 1

    assert "runs/earlier" not in call("merge", "runs", "runs/earlier", "-o", "out").stderr
    assert runs_in("out") == 2


def test_merging_a_folder_into_itself_again_changes_nothing(tmp_path):
    write_counts(tmp_path / "a", f=1)
    write_counts(tmp_path / "b", f=10)
    call("merge", ".", "-o", "all")
    assert "all: left out: it is the old output" in call("merge", ".", "-o", "all").stderr
    assert counts_in("all") == {"f": (11,)}


def test_a_running_total_in_the_folder_is_not_lost(runs):
    call("merge", "runs", "-o", "runs/total")
    os.utime(runs / "total", (500, 500))  # The runs that it holds have made way for new ones.
    assert "the old output is added in" in call("merge", "runs", "-o", "runs/total").stderr
    assert runs_in("runs/total") == 2


@pytest.mark.parametrize("template", ["f\n1\n1\n{0}\n", "main:{0}:0\n 1: {0}\n"])
def test_totals_that_happen_to_add_up_are_no_sign_of_an_earlier_merge(tmp_path, template):
    (tmp_path / "in").mkdir()
    for count in (1, 2, 3):
        (tmp_path / f"in/{count}").write_text(template.format(count))
    assert call("merge", "--text", "in", "-o", "out").stderr == ""


def test_a_file_reached_twice_counts_twice_with_a_word(runs):
    assert call("merge", *["runs/one.profraw"] * 3, "-o", "out").stderr == ""
    (runs / "latest.profraw").symlink_to("two.profraw")
    assert "more than once" in call("merge", "runs", "-o", "out").stderr


def test_a_copied_folder_counts_twice_with_a_word(runs):
    shutil.copytree(runs, "again")
    warnings = call("merge", "runs", "again", "-o", "out").stderr
    assert "again/one.profraw, again/two.profraw [counted-twice]" in warnings
    assert runs_in("out") == 2

    os.utime("again/one.profraw", (2000, 2000))  # The same run, made again.
    shutil.copy(
        runs / "one.profraw", "again/two.profraw"
    )  # Another run, which ended at the same time.
    os.utime("again/two.profraw", (1000, 1000))
    assert "counted-twice" not in call("merge", "runs", "again", "-o", "out").stderr


def test_a_copy_is_found_among_other_runs_of_its_name_and_time(tmp_path):
    for folder, count in zip("abcd", (1, 2, 2, 3), strict=True):
        os.utime(write_counts(tmp_path / "in" / folder / "run.proftext", f=count), (1000, 1000))
    assert "/run.proftext [counted-twice]" in call("merge", "in", "-o", "out").stderr


LIST = "# Today's runs\na\n\n3,b c\nd,e\n"


@pytest.mark.parametrize(
    "data",
    [
        LIST.encode(),
        LIST.rstrip().encode("utf-8-sig"),
        LIST.replace("\n", "\r\n").encode("utf-16"),
        LIST.replace("\n", "\r").encode(),
        LIST.replace("\n", " \t\n  ").encode(),
        b'"a"\n3, "b c"\n"d,e"\n',
        b'1,a\n"3,b c"\n1,d,e\n',
    ],
)
def test_input_lists_as_people_save_them(tmp_path, data):
    for name, count in (("a", 1), ("b c", 10), ("d,e", 100)):
        write_counts(tmp_path / name, f=count)
    (tmp_path / "list").write_bytes(data)
    call("merge", "--input-files=list", "-o", "out")
    assert counts_in("out") == {"f": (131,)}


def test_an_input_list_may_come_down_a_pipe(tmp_path):
    write_counts(tmp_path / "a", f=1)
    proflens("merge", "-f", "-", "a", "-o", "out", input="2,a\n")
    assert counts_in("out") == {"f": (3,)}


@pytest.mark.parametrize(
    ("line", "message"),
    [("0,a", "the weight 0"), ("2.5,a", "the weight 2.5"), ("2;a", "`2;a` does not exist")],
)
def test_a_bad_line_of_an_input_list_is_named(tmp_path, line, message):
    write_counts(tmp_path / "a", f=1)
    (tmp_path / "list").write_text(f"a\n{line}\n")
    assert f"list:2: {message}" in call("merge", "-f", "list", "-o", "out", status=1).stderr


def test_a_missing_input_fails_in_any_failure_mode(runs):
    message = call("merge", "runs", "gone", "--failure-mode=warn", "-o", "out", status=1).stderr
    assert "gone: no such file" in message


@pytest.mark.parametrize(
    ("mode", "beside_good", "alone"), [("any", 1, 1), ("all", 0, 1), ("warn", 0, 0)]
)
def test_cut_files_follow_the_failure_mode(runs, tmp_path, mode, beside_good, alone):
    for name in ("cut1.profraw", "cut2.profraw"):
        (runs / name).write_bytes((runs / "one.profraw").read_bytes()[:200])
    arguments = (f"--failure-mode={mode}", "-o", "out")
    profdata("merge", *runs.glob("*.profraw"), *arguments[:1], "-o", "theirs", status=beside_good)
    message = call("merge", "runs", *arguments, status=beside_good).stderr
    assert all(f"runs/cut{n}.profraw" in message for n in (1, 2))
    assert "truncated" in message
    assert not (tmp_path / "out").exists() if beside_good else runs_in("out") == 1

    profdata("merge", "runs/cut1.profraw", *arguments[:1], "-o", "theirs", status=alone)
    call("merge", "runs/cut1.profraw", *arguments, status=alone)


def test_the_empty_file_of_a_killed_process_is_named(runs, tmp_path):
    (runs / "killed.profraw").touch()
    message = call("merge", "runs", "-o", "out").stderr
    assert "killed.profraw: the file is empty" in message
    assert "%c" in message
    assert runs_in("out") == 1

    assert "killed.profraw" in call("merge", "runs/killed.profraw", "-o", "out", status=1).stderr
    assert runs_in("out") == 1


def test_an_empty_text_profile_is_a_profile(runs, tmp_path):
    (tmp_path / "none.proftext").touch()
    assert call("merge", "--text", "none.proftext").stdout == ""
    call("merge", "none.proftext", "runs", "-o", "out")
    assert runs_in("out") == 1


def test_a_folder_without_profiles_is_a_failure(tmp_path):
    assert "nothing to merge" in call("merge", ".", "-o", "out", status=1).stderr


MEASURED = """
import sys
from proflens.cli import main
assert main() == 0
print(next(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_30000_runs_merge_in_flat_memory(tmp_path_factory, tmp_path):
    data = (shared_runs(tmp_path_factory, FRONT_END) / "one.profraw").read_bytes()
    (tmp_path / "fleet").mkdir()
    for n in range(30_000):
        (tmp_path / f"fleet/{n}.profraw").write_bytes(data)
    (tmp_path / "list").write_text("".join(f"fleet/{n}.profraw\n" for n in range(300)))

    def peak_bytes(*inputs):
        command = [sys.executable, "-c", MEASURED, "merge", *inputs, "-j1", "-o", "out"]
        return int(execute(command).stdout) * 1024

    few, many = peak_bytes("-f", "list"), peak_bytes("fleet")
    assert runs_in("out") == 10_000
    assert many - few < 30_000 * 600, "a file should cost no more than its name"
