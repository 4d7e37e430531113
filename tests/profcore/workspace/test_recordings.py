"""perf recordings in a workspace: from discovery to figures, words and exports."""

import json
import os
import re
import shutil
from collections import Counter

import pytest

import profcore
from profcore.binary import open_binary
from profcore.perf import events
from profcore.perf.stacks import CONTEXT_USER
from profcore.wire.files import InputFile
from tests.support.builds import expectations
from tests.support.editor import editing, until
from tests.support.perf import (
    CLOCK,
    FIXTURES,
    Writer,
    build,
    perfs_stacks,
    perfs_totals,
    record,
    timed_workspace,
)
from tests.support.tools import proflens, run
from tests.support.workspaces import active, age, annotate, codes, problem, status, write

LINE_KEYS = {"self": "sampleShare", "inclusive": "inclusiveShare", "total": "totalShare"}
FUNCTION_KEYS = {"self": "ownShare", "inclusive": "sampleShare", "total": "totalShare"}
HEAVY, HEAVY_LOOP, PAGE_TOUCH, CALL_OF_SECOND = 19, 21, 73, 85


def by_line(entries):
    return {entry["line"]: entry for entry in entries}


def report_of(root, chosen=None, **settings):
    workspace = profcore.Workspace([root], settings)
    workspace.choose(chosen)
    return workspace.snapshot.report(root / "timed.cpp").to_json()


def samples_of(report, line=HEAVY_LOOP):
    return by_line(report["lines"]).get(line, {}).get("samples")


def assert_true_shares(root):
    report = report_of(root)
    lines, functions = by_line(report["lines"]), by_line(report["functions"])
    assert codes(report) == []
    for line, wanted in expectations(root / "timed.cpp").items():
        entry, keys = (functions, FUNCTION_KEYS) if line in functions else (lines, LINE_KEYS)
        for word in wanted.keys() & keys:
            share = entry.get(line, {}).get(keys[word], 0)
            assert 100 * share == pytest.approx(int(wanted[word]), abs=5), (line, word)


def starts_of(binary):
    opened = open_binary(InputFile.at(binary))
    return {symbol.name: symbol.address for symbol in opened.symbols}


@pytest.mark.parametrize("fixture", ["stacks", "dwarf"])
def test_shares_are_the_programs_true_ones(tmp_path, fixture):
    assert_true_shares(timed_workspace(tmp_path, **{fixture: "perf.data"}))


@pytest.mark.parametrize("compiler", ["g++", "clang++-22"])
def test_a_fresh_recording_without_frame_pointers(tmp_path, compiler):
    build(tmp_path, "timed.cpp", compiler=compiler)
    record(tmp_path, *CLOCK, "--call-graph", "dwarf,2048", "./app", "150")
    assert_true_shares(tmp_path)
    record(tmp_path, *CLOCK, "-g", "./app", "20")
    report = report_of(tmp_path)
    assert codes(report) == ["stacks-doubtful"]
    assert "-fno-omit-frame-pointer" in problem(report, "stacks-doubtful")["remedy"]
    assert by_line(report["lines"])[HEAVY_LOOP]["totalAtLeast"]


def test_stacks_that_are_cut_short_are_reported(tmp_path):
    build(tmp_path, "timed.cpp")
    record(tmp_path, *CLOCK, "--call-graph", "dwarf,64", "./app", "20")
    assert "dwarf,65528" in problem(report_of(tmp_path), "stacks-cut")["remedy"]


def test_lines_have_exactly_the_samples_that_perf_and_llvm_symbolizer_give(tmp_path):
    root = timed_workspace(tmp_path, stacks="perf.data")
    ((address, _, offset),) = open_binary(InputFile.at(root / "app")).code_segments
    stacks = perfs_stacks(root / "perf.data")

    def calls(stack):  # By depth. perf prints return addresses, as offsets in the file.
        in_app = ((n, at) for n, (module, at) in enumerate(stack) if module.endswith("/app"))
        return {n: hex(at - bool(n) - offset + address) for n, at in in_app}

    wanted = sorted({at for stack in stacks for at in calls(stack).values()})
    printed = run("llvm-symbolizer-22", "-e", root / "app", *wanted).stdout.strip().split("\n\n")
    found = ([*map(int, re.findall(r"timed.cpp:(\d+)", each))] for each in printed)
    lines_at, own, total = dict(zip(wanted, found, strict=True)), Counter(), Counter()
    for stack, samples in stacks.items():
        lines = {n: lines_at[at] for n, at in calls(stack).items()}
        own.update(dict.fromkeys({*lines.get(0, [])[:1]} - {0}, samples))
        total.update(dict.fromkeys(set().union(*lines.values()) - {0}, samples))
    ours = by_line(report_of(root)["lines"])
    assert {n: line["totalSamples"] for n, line in ours.items()} == total
    assert {n: line["samples"] for n, line in ours.items() if line["samples"]} == own


