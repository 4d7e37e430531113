"""The coverage total, on real programs: nothing that is wrong with a workspace may raise it."""

import json

import pytest

import profcore
from profcore.report.coverage import Tally
from tests.support.builds import run_counted
from tests.support.compare_coverage import lcov_lines
from tests.support.counting import merged
from tests.support.git import commit, git
from tests.support.tools import run
from tests.support.workspaces import PROGRAM, age, codes, compile_c, project, write

LIBRARY = """\
int used(int x) {
  return x;
}
int unused(int x) {
  if (x)
    return 1;
  return 2;
}
#ifdef TOOL
int extra(void) {
  return 3;
}
#endif
"""
MAIN = "int used(int);\nint main(void) {\n  return used(0);\n}\n"


def measure(root, changed_since=None, **settings):
    return profcore.coverage(profcore.Workspace([root], settings), changed_since=changed_since)


def file_named(coverage, name):
    return next(file for file in coverage.files if file.path.name == name)


def build(root, name="app", main="src/main.c", *flags):
    return compile_c(root, f"build/{name}", main, "src/lib/lib.c", *flags)


@pytest.fixture
def root(tmp_path):
    """Of its 11 lines, the 5 of `unused` never ran."""
    for path in (write(tmp_path / "src/lib/lib.c", LIBRARY), write(tmp_path / "src/main.c", MAIN)):
        age(path, 100)
    run_counted(build(tmp_path), tmp_path / "build/app.profraw")
    return tmp_path


def test_files_folders_and_the_total(root):
    coverage = measure(root).to_json()
    assert coverage["total"] == {
        "lines": {"covered": 6, "total": 11},
        "branches": {"covered": 0, "total": 2},
        "functions": {"covered": 2, "total": 3},
    }
    assert [file["uncovered"] for file in coverage["files"]] == [[[4, 8]], []]
    folders = {folder["path"]: folder["lines"]["total"] for folder in coverage["folders"]}
    assert folders == {str(root / "src"): 11, str(root / "src/lib"): 8}
    assert coverage["problems"] == []
    assert measure(root, exclude=["src/lib"]).total.lines == Tally(3, 3)


def test_the_lines_are_those_of_llvm_cov(counts_workspace, tmp_path):
    profile = merged(tmp_path / "all.profdata", counts_workspace / "build/counts.profraw")
    binary = counts_workspace / "build/counts"
    theirs = run("llvm-cov-22", "export", "-format=lcov", binary, f"-instr-profile={profile}")
    assert {file.path: file.tallies.lines for file in measure(counts_workspace).files} == {
        path: Tally(sum(map(bool, lines.values())), len(lines))
        for path, lines in lcov_lines(theirs.stdout).items()
    }


def test_a_program_that_never_ran_is_not_covered(root):
    write(root / "src/tool.c", MAIN)
    tool = build(root, "tool", "src/tool.c", "-DTOOL")
    coverage = measure(root)
    assert (coverage.total.lines, coverage.total.functions) == (Tally(6, 17), Tally(2, 5))
    assert file_named(coverage, "lib.c").uncovered == ((4, 12),)
    (problem,) = coverage.problems
    assert (problem.code, problem.path) == ("never-ran", tool)
    assert "lib.c, tool.c is not covered" in problem.message
    assert measure(root, exclude=["build/tool"]).total.lines == Tally(6, 11)


def test_another_build_of_the_same_code_changes_nothing(root):
    before = measure(root)
    build(root, "optimized", "src/main.c", "-O2")
    assert measure(root) == before


def test_an_old_build_that_never_ran_changes_nothing(root):
    before = measure(root).total
    library = write(root / "src/lib/lib.c", f"int gone(void) {{\n  return 0;\n}}\n\n{LIBRARY}")
    age(build(root, "old", "src/main.c", "-g"), 50)
    age(write(library, LIBRARY), 10)
    run_counted(build(root), root / "build/app.profraw")
    assert measure(root).total == before


@pytest.mark.parametrize("damage", [b"", None])
def test_with_no_usable_run_nothing_is_covered(root, damage):
    raw = root / "build/app.profraw"
    raw.unlink() if damage is None else raw.write_bytes(damage)
    coverage = measure(root)
    assert coverage.total.lines == Tally(0, 11)
    assert "never-ran" in codes(coverage)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (LIBRARY.replace("int unused(int x) {", "long other() { int x;\n\n"), "source-changed"),
        ("", "source-changed"),
        (None, "source-missing"),
    ],
    ids=["edited", "emptied", "deleted"],
)
def test_a_source_that_is_not_what_was_built_stays_in_the_total(root, text, code):
    library = root / "src/lib/lib.c"
    library.unlink() if text is None else write(library, text)
    coverage = measure(root)
    total = coverage.total
    assert (total.lines.total, total.branches.total, total.functions.total) == (11, 2, 3)
    assert total.lines.covered <= 6
    assert total.lines.withheld >= 5
    assert code in codes(coverage)


