"""Weak functions that several units define, and counters that no run could have reached."""

import pytest

import profcore
from profcore.instr.model import MAX_RUN_COUNT
from tests.support import workspaces
from tests.support.builds import COVERAGE, run_counted
from tests.support.counting import build, write
from tests.support.merging import call, counts_in
from tests.support.raw_profiles import raw_profile, record

PLAIN = "__attribute__((weak, noinline)) int scale(int n) {\n  return 2 * n;\n}\n"
BRANCHING = """__attribute__((weak, noinline)) int scale(int n) {
  for (int i = 0; i < n; ++i) n -= i > 3 && n > 9 ? 2 : n == 77 || i == 5;
  return n;
}
"""
WEAK = {
    "main.c": "int one(void), two(void), scale(int);\n"
    "int main(void) { for (int i = 0; i < 3; ++i) scale(i); return one() + two() < 0; }\n",
    "one.c": f"{PLAIN}int one(void) {{ return scale(1); }}\n",
    "same.c": PLAIN,
    "two.c": f"int scale(int);\nint two(void) {{ return scale(2); }}\n{BRANCHING}",
}


@pytest.mark.parametrize(
    ("clang", "flags"),
    [
        (14, COVERAGE),
        (22, COVERAGE),
        (22, (*COVERAGE, "-fcoverage-mcdc")),
        (22, (*COVERAGE, "-flto=thin", "-fuse-ld=lld-22")),
        (22, ("-O1", "-fprofile-generate", "-ftemporal-profile")),
    ],
    ids=["clang-14", "clang-22", "mcdc", "lto", "ir"],
)
def test_a_weak_function_counts_once(tmp_path, clang, flags):
    """The last definition has more counters than the one that is kept, and than follow it."""
    write(tmp_path, WEAK)
    app = build(tmp_path, "app", *WEAK, clang=clang, instrument=flags)
    runs = [run_counted(app, tmp_path / f"{n}.profraw") for n in range(3)]
    total = profcore.merge(runs)
    assert total.problems == ()
    assert [each.counts for each in total.instr if each.name == "scale"] == [(15,)]
    assert all(len(set(trace.functions)) == len(trace.functions) for trace in total.instr.traces)
    if "-fcoverage-mapping" in flags:
        report = profcore.Workspace([tmp_path]).snapshot.report(tmp_path / "one.c")
        assert (workspaces.counts(report)[2], report.problems) == (15, ())


def test_a_pool_that_the_runtime_miscounts_is_named(tmp_path):
    write(tmp_path, WEAK)
    app = build(tmp_path, "app", "main.c", "one.c", "same.c", "-Dtwo=one")
    run_counted(app, tmp_path / "%m.profraw")
    (pool,) = tmp_path.glob("*.profraw")
    assert (counts_in(pool)["scale"], profcore.merge(pool).problems) == ((5,), ())
    run_counted(app, tmp_path / "%m.profraw")
    assert counts_in(pool)["scale"] == (15,)  # The runtime's own sum of 5 and 5.
    (problem,) = profcore.merge(pool).problems
    assert (problem.code, problem.path) == ("pool-miscounts-weak-functions", pool)
    assert "define scale as weak" in problem.message


@pytest.mark.parametrize("threads", [1, 2])
def test_a_merge_names_the_function_and_the_run_of_an_impossible_count(tmp_path, threads):
    for number in range(200):
        count = {70: MAX_RUN_COUNT, 170: MAX_RUN_COUNT + 1}.get(number, 5)
        records = [record("calm", 1), record("wild", 1, count)]
        (tmp_path / f"{number}.profraw").write_bytes(raw_profile(records))
    output = tmp_path / "all.profdata"
    messages = call("merge", tmp_path, f"-j{threads}", "--for-llvm=22", "-o", output).stderr
    assert messages.count("warning") == 1
    assert f"{tmp_path / '170.profraw'}: a counter of wild holds" in messages
    assert counts_in(output)["calm"] == (200,)


def test_a_large_weight_makes_no_count_impossible(tmp_path):
    (tmp_path / "run").write_bytes(raw_profile([record("f", 1)]))
    assert profcore.merge([profcore.WeightedInput(tmp_path / "run", 2**60)]).problems == ()


def test_a_workspace_names_them_until_the_run_is_deleted(tmp_path):
    source = workspaces.project(tmp_path)
    bad = workspaces.loop(tmp_path / "build/app", tmp_path / "build/bad.profraw", 333)
    data, count = bad.read_bytes(), (333).to_bytes(8, "little")
    assert data.count(count) == 1
    bad.write_bytes(data.replace(count, b"overflow"))
    workspace = profcore.Workspace([tmp_path])
    for _ in range(2):  # The second time, the sum is that of the first, and one more run.
        report = workspace.snapshot.report(source).to_json()
        problem = workspaces.problem(report, "impossible-count")
        assert problem["path"] == str(bad)
        assert "work" in problem["message"]
        workspaces.loop(tmp_path / "build/app", tmp_path / "build/more.profraw", 1)
        workspace.refresh()
    bad.unlink()
    workspace.refresh()
    report = workspace.snapshot.report(source)
    assert (workspaces.counts(report)[workspaces.LOOP_BODY], report.problems) == (4, ())
