import shutil

import pytest

from profcore.workspace import Workspace
from tests.support.builds import HEAP, build_heap, run_counted
from tests.support.tools import execute, proflens, run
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

LIBRARY = "int twice(int n) {\n  return 2 * n;\n}\n"
CALLER = """\
int twice(int);
static int only_in_{name}(void) {{ return 0; }}
int main(void) {{
  for (int i = 0; i < {calls}; ++i)
    twice(i);
  return only_in_{name}();
}}
"""


def build_tests(root, calls, shared=False, **options):
    """Programs t0, t1, ... that call one library. Each has run once."""
    library = write(root / "lib.c", LIBRARY)
    if shared:
        library = compile_c(root, "build/libtwice.so", "-shared", "-fPIC", "lib.c", **options)
    for index, times in enumerate(calls):
        write(root / f"t{index}.c", CALLER.format(name=index, calls=times))
        binary = compile_c(root, f"build/t{index}", f"t{index}.c", library, **options)
        run_counted(binary, root / f"build/t{index}.profraw")


def merge_and_delete(output, *raws, flags=()):
    run("llvm-profdata-22", "merge", *flags, *raws, "-o", output)
    for raw in raws:
        raw.unlink()


@pytest.mark.parametrize("build_id", [True, False])
@pytest.mark.parametrize("shared", [False, True], ids=["static", "shared"])
def test_a_library_adds_up_the_runs_of_all_its_programs(tmp_path, shared, build_id):
    build_tests(tmp_path, (1, 10, 100), shared, build_id=build_id)
    report = annotate(tmp_path, tmp_path / "lib.c")
    assert counts(report)[2] == 111
    assert report["problems"] == []
    assert counts(annotate(tmp_path, tmp_path / "t1.c"))[5] == 10


@pytest.mark.parametrize("flags", [(), ("--text",)], ids=["indexed", "text"])
def test_one_merged_file_for_forty_programs_counts_shared_code_once(tmp_path, flags):
    build_tests(tmp_path, [1] * (3 if flags else 40))
    raws = list(tmp_path.glob("build/*.profraw"))
    merge_and_delete(tmp_path / "all.profdata", *raws, flags=flags)
    assert counts(annotate(tmp_path, tmp_path / "lib.c"))[2] == len(raws)


@pytest.mark.parametrize("shared", [False, True], ids=["static", "shared"])
def test_one_indexed_file_for_each_program(tmp_path, shared):
    build_tests(tmp_path, (1, 10), shared)
    for name in ("t0", "t1"):
        merge_and_delete(tmp_path / f"{name}.profdata", tmp_path / f"build/{name}.profraw")
    assert counts(annotate(tmp_path, tmp_path / "lib.c"))[2] == 11


def test_raw_runs_of_one_program_beside_the_indexed_file_of_another(tmp_path):
    build_tests(tmp_path, (1, 10))
    merge_and_delete(tmp_path / "t1.profdata", tmp_path / "build/t1.profraw")
    assert counts(annotate(tmp_path, tmp_path / "lib.c"))[2] == 11


def test_a_merged_file_that_may_repeat_the_runs_says_why_it_is_not_shown(tmp_path):
    build_tests(tmp_path, (1, 10))
    raws = sorted(tmp_path.glob("build/*.profraw"))
    run("llvm-profdata-22", "merge", *raws, "-o", tmp_path / "all.profdata")
    raws[1].unlink()
    report = annotate(tmp_path, tmp_path / "lib.c")
    assert counts(report)[2] == 1
    assert problem(report, "set-not-used")["path"].endswith("all.profdata")


@pytest.mark.parametrize("pattern", ["%p.profraw", "%m.profraw", "%4m.profraw", "%m-%p.profraw"])
def test_pools(tmp_path, pattern):
    source = project(tmp_path)
    for times in (10, 20, 30):
        loop(tmp_path / "build/app", tmp_path / "runs" / pattern, times)
    assert counts(annotate(tmp_path, source))[LOOP_BODY] == 63


def build_two_mains(root, **options):
    for name, runs in (("one", 1), ("three", 3)):
        write(root / f"{name}.c", f'int main(void) {{\n  return 0 * sizeof "{name}";\n}}\n')
        binary = compile_c(root, name, f"{name}.c", **options)
        for index in range(runs):
            run_counted(binary, root / f"{name}{index}.profraw")


