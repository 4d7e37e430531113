"""Which builds count: outdated ones, those that share a pool file, and those that never ran."""

import json
import os

import pytest

from tests.support.builds import run_counted, run_heap
from tests.support.heap import compile_heap
from tests.support.tools import PROFLENS, execute, need, proflens, run
from tests.support.workspaces import (
    LOOP_BODY,
    PROGRAM,
    active,
    age,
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

COST = "int cost(int x) {\n  return x * x;\n}\n"
CALLS = "int cost(int);\nint main(void) {{\n  for (int i = 0; i < {}; i++) cost(i);\n}}\n"
LIBRARY = ("-shared", "-fPIC")


def build_and_run(root, name, calls, *arguments):
    write(root / "main.c", CALLS.format(calls))
    binary = compile_c(root, name, "main.c", *arguments)
    return run_counted(binary, root / f"{calls}.profraw")


def cost_calls(root, *flags):
    report = annotate(root, root / "cost.c", *flags)
    return counts(report).get(2), codes(report)


@pytest.mark.parametrize("flags", [(), ("-g",)], ids=["no checksum", "checksum"])
@pytest.mark.parametrize("names", [("old/app", "new/app"), ("before", "after")], ids="/".join)
def test_only_the_build_of_the_text_on_screen_counts(tmp_path, flags, names):
    write(tmp_path / "cost.c", COST)
    write(tmp_path / "added.c", "int added(void) { return 0; }\n")
    build_and_run(tmp_path, names[0], 1000, "cost.c", *flags)
    build_and_run(tmp_path, names[1], 10, "cost.c", "added.c", *flags)
    assert cost_calls(tmp_path) == (10, ["source-changed"])
    both = [f"--set={each['id']}" for each in status(tmp_path)["sets"]]
    assert cost_calls(tmp_path, *both) == (1010, [])

    write(tmp_path / "main.c", CALLS.format(1000))  # git stash
    assert cost_calls(tmp_path) == (1000, ["source-changed"])


def test_builds_of_one_text_add_up_also_after_a_touch(tmp_path):
    source = write(tmp_path / "app.c", PROGRAM)
    for name, times in (("debug", 3), ("release", 10)):
        source.touch()
        binary = compile_c(tmp_path, f"{name}/app", source, f"-O{times % 3}")
        loop(binary, tmp_path / f"{name}.profraw", times)
    report = annotate(tmp_path, source)
    assert (counts(report)[LOOP_BODY], codes(report)) == (13, [])


def test_different_programs_add_up_though_one_was_edited(tmp_path):
    write(tmp_path / "cost.c", COST)
    for folder, calls in (("a", 1000), ("b", 10)):
        main = write(tmp_path / folder / "main.c", CALLS.format(calls))
        binary = compile_c(tmp_path, f"{folder}/test", main, "cost.c", "-g")
        run_counted(binary, tmp_path / f"{folder}.profraw")
    write(tmp_path / "a/main.c", CALLS.format(7))
    assert cost_calls(tmp_path) == (1010, [])


@pytest.mark.parametrize("names", [("app", "app"), ("old/app", "new/app")], ids="/".join)
def test_an_outdated_run_does_not_count_in_an_unchanged_library(tmp_path, names):
    write(tmp_path / "cost.c", COST)
    library = compile_c(tmp_path, "libcost.so", "cost.c", *LIBRARY)
    build_and_run(tmp_path, names[0], 1000, library, "-g")
    build_and_run(tmp_path, names[1], 10, library, "-g")
    assert cost_calls(tmp_path)[0] == 10


@pytest.mark.parametrize(
    ("names", "pattern", "calls"),
    [
        (("app", "app"), "%p-%m", 10),
        (("old/app", "new/app"), "%b-%m-%p", 10),
        (("old/app", "new/app"), "{}/%m", 10),
        (("old/app", "new/app"), "%m", 1010),
    ],
)
def test_an_outdated_run_in_the_pool_of_a_library(tmp_path, names, pattern, calls):
    write(tmp_path / "cost.c", COST)
    library = compile_c(tmp_path, "libcost.so", "cost.c", *LIBRARY)
    for name, times in zip(names, (1000, 10), strict=True):
        write(tmp_path / "main.c", CALLS.format(times))
        profile = {"LLVM_PROFILE_FILE": f"{tmp_path}/{pattern.format(times)}.profraw"}
        execute([compile_c(tmp_path, name, "main.c", library, "-g")], env=profile)
    shown, problems = cost_calls(tmp_path)
    assert (shown, "pool-predates-build" in problems) == (calls, calls == 1010)


def test_an_outdated_build_is_known_after_its_times_were_reset(tmp_path):
    write(tmp_path / "cost.c", COST)
    build_and_run(tmp_path, "old/app", 1000, "cost.c")
    build_and_run(tmp_path, "new/app", 10, "cost.c")
    (tmp_path / "old/app").touch()
    assert cost_calls(tmp_path) == (10, ["source-changed"])


def test_a_merge_of_two_builds_says_so(tmp_path):
    write(tmp_path / "cost.c", COST)
    runs = [build_and_run(tmp_path, f"app{n}", n, "cost.c", "-g") for n in (1000, 10)]
    run("llvm-profdata-22", "merge", *runs, "-o", tmp_path / "all.profdata")
    for each in runs:
        each.unlink()
    assert "two builds of one program" in problem(status(tmp_path), "older-build")["message"]


def test_heap_runs_of_an_outdated_build_are_left_out(tmp_path):
    source = write(tmp_path / "make.cpp", "char *make() {\n  return new char[64];\n}\n")
    for blocks in (100, 3):
        body = f"for (int i = 0; i < {blocks}; i++) delete[] make();"
        write(tmp_path / "main.cpp", f"char *make();\nint main() {{ {body} }}\n")
        run_heap(
            compile_heap(tmp_path, f"app{blocks}", "main.cpp", source), tmp_path / "memprof.profraw"
        )
    assert [line["heap"]["blocks"] for line in annotate(tmp_path, source)["lines"]] == [3]


@pytest.mark.parametrize("seen", [False, True], ids=["first look", "watched"])
def test_a_restored_file_belongs_to_the_program_that_was_not_rebuilt(tmp_path, seen):
    for name, calls, text in (("right", 10, COST), ("trial", 7, f"// A try.\n\n{COST}")):
        write(tmp_path / "cost.c", text)
        main = write(tmp_path / f"{name}.c", CALLS.format(calls))
        run_counted(compile_c(tmp_path, name, main, "cost.c"), tmp_path / f"{name}.profraw")
        if seen:
            cost_calls(tmp_path)
    report = annotate(tmp_path, write(tmp_path / "cost.c", COST))
    assert counts(report)[2] == 10
    assert [str(tmp_path / "trial") in each["message"] for each in report["problems"]] == [True]


@pytest.mark.parametrize(
    ("pattern", "expected"), [("%m", [None, None]), ("%b-%m", [3, 10]), ("%p-%m", [3, 10])]
)
def test_two_programs_of_one_shape_under_one_pattern(tmp_path, pattern, expected):
    text = "int main(int n, char **v) {{\n  while (--n)\n    v[0][0] = {};\n  return 0;\n}}\n"
    sources = [write(tmp_path / f"{times}.c", text.format(times)) for times in (3, 10)]
    for source, times in zip(sources, (3, 10), strict=True):
        binary = compile_c(tmp_path, f"app{times}", source)
        profile = {"LLVM_PROFILE_FILE": f"{tmp_path}/{pattern}.profraw"}
        execute([binary, *["x"] * times], env=profile)
    reports = [annotate(tmp_path, source) for source in sources]
    assert [counts(report).get(3) for report in reports] == expected
    assert ["shared-pool" in codes(report) for report in reports] == [pattern == "%m"] * 2


def test_a_program_that_never_ran_is_named_where_it_is_missed(tmp_path):
    ran = project(tmp_path)
    idle = write(tmp_path / "src/idle.c", "int main(void) {\n  return 0;\n}\n")
    compile_c(tmp_path, "build/idle_test", idle)
    compile_c(tmp_path, "release/app", ran, "-O2")  # It has no file of its own.
    assert [p["path"] for p in status(tmp_path)["problems"]] == [str(tmp_path / "build/idle_test")]
    assert "idle_test" in proflens("export", "--format=lcov", "--root", tmp_path).stderr
    assert (codes(annotate(tmp_path, idle)), codes(annotate(tmp_path, ran))) == (["never-ran"], [])
    assert codes(status(tmp_path, "--exclude=idle_test")) == []


def test_a_copy_of_a_whole_tree_hides_no_build(tmp_path):
    source = write(tmp_path / "app.c", PROGRAM)
    for name, seconds in (("a", 1), ("b", 0)):
        binary = compile_c(tmp_path, f"{name}/app", source, f"-O{seconds}")
        loop(binary, tmp_path / f"{name}.profraw", 1)
        age(binary, seconds)
    age(source, 0.5)
    assert len(active(status(tmp_path))) == 2


@pytest.mark.parametrize("mode", [0o000, 0o444], ids=["closed", "only names"])
@pytest.mark.parametrize("folder", ["root/runs", "elsewhere/runs"])
def test_a_folder_that_cannot_be_read_is_named(tmp_path, mode, folder):
    root = tmp_path / "root"
    project(root)
    loop(root / "build/app", tmp_path / folder / "b.profraw", 1)
    (tmp_path / folder).chmod(mode)
    # Root is bound by permissions only without these capabilities.
    user = (
        [] if os.geteuid() else [need("setpriv"), "--bounding-set=-dac_override,-dac_read_search"]
    )
    named = [] if folder == "root/runs" else [f"--profiles={tmp_path}/elsewhere"]
    answer = json.loads(
        execute([*user, *PROFLENS, "status", "--json", "--root", root, *named]).stdout
    )
    (tmp_path / folder).chmod(0o755)
    assert problem(answer, "unreadable-file")["path"] == str(tmp_path / folder)
