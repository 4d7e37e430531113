"""Every figure of an active set is on a line, outside the workspace, or withheld for a reason."""

import shutil

import pytest

from profcore.workspace import Workspace
from tests.support.builds import run_counted
from tests.support.heap import block, json_program, our_merge, yaml_profile
from tests.support.perf import perfs_totals, timed_workspace
from tests.support.samples import LINES, PROBES, profdata, profile_of, shared_samples
from tests.support.tools import proflens, run
from tests.support.workspaces import PROGRAM, compile_c, project, status, write

HEADER = """\
extern volatile int sink;
static inline __attribute__((noinline)) void bump(void) {
  sink = 1;
}
"""
TWO_FUNCTIONS = """\
#include <outer.h>
volatile int sink;
__attribute__((noinline)) void work(void) {
  sink = 2;
}
int main(void) {
  for (int i = 0; i < 5; i++) bump();
  work();
}
"""


def accounts(root, **settings):
    """By set: the total, and the parts by name. It is an error if they do not add up."""
    found = []
    for each in Workspace([root], settings).snapshot.status_with_accounts().sets:
        assert (each.account is not None) == each.active
        if account := each.account:
            parts = {"placed": account.placed, "outside": account.outside}
            parts |= {part.reason: part.amount for part in account.withheld}
            assert sum(parts.values()) == account.total > 0
            found.append({name: amount for name, amount in parts.items() if amount})
    return found


def figure(text, label):
    return int(text.partition(label)[2].split()[0])


def two_functions(tmp_path):
    """A workspace, its source, and the flag that finds a header outside it."""
    write(tmp_path / "include/outer.h", HEADER)
    return tmp_path / "ws", write(tmp_path / "ws/a.c", TWO_FUNCTIONS), f"-I{tmp_path}/include"


@pytest.mark.parametrize("flags", [LINES, PROBES], ids=["lines", "probes"])
def test_placed_samples_are_those_on_the_lines_of_the_report(tmp_path_factory, flags):
    root = shared_samples(tmp_path_factory, flags)
    shown = profdata("show", "--detailed-summary", root / "build/samples.afdo")
    (parts,) = accounts(root)
    assert sum(parts.values()) == figure(shown, "Total count:")
    assert parts.keys() == {"placed", "no-line"}
    lines = [line.samples for line in Workspace([root]).snapshot.report(root / "samples.cpp").lines]
    assert parts["placed"] == sum(line.block_samples or line.samples or 0 for line in lines)


def test_samples_with_every_fate(tmp_path):
    root, source, include = two_functions(tmp_path)
    run("clang-22", *LINES, include, source, "-o", root / "app")
    records = "bump:0:0\n 1: 1\nwork:0:0\n 1: 20\n 65533: 300\nmain:0:0\n 2: 4000\n"
    write(root / "a.afdo", f"{records}gone:0:0\n 1: 50000\n")
    rest = {"outside": 1, "samples-functions-unknown": 50000}
    assert accounts(root) == [{"placed": 4020, "no-line": 300, **rest}]
    write(root / "a.afdo", f"{records} 40: 4000\ngone:0:0\n 1: 50000\n")
    rest["function-out-of-date"] = 8000
    assert accounts(root) == [{"placed": 20, "no-line": 300, **rest}]
    write(source, f"\n{TWO_FUNCTIONS}")
    assert accounts(root) == [{"source-changed": 320, **rest}]


def test_probes_of_a_function_without_code_have_no_line(tmp_path):
    main = "int main(int n, char **) {\n  for (int i = -9; i < n; i++) gone(), sink = i;\n}\n"
    write(tmp_path / "a.cpp", f"volatile int sink;\ninline void gone() {{}}\n{main}")
    run("clang++-22", *PROBES, "a.cpp", "-o", "app", cwd=tmp_path)
    profile_of(tmp_path / "app", tmp_path / "app.afdo", "--format=text")
    (parts,) = accounts(tmp_path)
    assert parts.keys() == {"placed", "no-line"}


def test_samples_that_two_places_could_own(tmp_path):
    helper = "extern volatile int sink;\n__attribute__((noinline)) static void help(void) {\n"
    write(tmp_path / "a.c", f"{helper}  sink = 1;\n}}\nvoid a(void) {{ help(); }}\n")
    write(tmp_path / "b.c", f"{helper}  sink = 2;\n}}\nvoid b(void) {{ help(); }}\n")
    write(tmp_path / "body.inc", "\na();\n")
    main = (
        'void a(void), b(void); volatile int sink; int main(void) {\nb();\n#include "body.inc"\n}'
    )
    write(tmp_path / "main.c", main)
    run("clang-22", *LINES, "main.c", "a.c", "b.c", "-o", "app", cwd=tmp_path)
    profile_of(tmp_path / "app", tmp_path / "app.afdo", "--format=text")
    (parts,) = accounts(tmp_path)
    assert parts.keys() == {"placed", "ambiguous-record", "samples-offset-ambiguous"}


