"""What `diff` and the `baseline` setting say of real programs that were changed."""

import random
import shutil

import pytest

import profcore
from profcore.compare.figures import is_noise
from tests.support.builds import run_counted
from tests.support.comparing import (
    FAST,
    SLOW,
    allocate,
    build_sampled,
    copy_example,
    count,
    diff,
    figures,
    sample,
    save,
)
from tests.support.perf import timed_workspace
from tests.support.workspaces import PROGRAM, codes, compile_c, loop, write


@pytest.fixture
def slow(tmp_path):
    count(tmp_path, SLOW)
    save(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    root = tmp_path_factory.mktemp("sampled")
    build_sampled(root)
    sample(root / "old.afdo", hot=4000, steady=400)
    return root


def compared(root, source, baseline="before"):
    report = profcore.Workspace([root], {"baseline": baseline}).snapshot.report(source)
    return {line["line"]: line for line in report.to_json()["lines"]}


def test_a_call_that_was_hoisted(slow):
    source = count(slow, FAST)
    found = diff(slow)
    assert (found["totals"]["before"]["calls"], found["totals"]["after"]["calls"]) == (1001, 2)
    assert figures(found["functions"], "calls") == [(1, 2, 1000, 1)]
    moved = [(1, 2, 1000, 1), (2, 3, 1000, 1), (3, 4, 1000, 1)]
    assert figures(found["lines"], "count") == [*moved, (None, 7, None, 1)]
    lines = compared(slow, source)
    assert lines[3]["changes"] == [{"figure": "count", "before": 1000, "after": 1}]
    assert lines[10] == {"line": 10, "count": 1000, "before": {"line": 8, "count": 1000}}
    assert "before" not in lines[7]


def test_reformatting_and_moving_change_nothing(slow):
    cost, main = SLOW.split("int main")
    text = f"int cost(int);\nint\nmain{main}{cost}".replace(" {\n", "\n{\n").replace("  ", "\t")
    source = count(slow, text.replace("(7);\n", "(\n7);").replace("\n", "\r\n"))
    found = diff(slow)
    assert (found["functions"], found["lines"], found["problems"]) == ([], [], [])
    assert not any("changes" in line for line in compared(slow, source).values())


def test_new_parameters_new_functions_and_removed_ones(tmp_path):
    count(tmp_path, "int old() { return 1; }\n" + SLOW.replace("= 0;", "= old();", 1), "a.cpp")
    save(tmp_path)
    text = FAST.replace("(int x)", "(long x, int = 0)") + "void unused() {\n}\n"
    count(tmp_path, text, "a.cpp")
    rows = diff(tmp_path)["functions"]
    assert [row["name"] for row in rows] == ["cost(long, int)", "old()", "unused()"]
    assert figures(rows, "calls") == [(2, 2, 1000, 1), (1, None, 1, None), (None, 14, None, 0)]


def test_a_file_that_was_renamed(slow):
    (slow / "a.c").unlink()
    source = count(slow, FAST, "src/tuned.c")
    (row,) = diff(slow)["functions"]
    assert (row["path"], row["before"]["calls"]) == (str(source), 1000)
    assert compared(slow, source)[3]["before"]["count"] == 1000


def test_an_edit_that_was_not_built_is_no_gain(slow):
    write(slow / "a.c", SLOW.replace("    sum += cost(7);\n", "").replace("int x", "int  y"))
    found = diff(slow)
    assert (found["functions"], found["lines"], codes(found)) == ([], [], ["source-changed"])


def test_allocation_sites(tmp_path):
    first = "for (int i = 0; i < 500; ++i) {\n  keep = new char[4096];\n  delete[] keep;\n}\n"
    allocate(tmp_path, first + "keep = new char[10]; keep = new char[20];")
    save(tmp_path)
    source = allocate(tmp_path, "\n" + first.replace("500", "2") + "keep = new char[20];")
    found = diff(tmp_path)
    assert found["totals"]["before"] == {"bytes": 2_048_030, "blocks": 502}
    assert found["totals"]["after"] == {"bytes": 8212, "blocks": 3}
    assert figures(found["allocations"], "bytes") == [(4, 5, 2_048_000, 8192), (7, None, 10, None)]
    assert compared(tmp_path, source)[5]["before"]["heap"]["blocks"] == 500
    allocate(tmp_path, first.replace("new char[4096]", "nullptr; // new char[4096]"))
    assert figures(diff(tmp_path)["allocations"], "bytes")[0] == (4, 4, 2_048_000, None)


def test_noise_is_marked_and_gives_way_to_real_changes(sampled):
    sample(sampled / "new.afdo", hot=3850, steady=300)
    rows = diff(sampled, "old.afdo", "new.afdo")["functions"]
    assert [(row["name"], row.get("noise")) for row in rows] == [("hot", True), ("steady", None)]
    limited = diff(sampled, "old.afdo", "new.afdo", limit=1)
    assert [row["name"] for row in limited["functions"]] == ["steady"]
    assert limited["truncated"] == ["functions", "lines"]


def test_a_longer_run_has_the_same_shares(sampled):
    sample(sampled / "long.afdo", hot=12_000, steady=1200)
    assert len(diff(sampled, "old.afdo", "long.afdo")["functions"]) == 2
    assert diff(sampled, "old.afdo", "long.afdo", shares=True)["functions"] == []
    sample(sampled / "long.afdo", hot=4400, steady=4400)
    (change,) = diff(sampled, "old.afdo", "long.afdo", shares=True)["functions"][0]["changes"]
    assert (change["beforeShare"], change["afterShare"]) == (4000 / 4400, 0.5)


def test_a_function_that_lost_its_samples_is_not_gone(sampled):
    sample(sampled / "quiet.afdo", steady=400)
    found = diff(sampled, "old.afdo", "quiet.afdo")
    assert figures(found["functions"], "samples") == [(2, 2, 4000, None)]
    assert found["lines"][0]["changes"] == [{"figure": "samples", "before": 4000, "after": 0}]


@pytest.mark.parametrize("share", [0.002, 0.3])
def test_chance_alone_is_nearly_always_noise(share):
    chance = random.Random(1).random
    draws = [sum(chance() < share for _ in range(2000)) for _ in range(400)]
    pairs = list(zip(draws[::2], draws[1::2], strict=True))
    assert sum(not is_noise(a, b) for a, b in pairs) <= 2
    assert sum(not is_noise(a, b, (2000, 2000)) for a, b in pairs) <= 2


def test_folders_of_runs_are_not_added_to_each_other(tmp_path):
    source = write(tmp_path / "app.c", PROGRAM)
    binary = compile_c(tmp_path, "app", "app.c")
    for name, times in (("old/1", 3), ("old/2", 4), ("new/1", 2)):
        loop(binary, tmp_path / f"{name}.profraw", times)
    assert (4, 4, 7, 2) in figures(diff(tmp_path, "old", "new")["lines"], "count")
    assert codes(diff(tmp_path, "old")) == ["shared-runs"]
    assert compared(tmp_path, source, "new")[4]["before"]["count"] == 2


def test_a_folder_may_hold_its_own_binary(tmp_path):
    root, old = tmp_path / "project", tmp_path / "old"
    write(root / "app.c", PROGRAM)
    loop(compile_c(root, old / "app", "-O1", "app.c"), old / "1.profraw", 5)
    run_counted(compile_c(root, "app", "app.c"), root / "1.profraw", "x")
    assert (4, 4, 5, 1) in figures(diff(root, old)["lines"], "count")


def test_only_kinds_in_common_are_compared(tmp_path):
    root = copy_example(tmp_path / "search")
    save(root)
    found = diff(root, "before", "profiled/search.memprofraw")
    assert set(found["totals"]["before"]) == {"bytes", "blocks"}
    assert (found["functions"], found["lines"], codes(found)) == ([], [], ["not-compared"])
    with pytest.raises(profcore.ProfileError, match="no kind of profile in common"):
        diff(root, "profiled/production.afdo", "profiled/long.profraw")


def test_a_saved_file_does_not_pass_for_a_new_run(slow):
    (slow / "a.profraw").unlink()
    shutil.copy(slow / "before.proflens", slow / "other.proflens")
    for job in (diff, save):
        with pytest.raises(profcore.ProfileError, match="no profile that can be shown"):
            job(slow)
    assert diff(slow, "before", "other")["lines"] == []


def test_the_setting_follows_its_file(slow):
    source = count(slow, FAST)
    write(slow / "proflens.toml", 'baseline = "later"\n')
    workspace = profcore.Workspace([slow])
    assert codes(workspace.snapshot.report(source)) == ["unreadable-file"]
    for name, expected in (("before", 1000), ("now", 1)):
        shutil.copy(
            save(slow, name) if name == "now" else slow / "before.proflens", slow / "later.proflens"
        )
        assert workspace.refresh()
        assert workspace.snapshot.report(source).functions[0].before.counts.calls == expected


def test_recordings_need_the_same_event_and_rate(tmp_path):
    root = timed_workspace(tmp_path, stacks="perf.data", plain="slow.data", events="events.data")
    workspace = profcore.Workspace([root], {"profiles": ["perf.data"]})
    (recorded,) = [each.event for each in workspace.snapshot.status.sets if each.active]
    saved = profcore.save(root / "before", workspace).path
    found = diff(root, saved, "perf.data")
    assert (found["totals"]["before"], found["lines"]) == ({"samples": recorded.samples}, [])

    with pytest.raises(profcore.ProfileError, match=r"500,000 in the baseline, and 2,000,000"):
        diff(root, saved, "slow.data")
    assert all(row.get("noise") for row in diff(root, saved, "slow.data", shares=True)["functions"])

    faults = profcore.Workspace([root], {"event": "faults"})
    with pytest.raises(profcore.ProfileError, match=r"events: cpu-clock:u .* faults"):
        profcore.diff(saved, "events.data", faults)


@pytest.mark.parametrize("shares", [False, True])
def test_a_limit_keeps_the_largest_changes_of_all_files(tmp_path, shares):
    root = copy_example(tmp_path / "search")
    sides = "profiled/short.profraw", "profiled/long.profraw"
    every, few = (diff(root, *sides, limit=n, shares=shares) for n in (1000, 7))
    assert few["functions"] == every["functions"][:7]
    assert few["lines"] == [row for row in every["lines"] if row["text"] != "}"][:7]
