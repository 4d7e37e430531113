"""annotate, status, top and export."""

import json
import os
import pty
import re
import shutil
import subprocess
import sys

import pytest

from proflens.cli import main
from tests.support.builds import expectations
from tests.support.editor import line_of
from tests.support.tools import PROFLENS, REPOSITORY, execute, run

EXAMPLE = REPOSITORY / "examples/search"


@pytest.fixture
def call(capsys):
    def call(*arguments, status=0):
        assert main([str(argument) for argument in arguments]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return call


def test_annotate_puts_each_count_beside_its_line(call, counts_workspace):
    source = counts_workspace / "counts.cpp"
    listing = call("annotate", "counts.cpp", "--root", counts_workspace)
    assert "\x1b" not in listing
    for line, expected in expectations(source).items():
        (row,) = re.findall(rf"^ {{0,2}}{line} .*EXPECT.*", listing, re.MULTILINE)
        if "count" in expected:
            assert row.split()[1] == f"{int(expected['count']):,}×"
        assert ("×" in row) != ("none" in expected)
    assert re.search(r"1,000 calls.*\n.*void branches\(", listing)
    assert "true 100 · false 900" not in listing
    assert "true 100 · false 900" in call("annotate", source, "--root", source.parent, "--details")


def test_annotate_hints_allocations_by_the_thresholds_given(call, heap_workspace):
    arguments = ("annotate", "heap.cpp", "--root", heap_workspace)
    assert re.search(r"char \*idle = .*◂ cold · 64 KiB\n", call(*arguments))
    for flags in (["--cold-lifetime=1000"], ["--cold-density", "0"]):
        assert "◂ cold" not in call(*arguments, *flags)
    assert re.search(r"char \*busy = .*◂ hot", call(*arguments, "--hot-density", "0.1"))


@pytest.mark.parametrize(("variable", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_no_color_is_set(counts_workspace, variable, coloured):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "NO_COLOR": variable, "TERM": "xterm"}
    command = [*PROFLENS, "status"]
    subprocess.run(command, cwd=counts_workspace, stdout=theirs, env=environment, check=True)
    printed = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert b"active" in printed
    assert (b"\x1b[" in printed) == coloured


def test_annotate_imports_neither_the_server_nor_rich(counts_workspace):
    command = [sys.executable, "-X", "importtime", "-m", "proflens", "annotate", "counts.cpp"]
    imported = set(re.findall(r"\| +(\w+)", execute(command, cwd=counts_workspace).stderr))
    assert "profcore" in imported
    assert imported.isdisjoint({"pygls", "lsprotocol", "rich", "asyncio"})


def test_the_sets_that_status_lists_can_be_chosen(call, counts_workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(counts_workspace, tmp_path / "copy"))
    run(
        "llvm-profdata-22",
        "merge",
        "--weighted-input=5,build/counts.profraw",
        "-o",
        "five.profdata",
    )
    line = line_of(counts_workspace / "counts.cpp", "sink = 1; ")

    def count(*flags):
        report = json.loads(call("annotate", "counts.cpp", "--json", *flags))
        return {row["line"]: row["count"] for row in report["lines"]}.get(line)

    listed = call("status")
    assert re.search(r"active +counts +1 run of build/counts ", listed)
    (set_id,) = re.findall(r"unused .* --set (\S+)", listed)
    assert (count(), count("--set", set_id)) == (100, 500)
    assert count("--profiles", "*.profdata") == count("--exclude", "*.profraw") == 500
    assert set_id in call("status", "--set", "wrong", status=2)

    outside = shutil.move("build/counts", tmp_path)
    assert (count(), count("--binaries", outside)) == (None, 100)
    mapping = f"{counts_workspace}=."
    status = json.loads(call("status", "--json", "--binaries", outside, "--path-map", mapping))
    assert [entry["inferred"] for entry in status["pathMap"]] == [False]


def test_several_roots_are_one_workspace(call, counts_workspace, heap_workspace):
    roots = ("--root", counts_workspace, "--root", heap_workspace)
    top = json.loads(call("top", "--json", "-n", "3", *roots))
    assert [line["count"] for line in top["lines"]] == [1030, 1001, 1000]  # No `#define`.
    assert [site["coldBytes"] for site in top["allocations"]] == [131072, 65537, 65536]
    assert top["allocations"][0]["line"] == line_of(heap_workspace / "heap.cpp", "*p = new char")
    assert f"{heap_workspace.name}/heap.cpp:" in call("top", *roots)


def test_top_has_a_list_for_each_kind(call):
    sections = call("top", "--root", EXAMPLE).split("\n\n")
    titles = "Hottest functions", "Hottest lines", "Hottest loops", "Largest cold", "Hot in the"
    functions, lines, loops, allocations, untested = (
        next(section for section in sections if section.startswith(title)) for title in titles
    )
    assert "probe < 16" in loops.split("\n")[1]
    assert re.search(r"% of samples .* src/search.cpp:\d+ +fuzzy", functions)
    assert re.search(r"48% of samples +71% with inlined .* search\n.*fuzzy", functions)
    assert re.search(r"samples .*× +src/search.cpp:\d+", lines)
    assert re.search(r"MiB cold .* make_table.*\n.*└", allocations)
    assert " 0× " in untested


def test_what_is_no_longer_cold_is_still_idle(call):
    assert "8 MiB idle" in call("top", "--root", EXAMPLE, "--cold-density=0")


def test_top_says_when_nothing_is_cold(call):
    assert "Nothing in the heap profile is cold" in call("top", "--root", EXAMPLE, "--exclude=src")


def test_the_manuals_commands_run(call, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLE, tmp_path / "search"))
    manual = (REPOSITORY / "docs/command-line.md").read_text("utf-8")
    commands = re.findall(r"^proflens (.*)", manual, re.MULTILINE)
    assert len(commands) == 6
    for command in commands:
        assert call(*command.split()) or "-o" in command


def test_export_writes_what_other_tools_read(call, counts_workspace, heap_workspace, tmp_path):
    output = tmp_path / "coverage.info"
    assert call("export", "--format=lcov", "--root", counts_workspace, "-o", output) == ""
    line = line_of(counts_workspace / "counts.cpp", "sink = 1; ")
    assert f"\nDA:{line},100\n" in output.read_text()
    assert output.read_text().count("SF:") == 2

    folded = call("export", "--format=folded", "--root", heap_workspace).splitlines()
    assert {"main;wrapper() 131072", "main;wrapper();[cold] 131072"} <= set(folded)
    samples = call("export", "--format=folded", "--root", EXAMPLE)
    assert "fuzzy" in samples
    assert samples != call("export", "--format=folded", "--kind=heap", "--root", EXAMPLE)


def test_export_fails_rather_than_write_nothing_or_over_an_input(call, counts_workspace, tmp_path):
    root = shutil.copytree(counts_workspace, tmp_path / "copy")
    profile, output = root / "build/counts.profraw", root / "out"
    assert "nothing-to-export" in call(
        "export", "--format=folded", "--root", root, "-o", output, status=1
    )
    assert not output.exists()
    before = profile.read_bytes()
    assert "one of the inputs" in call(
        "export", "--format=lcov", "--root", root, "-o", profile, status=1
    )
    assert profile.read_bytes() == before


@pytest.mark.parametrize("command", [["annotate", "a.c"], ["status"], ["top"]])
def test_an_answer_that_holds_only_problems_succeeds(call, command, tmp_path):
    (tmp_path / "a.c").write_text("int main() {}\n")
    assert "-fcoverage-mapping" in call(*command, "--root", tmp_path)
    problems = json.loads(call(*command, "--json", "--root", tmp_path))["problems"]
    assert [problem["code"] for problem in problems] == ["no-profile"]


@pytest.mark.parametrize(
    ("command", "status", "named"),
    [
        ("annotate absent.cpp", 1, "absent.cpp"),
        ("annotate", 2, "FILE"),
        ("status --root absent", 2, "absent"),
        ("status --cold-lifetime nan", 2, "nan"),
        ("status --path-map old", 2, "OLD=NEW"),
        ("top -n 0", 2, "--limit"),
        ("export", 2, "--format"),
        ("export --format lcov --kind heap", 2, "--kind"),
    ],
)
def test_a_wrong_call_is_named(call, command, status, named):
    assert named in call(*command.split(), status=status).split("error:")[1]


@pytest.mark.parametrize("command", ["annotate", "status", "top", "export", "serve"])
def test_help_has_an_example(call, command):
    assert re.search(r"\nexample.*:\n.*proflens", call(command, "--help"))