def test_shares_lists_and_stacks_follow_periods_and_not_counts(tmp_path):
    root, writer = timed_workspace(tmp_path), Writer(events.CALLCHAIN)
    writer.map_binary(root / "app")
    starts = starts_of(root / "app")
    for name, period, times in (("_Z5heavyy", 1, 10), ("_Z6bottomy", 70, 1)):
        for _ in range(times):
            writer.sample(starts[name], period=period, chain=(CONTEXT_USER, starts[name]))
    writer.sample(2**63, period=20, mode=1, chain=(CONTEXT_USER, starts["_Z5heavyy"]))
    writer.save(root / "perf.data")
    top = json.loads(proflens("top", "--json", "--root", root).stdout)["functions"]
    assert [(f["line"], f["samples"], f["sampleShare"], f["totalShare"]) for f in top] == [
        (35, 1, 0.7, 0.7),
        (HEAVY, 10, 0.1, 0.3),
    ]
    assert top[1]["sampleCallees"] == [{"name": "[kernel]", "samples": 1, "share": 0.2}]
    stacks = profcore.Workspace([root]).snapshot.stacks("sample")
    assert sorted((each.weight, each.samples) for each in stacks) == [(10, 10), (20, 1), (70, 1)]


def test_the_status_lists_events_and_a_setting_picks_one(tmp_path):
    root = timed_workspace(tmp_path, events="run.perf.data")
    answer = status(root)
    (profile,) = answer["profiles"]
    assert (profile["kinds"], profile["format"]) == (["sample"], "perf")
    listed = {event["name"]: (event["samples"], event["period"]) for event in profile["events"]}
    assert listed == perfs_totals(root / "run.perf.data")
    assert answer["sets"][0]["event"] == profile["events"][0]
    assert "totalSamples" not in by_line(report_of(root)["lines"])[HEAVY_LOOP]
    assert samples_of(annotate(root, root / "timed.cpp", "--event=faults"), PAGE_TOUCH) == 1000
    wrong = report_of(root, event="cycles")
    assert wrong["lines"] == []
    assert "only of clock, faults" in problem(wrong, "no-samples")["message"]


def test_recordings_add_up_only_when_chosen_together_and_of_one_event(tmp_path):
    names = {"stacks": "perf.data", "dwarf": "perf.data.1", "events": "perf.data.2"}
    root = timed_workspace(tmp_path, **names)
    shutil.copyfile(FIXTURES / "dwarf.perf", root / "perf.data.old")
    for seconds, name in enumerate(names.values(), 1):
        age(root / name, seconds)
    assert active(status(root)) == ["sample:perf.data"]
    ids = [f"sample:{name}" for name in names.values()]
    one, other = (samples_of(report_of(root, [each])) for each in ids[:2])
    assert samples_of(report_of(root, ["sample:perf.data.old"])) == other
    together = report_of(root, ids)
    assert samples_of(together) == one + other
    assert by_line(together["lines"])[HEAVY_LOOP]["sampleShare"] == pytest.approx(0.6, abs=0.05)
    assert "its event is clock" in problem(together, "set-not-used")["message"]


def test_a_profile_made_from_a_recording_is_not_counted_beside_it(tmp_path):
    root = timed_workspace(tmp_path, stacks="perf.data", events="two.perf.data")
    age(root / "two.perf.data", 5)
    assert "[profile-coarse]" in proflens("merge", "perf.data", "-o", "app.afdo", cwd=root).stderr
    assert active(status(root)) == ["sample:perf.data"]
    mixed = proflens("merge", "perf.data", "two.perf.data", "-o", "x", cwd=root, status=1)
    assert "counts cpu-clock:u" in mixed.stderr
    faults = proflens("merge", "two.perf.data", "--event=faults", "--text", cwd=root).stdout
    assert re.search(r"^ 5(\.\d+)?: 1000$", faults, re.MULTILINE)
    assert "left out recordings" in proflens("merge", ".", "-o", "x", cwd=root).stderr


def test_a_rebuilt_binary_withholds_and_nothing_advises_deleting(tmp_path):
    root = timed_workspace(tmp_path, stacks="perf.data", dwarf="perf.data.old")
    assert samples_of(annotate(root, root / "timed.cpp"))
    build(root, "timed.cpp", "-O1")
    write(root / "empty.perf.data", b"")
    write(root / "text.perf.data", "perf: no permission")
    write(root / "perf.data.txt", "notes")
    report = annotate(root, root / "timed.cpp")
    assert report["lines"] == []
    assert codes(report) == ["binary-rebuilt", "empty-profile", "no-profile", "unknown-format"]
    assert len(report["problems"]) == 4
    assert not re.search("delet", json.dumps(report["problems"]).replace(str(root), ""), re.I)


def test_a_binary_outside_the_workspace_is_watched(tmp_path):
    app, root = build(tmp_path / "elsewhere", "timed.cpp"), tmp_path / "workspace"
    root.mkdir()
    shutil.copy(app.with_name("timed.cpp"), root)
    record(root, *CLOCK, app, "10")
    workspace = profcore.Workspace([root])
    assert active(workspace.snapshot.status.to_json()) == ["sample:perf.data"]
    assert not workspace.refresh()
    build(app.parent, "timed.cpp", "-O1")
    assert workspace.refresh()
    assert "binary-rebuilt" in codes(status(root))