def test_a_function_that_is_out_of_date_stays_in_the_total(root):
    merged(root / "all.profdata", root / "build/app.profraw")
    (root / "build/app.profraw").unlink()
    write(root / "src/lib/lib.c", LIBRARY.replace("if (x)", "if (x && x < 9)"))
    build(root)
    coverage = measure(root)
    assert coverage.total.lines == Tally(6, 11, withheld=5)
    assert coverage.total.branches == Tally(0, 4, withheld=4)
    assert coverage.total.functions == Tally(2, 3, withheld=1)
    assert file_named(coverage, "lib.c").uncovered == ()


def test_mcdc_is_what_llvm_cov_reports(tmp_path):
    text = PROGRAM.replace("work(argc) < 0", "argc > 9 || (argc > 2 && work(argc) < 0)")
    text = text.replace("return 1", "return 0")
    project(tmp_path, "-fcoverage-mcdc", text=text)
    run_counted(tmp_path / "build/app", tmp_path / "build/b.profraw", *"x" * 9)
    ours = measure(tmp_path).total.mcdc
    profile = merged(tmp_path / "all.profdata", *tmp_path.glob("build/*.profraw"))
    command = "export", "-summary-only", tmp_path / "build/app", f"-instr-profile={profile}"
    theirs = json.loads(run("llvm-cov-22", *command).stdout)["data"][0]["totals"]["mcdc"]
    assert ours == Tally(theirs["covered"], theirs["count"]) == Tally(1, 3)

    write(tmp_path / "tool.c", "int main(int n, char **v) {\n  return n > 1 && v[1];\n}\n")
    compile_c(tmp_path, "build/tool", "tool.c", "-fcoverage-mcdc")
    assert measure(tmp_path).total.mcdc == Tally(1, 5)


def test_markers_leave_out_lines_branches_and_functions(root):
    def with_markers(**comments):
        lines = LIBRARY.split("\n")
        for number, comment in comments.items():
            lines[int(number[1:]) - 1] += f" // {comment}"
        write(root / "src/lib/lib.c", "\r\n".join(lines))
        run_counted(build(root), root / "build/app.profraw")
        coverage = measure(root)
        totals = coverage.total.lines, coverage.total.branches, coverage.total.functions
        return [tally.total for tally in totals], [(p.code, p.line) for p in coverage.problems]

    assert with_markers(_4="LCOV_EXCL_START", _8="LCOV_EXCL_STOP") == ([7, 0, 2], [])
    assert with_markers(_5="GCOVR_EXCL_BR_LINE", _6="GCOV_EXCL_LINE") == ([10, 0, 3], [])
    assert with_markers(_4="LCOV_EXCL_BR_START", _7="LCOV_EXCL_BR_STOP") == ([11, 0, 3], [])
    unpaired = [("unpaired-marker", 2), ("unpaired-marker", 4)]
    assert with_markers(_2="LCOV_EXCL_STOP", _4="LCOV_EXCL_START") == ([11, 2, 3], unpaired)


def test_only_changed_lines_count(root):
    write(root / ".gitignore", "build\n")
    commit(root)
    assert measure(root, "HEAD").total.lines == Tally(0, 0)

    git(root, "mv", "src/main.c", "src/renamed.c")
    edited = LIBRARY.replace("  return x;", "  x += 0;\n  return x;").replace(
        "return 2", "return 4"
    )
    write(root / "src/lib/lib.c", "\ufeff" + edited.replace("\n", "\r\n"))
    run_counted(build(root, "app", "src/renamed.c"), root / "build/app.profraw")
    (file,) = measure(root, "HEAD").files
    assert (file.tallies.lines, file.uncovered) == (Tally(1, 2), ((8, 8),))


def test_a_change_that_was_never_built_does_not_pass(root):
    commit(root)
    measure(root)
    write(root / "src/lib/lib.c", f"{LIBRARY}\nint fresh(void) {{\n  return 0;\n}}\n")
    assert measure(root, "HEAD").total.lines == Tally(0, 3, withheld=3)


def test_a_workspace_with_no_instrumented_code_is_an_error(tmp_path):
    with pytest.raises(profcore.ProfileError, match="no code in the workspace"):
        measure(tmp_path)