def test_two_mains_keep_their_own_runs(tmp_path):
    build_two_mains(tmp_path)
    assert counts(annotate(tmp_path, tmp_path / "one.c"))[2] == 1
    assert counts(annotate(tmp_path, tmp_path / "three.c"))[2] == 3


@pytest.mark.parametrize("merged", [True, False], ids=["merged", "no build id"])
def test_two_mains_that_cannot_be_told_apart_are_withheld(tmp_path, merged):
    build_two_mains(tmp_path, build_id=merged)
    if merged:
        merge_and_delete(tmp_path / "all.profdata", *tmp_path.glob("*.profraw"))
    report = annotate(tmp_path, tmp_path / "one.c")
    assert counts(report) == {}
    assert "ambiguous-record" in codes(report)


@pytest.mark.parametrize("user", ["a", "z"])
def test_an_inline_function_that_one_program_only_includes(tmp_path, user):
    write(tmp_path / "h.h", "inline int pick(int n) {\n  return n > 1 ? n : 0;\n}\n")
    for name, body in ((user, "pick(0) + pick(1)"), ("m", "0")):
        write(tmp_path / f"{name}.cpp", f'#include "h.h"\nint main() {{ return {body}; }}\n')
        run_counted(compile_c(tmp_path, name, f"{name}.cpp"), tmp_path / f"{name}.profraw")
    report = annotate(tmp_path, tmp_path / "h.h")
    assert (counts(report)[2], report["problems"]) == (2, [])


def test_runs_win_over_their_merge_until_the_user_chooses(tmp_path):
    source = project(tmp_path)
    raw = tmp_path / "build/a.profraw"
    proflens("merge", f"--weighted-input=5,{raw}", "-o", tmp_path / "merged.profdata")
    assert active(status(tmp_path)) == ["instr:runs:build/app"]
    assert counts(annotate(tmp_path, source))[LOOP_BODY] == 3
    assert counts(annotate(tmp_path, source, "--set", "instr:merged.profdata"))[LOOP_BODY] == 15

    both = annotate(tmp_path, source, "--set=instr:merged.profdata", "--set=instr:runs:build/app")
    assert (counts(both)[LOOP_BODY], codes(both)) == (3, ["set-not-used"])

    workspace = Workspace([tmp_path])
    workspace.choose(["instr:gone"])
    assert codes(workspace.snapshot.status) == ["set-not-used"]


def test_a_text_merge_is_not_added_through_another_build(tmp_path):
    source = project(tmp_path)
    run("llvm-profdata-22", "merge", "--text", "build/a.profraw", "-o", "m.proftext", cwd=tmp_path)
    compile_c(tmp_path, "release/app", "-O2", source)
    assert counts(annotate(tmp_path, source))[LOOP_BODY] == 3


def test_the_newest_indexed_file_wins(tmp_path):
    source = project(tmp_path)
    merge_and_delete(tmp_path / "a.profdata", tmp_path / "build/a.profraw")
    merge_and_delete(tmp_path / "b.profdata", loop(tmp_path / "build/app", tmp_path / "r", 7))
    age(tmp_path / "a.profdata", 10)
    assert counts(annotate(tmp_path, source))[LOOP_BODY] == 7
    age(tmp_path / "b.profdata", 20)
    assert counts(annotate(tmp_path, source))[LOOP_BODY] == 3


def test_copies_and_links_count_once(tmp_path):
    source = project(tmp_path, "-g")
    shutil.copy(tmp_path / "build/app", tmp_path / "installed")
    run("llvm-strip-22", "--strip-all", tmp_path / "installed")
    (tmp_path / "latest.profraw").symlink_to("build/a.profraw")
    (tmp_path / "out").symlink_to("build")
    (tmp_path / "kept.profraw").hardlink_to(tmp_path / "build/a.profraw")
    assert counts(annotate(tmp_path, source))[LOOP_BODY] == 3