def test_figures_follow_an_edit(tmp_path):
    root = timed_workspace(tmp_path, stacks="perf.data")
    before = by_line(report_of(root)["lines"])[CALL_OF_SECOND]
    write(root / "timed.cpp", "// A new line.\n" + (root / "timed.cpp").read_text())
    after = by_line(report_of(root)["lines"])[CALL_OF_SECOND + 1]
    assert after == {**before, "line": CALL_OF_SECOND + 1}


def test_a_folder_from_threads_is_one_recording(tmp_path):
    build(tmp_path, "timed.cpp")
    folder = record(tmp_path, *CLOCK, "--threads", "./app", "20")
    answer = status(tmp_path)
    assert (active(answer), codes(answer)) == (["sample:perf.data"], [])
    assert answer["sets"][0]["event"]["samples"] == perfs_totals(folder)["cpu-clock:u"][0]
    merged = proflens("merge", "perf.data", "--text", cwd=tmp_path)
    assert "_Z5heavyy:" in merged.stdout
    assert "left out" not in merged.stderr


def test_a_rust_program(tmp_path):
    source = write(
        tmp_path / "main.rs",
        "#[inline(never)]\nfn work(n: u64) -> u64 {\n"
        "    (0..n).map(std::hint::black_box).fold(1, |x, y| x.wrapping_mul(y | 1))\n}\n"
        "fn main() {\n    std::hint::black_box(work(100_000_000));\n}\n",
    )
    run("rustc", "-O", "-g", source, "-o", "app", cwd=tmp_path)
    record(tmp_path, *CLOCK, "--call-graph", "dwarf", "./app")
    report = annotate(tmp_path, source)
    call = by_line(report["lines"])[6]
    assert (codes(report), call["sampleCallees"][0]["name"]) == ([], "main::work")
    assert call["totalShare"] > 0.9


def test_the_account_adds_up_with_a_library_that_was_rebuilt(tmp_path):
    root, writer = timed_workspace(tmp_path), Writer()
    writer.map_binary(root / "app")
    writer.map(root / "app", 0x10_0000, 0x1000, build_id=b"another build")
    for address, mode in ((starts_of(root / "app")["_Z5heavyy"], 2), (0x10_0800, 2), (2**63, 1)):
        writer.sample(address, mode=mode)
    writer.save(root / "perf.data")
    answer = status(root)
    account = answer["sets"][0]["account"]
    assert (account["total"], account["placed"], account["outside"]) == (3, 1, 1)
    assert "binary-rebuilt" in json.dumps(account["withheld"])
    assert codes(answer) == ["binary-rebuilt"]


def test_top_and_folded_stacks(tmp_path):
    root = timed_workspace(tmp_path, stacks="perf.data")
    text = proflens("top", "--root", root, cwd=root).stdout
    assert re.search(r"Hottest lines\n +[56]\d% of samples +timed.cpp:21 ", text)
    assert re.search(r"Costliest calls\n +[45]\d% with callees +timed.cpp:85 +second", text)
    folded = proflens("export", "--format=folded", "--root", root).stdout
    rows = [row.rsplit(" ", 1) for row in re.sub(r"\(.*?\)", "", folded).splitlines()]
    assert sum(int(n) for _, n in rows) == perfs_totals(root / "perf.data")["cpu-clock:u"][0]
    assert any(stack.endswith("main;third;" + "descend;" * 6 + "bottom") for stack, _ in rows)


async def test_the_editor_shows_calls_and_offers_events(tmp_path):
    root = timed_workspace(tmp_path, stacks="perf.data")
    source = root / "timed.cpp"
    async with editing(root) as editor:
        editor.open(source)
        assert re.search(r"with callees.*\n.*Calls `second", await editor.hover(source, 85))
        assert re.search(r"Called from `second.*`third.*`first", await editor.hover(source, 21))
        assert re.fullmatch(r"[45]\d% of samples with callees", (await editor.lenses(source))[56])
        assert (await editor.rows("hotCalls"))[0]["line"] == CALL_OF_SECOND
        flame = await editor.request("proflens/flameGraph", {})
        assert flame["title"] == "Samples of cpu-clock:u"
        assert flame["root"]["children"][0]["name"] == "main"
        assert (await editor.request("proflens/mergePlan", {}))["allRuns"] == []

        shutil.copyfile(FIXTURES / "events.perf", root / "new")
        os.replace(root / "new", root / "perf.data")
        offered = await until(
            lambda: editor.request("proflens/choices", {}), lambda c: len(c["events"]) == 2
        )
        assert [(e["name"], e["active"]) for e in offered["events"]] == [
            ("clock", True),
            ("faults", False),
        ]
        await editor.command("chooseEvent", {"name": "faults"})
        await until(lambda: editor.hover(source, PAGE_TOUCH), lambda t: t and "1,000 samples" in t)