@pytest.mark.parametrize("fixture", ["plain", "dwarf"])
def test_a_recording_adds_up_to_what_perf_counts(tmp_path, fixture):
    root = timed_workspace(tmp_path, **{fixture: "perf.data"})
    ((total, _),) = perfs_totals(root / "perf.data").values()
    (parts,) = accounts(root)
    assert sum(parts.values()) == total
    source = root / "timed.cpp"
    write(source, f"\n\n{source.read_text()}")
    (edited,) = accounts(root)
    assert edited["source-changed"] >= parts["placed"] > total / 2
    assert "placed" not in edited

    write(source, source.read_text()[2:])
    lines = Workspace([root]).snapshot.report(source).lines
    assert parts["placed"] == sum(line.samples.samples or 0 for line in lines)


def test_placed_bytes_are_those_of_the_hints(tmp_path_factory, tmp_path):
    binary, raw = json_program(tmp_path_factory)
    (parts,) = accounts(binary.parent)
    report = Workspace([binary.parent]).snapshot.report(binary.parent / "app.cpp")
    sites = [site for line in report.lines for site in line.heap.sites if site.role == "allocates"]
    assert parts["placed"] == sum(site.bytes for site in sites)
    assert parts["outside"] > 70_000  # libstdc++ sets this aside for exceptions, before main.

    our_merge(merged := tmp_path / "app.memprofdata", [raw], binary)
    assert accounts(binary.parent, profiles=[str(merged)]) == [{"placed": parts["placed"]}]


def test_bytes_in_changed_or_missing_text(heap_workspace, tmp_path):
    root = shutil.copytree(heap_workspace, tmp_path / "copy")
    (before,) = accounts(root)
    source = root / "heap.cpp"
    write(source, f"\n\n{source.read_text()}")
    moved = {"outside": before["outside"], "source-changed": before["placed"]}
    assert accounts(root) == [moved]


def test_bytes_of_a_merged_profile_that_no_longer_fits(tmp_path):
    root, source, include = two_functions(tmp_path)
    run("clang-22", *LINES, include, source, "-o", root / "app")
    yaml_profile(
        root / "a.yaml",
        (["work:900:3", "main:2:3"], block(size=1)),
        (["gone:1:1"], block(size=20)),
        (["main:2:3"], block(count=0, size=300)),
        (["bump:1:0"], block(size=4000)),
        (["bump:1:0", "main:2:3"], block(size=50000)),
    )
    withheld = {"function-out-of-date": 1, "heap-functions-unknown": 20, "heap-fields-missing": 300}
    assert accounts(root, profiles=["a.yaml"]) == [{"placed": 50000, "outside": 4000, **withheld}]


def test_counts_add_up_to_what_llvm_profdata_totals(counts_workspace):
    raw = counts_workspace / "build/counts.profraw"
    total = figure(
        run("llvm-profdata-22", "show", "--detailed-summary", raw).stdout, "Total count:"
    )
    (parts,) = accounts(counts_workspace)
    assert parts == {"placed": total}


def test_counts_outside_and_in_changed_text(tmp_path):
    root, source, include = two_functions(tmp_path)
    run_counted(compile_c(root, "app", include, source), root / "a.profraw")
    assert accounts(root) == [{"placed": 7, "outside": 5}]
    write(source, TWO_FUNCTIONS.replace("  work();\n", "  work();\n\n"))
    assert accounts(root) == [{"placed": 1, "outside": 5, "source-changed": 6}]
    (tmp_path / "include/outer.h").unlink()
    (root / "a.profraw").touch()  # Nothing watches a file outside the workspace.
    assert accounts(root) == [{"placed": 1, "source-not-found": 5, "source-changed": 6}]


def test_a_stale_program_is_withheld_from_a_file_that_it_shares(tmp_path):
    def build_and_run(name, calls):
        main = f"int one(void);\nint main(void) {{ for (int i = {calls}; i; i--) one(); }}\n"
        write(tmp_path / f"{name}.c", main)
        binary = compile_c(tmp_path, name, "-g", f"{name}.c", "lib.c")
        run_counted(binary, tmp_path / f"{name}.profraw")

    write(tmp_path / "lib.c", "int one(void) { return 2; }\n")
    build_and_run("stale", 90)
    write(tmp_path / "lib.c", "int one(void) { return 1; }\n")
    build_and_run("fresh", 10)
    expected = [{"placed": 21}, {"placed": 91, "source-changed": 90}]
    assert sorted(accounts(tmp_path), key=str) == expected


def test_status_prints_the_account_and_follows_an_edit(tmp_path):
    source = project(tmp_path)
    assert status(tmp_path)["sets"][0]["account"] == {
        "unit": "counts",
        "total": 5,
        "placed": 5,
        "placedShare": 1,
        "outside": 0,
        "outsideShare": 0,
        "withheld": [],
    }
    write(source, PROGRAM.replace("\n\nint main", "\n\n\nint main"))
    account = status(tmp_path)["sets"][0]["account"]
    assert account["withheld"] == [{"reason": "source-changed", "amount": 1, "share": 0.2}]
    shown = proflens("status", "--root", tmp_path).stdout
    assert "5 counts: 80% placed · 20% withheld (source-changed)" in shown
    assert "account" not in status(tmp_path, "--no-account")["sets"][0]