@pytest.mark.parametrize("build_id", [True, False])
def test_runs_of_earlier_builds(tmp_path, build_id):
    source = project(tmp_path, times=3, build_id=build_id)
    age(tmp_path / "build/a.profraw", 100)
    write(source, PROGRAM.replace("total += i", "total += 2 * i"))
    binary = compile_c(tmp_path, "build/app", source, build_id=build_id)
    older = annotate(tmp_path, source)
    assert (counts(older)[LOOP_BODY], codes(older)) == (3, ["older-build"])

    loop(binary, tmp_path / "build/b.profraw", 5)
    current = annotate(tmp_path, source)
    assert (counts(current)[LOOP_BODY], codes(current)) == (5, [])


def test_only_the_latest_earlier_build_is_shown(tmp_path):
    source = project(tmp_path, times=3)
    age(tmp_path / "build/a.profraw", 100)
    loop(compile_c(tmp_path, "build/app", "-O1", source), tmp_path / "build/b.profraw", 5)
    compile_c(tmp_path, "build/app", "-O2", source)
    assert counts(annotate(tmp_path, source))[LOOP_BODY] == 5


def test_an_earlier_run_goes_to_its_own_program(tmp_path):
    build_tests(tmp_path, (1, 10))
    for name in ("t0", "t1"):
        compile_c(tmp_path, f"build/{name}", "-O2", f"{name}.c", "lib.c")
    run_counted(tmp_path / "build/t0", tmp_path / "build/again.profraw")
    assert active(status(tmp_path)) == ["instr:older-runs:build/t1", "instr:runs:build/t0"]
    assert counts(annotate(tmp_path, tmp_path / "lib.c"))[2] == 11


@pytest.mark.parametrize("indexed", [False, True])
def test_a_function_whose_control_flow_changed_is_named(tmp_path, indexed):
    source = project(tmp_path)
    if indexed:
        merge_and_delete(tmp_path / "a.profdata", tmp_path / "build/a.profraw")
    write(source, PROGRAM.replace("total += i;", "if (i) total += i;"))
    compile_c(tmp_path, "build/app", source)
    report = annotate(tmp_path, source)
    stale = problem(report, "function-out-of-date")
    assert stale["line"] == 1
    assert "work" in stale["message"]
    assert min(counts(report)) == 8
    assert "older-build" in codes(report)


def test_a_run_without_its_binary_names_the_build_id(tmp_path):
    project(tmp_path)
    (build_id,) = (binary["buildId"] for binary in status(tmp_path)["binaries"])
    (tmp_path / "build/app").unlink()
    assert build_id in problem(status(tmp_path), "binary-needed")["message"]


@pytest.mark.parametrize("mode", ["binary", "debug-info"])
def test_correlated_runs_find_their_binary(tmp_path, mode):
    source = project(tmp_path, "-g", "-mllvm", f"-profile-correlate={mode}")
    loop(tmp_path / "build/app", tmp_path / "build/b.profraw", 4)
    assert counts(annotate(tmp_path, source))[LOOP_BODY] == 7


def test_a_debug_file_anywhere_is_found_by_build_id(heap_workspace, tmp_path):
    root = shutil.copytree(heap_workspace, tmp_path / "copy")
    (root / "symbols").mkdir()
    run("llvm-objcopy-22", "--only-keep-debug", "build/heap", "symbols/x.debug", cwd=root)
    run("llvm-strip-22", "--strip-debug", "build/heap", cwd=root)
    verdicts = [line["heap"]["verdict"] for line in annotate(root, root / "heap.cpp")["lines"]]
    assert {"cold", "notcold", "mixed"} == set(verdicts)


def test_a_merged_heap_file_beside_its_run_is_not_added(heap_workspace, tmp_path):
    root = shutil.copytree(heap_workspace, tmp_path / "copy")
    before = annotate(root, root / "heap.cpp")["lines"]
    proflens("merge", *root.glob("build/memprof.*"), "-o", "heap.memprofdata", cwd=root)
    assert annotate(root, root / "heap.cpp")["lines"] == before != []


def test_a_killed_continuous_run(tmp_path):
    text = "#include <signal.h>\nint main(void) {\n  return raise(SIGKILL);\n}\n"
    source = write(tmp_path / "app.c", text)
    binary = compile_c(tmp_path, "app", "-fprofile-continuous", source)
    execute([binary], env={"LLVM_PROFILE_FILE": tmp_path / "run%c.profraw"}, status=-9)
    assert counts(annotate(tmp_path, source))[2] == 1


