"""The whole program's index gives what each file's own report does, whatever has happened since."""

import os
import shutil
from pathlib import Path

import pytest

from profcore import Workspace
from profcore.place.counts import catalog, index
from profcore.report.columns import FileCounts
from profcore.source.syntax import Source
from profcore.wire.steps import finish
from profcore.wire.text import read_source
from profcore.workspace.overview import Overview
from proflens.present import candidates
from proflens.ranking import rank
from tests.support.counting import build_and_run, merged
from tests.support.tools import proflens
from tests.support.workspaces import PROGRAM, compile_c, loop, write

HEADER = """#define CLAMP(x) ((x) > 4 ? 4 : (x))
static inline int shared(int n) {
#ifdef SECOND
  if (n > 1)
    return 1;
#endif
  return CLAMP(n);
}
"""
LIBRARY = '#include "shared.h"\n' + "".join(
    f"int part{n}(int x) {{\n  while (x > {n % 3})\n    x--;\n  return shared(x + {n});\n}}\n"
    for n in range(12)
)


def main_calling(*numbers):
    declared = "".join(f"int part{n}(int);\n" for n in numbers)
    calls = "".join(f"  part{n}(CLAMP(argc) + shared({n}));\n" for n in numbers)
    return f'#include "shared.h"\n{declared}int main(int argc, char **argv) {{\n{calls}}}\n'


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Two programs that share a library and a header."""
    root = tmp_path_factory.mktemp("two")
    write(root / "shared.h", HEADER)
    write(root / "lib.c", LIBRARY)
    write(root / "one.c", main_calling(1, 2, 3))
    write(root / "two.c", "#define SECOND\n" + main_calling(3, 7, 11))
    for name in ("one", "two"):
        binary = compile_c(root, name, f"-fcoverage-prefix-map={root}=/built", "lib.c", f"{name}.c")
        loop(binary, root / f"{name}.profraw", len(name) + (name == "two"))
    return root


@pytest.fixture
def root(built, tmp_path, monkeypatch):
    monkeypatch.setenv("PROFLENS_CACHE_DIR", str(tmp_path / "cache"))
    return Path(shutil.copytree(built, tmp_path / "ws"))


def agreed_counts(root):
    """By file name and line, from a new workspace."""
    snapshot = Workspace([root]).snapshot
    found = {}
    for counts in filter(None, snapshot.counts()):
        report = snapshot.report(counts.path, brief=True)
        ours, theirs = counts.report(), FileCounts.of(report).report()
        assert (ours.source, ours.lines, ours.functions) == (
            theirs.source,
            theirs.lines,
            theirs.functions,
        )
        assert {*ours.problems, *snapshot.status.problems} == set(report.problems)
        found[counts.path.name] = {line.line: line.counts.count for line in ours.lines}
    return found


def forbid_decoding(patched):
    patched.setattr(catalog, "decode", lambda *_: pytest.fail("a mapping was decoded again"))


def test_batches_of_any_size_give_the_same(root, monkeypatch):
    whole = agreed_counts(root)
    assert (whole["shared.h"][5], whole["lib.c"][17]) == (3, 2)
    shutil.rmtree(os.environ["PROFLENS_CACHE_DIR"])
    monkeypatch.setattr(catalog, "BYTES_PER_STEP", 1)
    monkeypatch.setattr(index, "REGIONS_PER_STEP", 1)
    assert agreed_counts(root) == whole


def test_a_new_run_and_a_touched_source_decode_nothing(root, monkeypatch):
    agreed_counts(root)
    loop(root / "one", root / "again.profraw", 1)
    os.utime(root / "lib.c")
    with monkeypatch.context() as patched:
        forbid_decoding(patched)
        files = {c.path.name: c for c in Workspace([root]).snapshot.counts() if c}
    assert files["one.c"].calls.tolist() == [2]
    assert agreed_counts(root)["lib.c"][17] == 3


def test_an_edit_moves_counts_with_their_lines(root):
    before = agreed_counts(root)
    write(root / "lib.c", "\n\n" + LIBRARY)
    moved = {line + 2: count for line, count in before["lib.c"].items()}
    assert agreed_counts(root) == {**before, "lib.c": moved}


def test_an_edit_that_we_never_saw_is_withheld(root):
    write(root / "lib.c", "// One.\n// Two.\n" + LIBRARY)
    counts = agreed_counts(root)
    assert (counts["lib.c"], counts["one.c"][5]) == ({}, 1)


def test_a_rebuild_replaces_the_stored_index(root):
    agreed_counts(root)
    write(root / "one.c", main_calling(1, 2))
    binary = compile_c(root, "one", f"-fcoverage-prefix-map={root}=/built", "lib.c", "one.c")
    assert agreed_counts(root)["one.c"] == {}  # Its `main` has changed since the run.
    loop(binary, root / "one.profraw", 1)
    assert agreed_counts(root)["lib.c"][17] == 1


def test_two_mains_in_one_merged_file(root):
    runs = sorted(root.glob("*.profraw"))
    apart = agreed_counts(root)
    merged(root / "all.profdata", *runs)
    for run in runs:
        run.unlink()
    together = agreed_counts(root)
    assert (together["lib.c"], together["one.c"]) == (apart["lib.c"], {})


def test_a_damaged_cache_is_a_miss(root):
    before = agreed_counts(root)
    for entry in Path(os.environ["PROFLENS_CACHE_DIR"]).iterdir():
        data = bytearray(entry.read_bytes())
        data[len(data) * 3 // 4] ^= 1
        entry.write_bytes(data)
    assert agreed_counts(root) == before


def test_indexing_gives_way_and_one_file_does_not_need_it(root):
    snapshot = Workspace([root]).snapshot
    steps = snapshot.counts()
    assert next(steps) is None
    assert snapshot.report(root / "one.c").lines
    assert len(list(filter(None, steps))) == 4


@pytest.mark.parametrize("limit", [1, 3, 10, 100])
def test_the_shortlist_ranks_as_whole_reports_do(root, limit):
    snapshot = Workspace([root]).snapshot
    overview = Overview(limit)
    for path in snapshot.files():
        overview.add(
            path, candidates.of_report(snapshot.report(path), Source(path, read_source(path)))
        )
    top = finish(rank(snapshot, limit, detailed=True)).top
    assert top == overview.result()
    assert top.loops
    assert top.branches


def test_a_pgo_build_is_no_problem_until_line_counts_are_asked_for(tmp_path):
    write(tmp_path / "a.c", PROGRAM)
    build_and_run(tmp_path, "app", "a.c", instrument=("-fprofile-generate", "-g"))
    snapshot = Workspace([tmp_path]).snapshot
    assert snapshot.status.problems == snapshot.report(tmp_path / "a.c").problems == ()
    assert finish(rank(snapshot, 5)).problems == ()
    assert [p.code for c in snapshot.counts() if c for p in c.problems] == ["no-line-counts"]
    refusal = proflens("export", "--format", "lcov", cwd=tmp_path, status=1).stderr
    assert "-fcoverage-mapping" in refusal


def test_many_files_that_were_never_checked_are_checked_together(root, monkeypatch):
    monkeypatch.setattr("profcore.workspace.counts._MOST_FILES_APART", 1)
    assert len([*filter(None, Workspace([root]).snapshot.counts([root / "one.c"]))]) == 1
    expected = agreed_counts(root)
    with monkeypatch.context() as patched:
        forbid_decoding(patched)
        assert len([*filter(None, Workspace([root]).snapshot.counts())]) == len(expected)