def test_a_heap_run_without_a_build_id_finds_its_binary_by_its_calls(tmp_path):
    build_heap(tmp_path, "-Wl,--build-id=none")
    other = (*HEAP, "-O0", "-fmemory-profile", "-Wl,--build-id=none", "heap.cpp", "-o", "other")
    run("clang++-22", *other, cwd=tmp_path)
    assert active(status(tmp_path)) == ["heap:runs:build/heap"]
    report = annotate(tmp_path, tmp_path / "heap.cpp")
    assert (report["lines"][0]["heap"]["blocks"], report["problems"]) == (4, [])


def test_a_pool_that_outlives_its_build_is_named(tmp_path):
    source = write(tmp_path / "app.c", PROGRAM)
    loop(compile_c(tmp_path, "app", source), tmp_path / "%m.profraw", 3)
    assert codes(status(tmp_path)) == []
    (pool,) = tmp_path.glob("*.profraw")
    if run("stat", "--format=%W", pool).stdout.strip() == "0":
        pytest.skip("this file system does not say when a file was made")
    write(source, PROGRAM.replace("total += i", "total ^= i"))
    loop(compile_c(tmp_path, "app", source), tmp_path / "%m.profraw", 4)
    assert problem(annotate(tmp_path, source), "pool-predates-build")["path"] == str(pool)


@pytest.mark.parametrize(
    ("copy", "count", "code"),
    [(shutil.copy2, 3, "copy-left-out"), (shutil.copy, 6, "counted-twice")],
)
def test_a_copied_run(tmp_path, copy, count, code):
    source = project(tmp_path)
    age(tmp_path / "build/a.profraw", 1)
    (tmp_path / "kept").mkdir()
    copy(tmp_path / "build/a.profraw", tmp_path / "kept")
    report = annotate(tmp_path, source)
    assert (counts(report)[LOOP_BODY], codes(report)) == (count, [code])


def test_an_earlier_run_stays_with_a_program_that_has_grown(tmp_path):
    def program(name, more=""):
        text = f"void {name}(void) {{}}\nint main(void) {{\n  {name}();\n}}\n{more}"
        return compile_c(tmp_path, name, write(tmp_path / f"{name}.c", text), "lib.c")

    write(tmp_path / "lib.c", "".join(f"void shared{n}(void) {{}}\n" for n in range(5)))
    program("idle")
    run_counted(program("used"), tmp_path / "a.profraw")
    program("used", "".join(f"void new{n}(void) {{}}\n" for n in range(3)))
    assert active(status(tmp_path)) == ["instr:older-runs:used"]


def test_many_problems_of_one_code_hide_no_other(tmp_path):
    source = project(tmp_path)
    compile_c(tmp_path, "build/app", source, "-O2")
    for number in range(30):
        write(tmp_path / f"killed{number}.profraw", "")
    assert codes(annotate(tmp_path, source)) == ["empty-profile", "older-build"]


def test_a_merge_that_holds_an_earlier_build_too_says_so(tmp_path):
    source = project(tmp_path)
    loop(compile_c(tmp_path, "build/app", source, "-O2"), tmp_path / "build/b.profraw", 4)
    merge_and_delete(tmp_path / "all.profdata", *tmp_path.glob("build/*.profraw"))
    assert "1 older or absent" in problem(annotate(tmp_path, source), "older-build")["message"]


def test_a_named_file_that_is_not_shown_says_so(tmp_path):
    source = project(tmp_path)
    merge_and_delete(tmp_path / "unit.profdata", tmp_path / "build/a.profraw")
    shutil.copy(tmp_path / "unit.profdata", tmp_path / "system.profdata")
    assert codes(annotate(tmp_path, source, "--profiles", "*.profdata")) == ["set-not-used"]


def test_earlier_runs_that_fit_two_programs_are_not_dropped_in_silence(tmp_path):
    for flags in ((), ("-O2",)):
        for name in "ab":
            binary = compile_c(
                tmp_path, name, write(tmp_path / f"{name}.c", PROGRAM), "-g", "-Dstatic=", *flags
            )
            if not flags:
                loop(binary, tmp_path / f"{name}.profraw", 3)
    assert "set-not-used" in codes(status(tmp_path))
