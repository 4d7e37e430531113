"""Real profiles of one version of a program, on a build of the next."""

import os
import re
import shutil

import pytest

import profcore
from profcore import Workspace
from tests.support.builds import HEAP, run_counted, run_heap
from tests.support.editor import editing
from tests.support.git import commit, git
from tests.support.samples import CONTEXTS, LINES, PROBES, profile_of
from tests.support.stale import CALLEES, build, by_label, profile_old, version
from tests.support.tools import proflens, run
from tests.support.workspaces import COVERAGE, age, codes, problem, write

PROGRAM = (
    CALLEES
    + """\
static inline __attribute__((always_inline)) void finish(int i) {
+  if (i % 19 == 0)
+    audit(i); // new1
  if (i % 11 == 0)
    store(-i); // inlined
  other = 0;
}
__attribute__((noinline)) void step(int i) {
+  /* Every row is audited first. */
+  audit(i); // new2
  load(i); // load
  if (i % 2 == 0) {
    parse(i); // parse
    if (i % 4 == 0)
      other = i; // between
    check(i); // check
  }
-  if (i % 3 == 0)
-    legacy(i);
  if (i % 5 == 0)
    store(i); // store
  finish(i);
}
-__attribute__((noinline)) void handle(int i) {
+__attribute__((noinline)) void serve(int i) {
  legacy(i);
  if (i % 6 == 0)
    check(i); // renamed
  other = 1;
}
__attribute__((noinline)) void rewritten(int i) {
-  load(i);
-  if (i % 2 == 0)
-    parse(i);
-  other = 2;
+  audit(i); // rewritten1
+  if (i > 50)
+    store(i); // rewritten2
+  other = 3;
}
__attribute__((noinline)) void leaf(int i) {
+  sink = 4; // new3
  if (i % 10 == 0)
    sink = i; // leaf
  other = i;
}
__attribute__((noinline)) void untouched(int i) {
  if (i % 12 == 0)
    check(i); // untouched
  if (i < 0)
    sink = 5;
  other = i;
}
int main(int argc, char **argv) {
  for (int i = 1; i <= 59 + argc; i++) {
    step(i);
-    handle(i);
+    serve(i);
    rewritten(i);
    leaf(i);
    untouched(i);
  }
}
"""
)
BY_CALLS = {"inlined": 5, "load": 60, "parse": 30, "between": 15, "check": 30, "store": 12}
BY_CALLS |= {"renamed": 10, "untouched": 5}


def report_of(folder, source="a.c", **settings):
    settings = {key.replace("_", "-"): value for key, value in settings.items()}
    return Workspace([folder], settings).snapshot.report(folder / source).to_json()


def known(report, key="samples"):
    return {label: value for label, value in by_label(report, key).items() if value is not None}


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    """Do not change it. The old text is in git."""
    folder = tmp_path_factory.mktemp("edited")
    profile_old(folder, PROGRAM)
    commit(folder)
    build(folder, version(PROGRAM, "+"))
    return folder


def test_calls_carry_samples_to_their_lines_and_to_no_others(edited):
    report = report_of(edited)
    assert known(report) == BY_CALLS
    assert known(report, "samplesMatched").keys() == BY_CALLS.keys() - {"untouched"}
    matched = {each["name"] for each in report["functions"] if each.get("samplesMatched")}
    assert matched == {"finish", "step", "serve"}
    withheld = [p["message"] for p in report["problems"] if p["code"] == "function-out-of-date"]
    reasons = {message.split()[4]: message for message in withheld}
    assert reasons.keys() == {"rewritten", "leaf"}
    assert "does not call load" in reasons["rewritten"]


def test_the_old_source_also_helps_a_function_without_calls(edited):
    report = report_of(edited, profile_revision="main")
    assert known(report) == BY_CALLS | {"leaf": 6}
    assert known(report, "samplesMatched").keys() == known(report).keys() - {"untouched"}
    assert "older-build" not in codes(report)


def test_the_old_source_is_found_under_its_old_name(edited, tmp_path):
    folder = shutil.copytree(edited, tmp_path / "copy")
    (folder / "a.c").unlink()
    build(folder, version(PROGRAM, "+"), source="b.c")
    assert known(report_of(folder, "b.c", profile_revision="HEAD")) == BY_CALLS | {"leaf": 6}


def test_a_text_that_was_seen_before_the_edit_serves_as_the_old_source(tmp_path):
    profile_old(tmp_path, PROGRAM)
    age(tmp_path / "a.c", 120)
    age(tmp_path / "app", 90)
    assert not known(report_of(tmp_path), "samplesMatched")
    build(tmp_path, version(PROGRAM, "+"))
    assert known(report_of(tmp_path)) == BY_CALLS | {"leaf": 6}


def test_a_fresh_profile_is_exact_whatever_the_revision(edited, tmp_path):
    folder = shutil.copytree(edited, tmp_path / "copy")
    profile_old(folder, version(PROGRAM, "+"))
    os.utime(folder / "app.afdo")
    report = report_of(folder, profile_revision="HEAD")
    assert report == report_of(folder)
    assert known(report)["new3"] == 60
    assert not known(report, "samplesMatched")
    assert not Workspace([folder]).snapshot.status_with_accounts().sets[0].account.staleness


def test_a_wrong_revision_places_nothing_wrongly_and_a_moved_one_is_noticed(edited, tmp_path):
    folder = shutil.copytree(edited, tmp_path / "copy")
    workspace = Workspace([folder], {"profile-revision": "HEAD"})
    assert "leaf" in known(workspace.snapshot.report(folder / "a.c").to_json())
    git(folder, "commit", "-qam", "Now HEAD is not what was profiled")
    assert workspace.refresh()
    assert known(workspace.snapshot.report(folder / "a.c").to_json()) == BY_CALLS
    assert (
        "--help"
        in problem(report_of(folder, profile_revision="--help"), "unknown-revision")["message"]
    )


def test_the_status_says_how_stale_a_profile_is(edited):
    account = Workspace([edited]).snapshot.status_with_accounts().sets[0].account
    staleness, withheld = account.staleness, {w.reason: w.amount for w in account.withheld}
    assert account.placed + sum(withheld.values()) == account.total
    assert staleness.exact_share + staleness.matched_share == pytest.approx(account.placed_share)
    assert staleness.lost_share == withheld["function-out-of-date"] / account.total
    lost = {each.name: each.amount for each in staleness.hottest_lost}
    assert list(lost)[:2] == ["rewritten", "leaf"]
    assert lost["step"] == 60 + 20 + 60  # The two deleted lines, and the `if` that is like one.


def test_the_terminal_marks_what_was_matched(edited):
    listing = proflens("annotate", "--details", "a.c", cwd=edited).stdout
    assert re.search(r"≈30 .*// parse\n(.*│.*\n)*.*│ Matched", listing)
    assert re.search(r" 5 .*// untouched", listing)
    assert re.search(r"≈.*% of samples.* step", proflens("top", cwd=edited).stdout)
    status = proflens("status", cwd=edited).stdout
    assert re.search(r"% exact · .*% matched · .*% lost +hottest lost: rewritten", status)


async def test_the_profiles_view_says_it_too(edited):
    async with editing(edited) as editor:
        await editor.rows("profiles")
        await editor.request("proflens/summary", {})  # This waits for the accounts.
        row = (await editor.rows("profiles"))[0]["children"][0]
    assert re.fullmatch(r".*% exact · .*% matched · .*% lost", row["label"])
    assert row["children"][0]["label"] == "rewritten"


def applied(folder, profile, flags):
    """The samples that clang says it gives to each labelled line."""
    use = f"-fprofile-sample-use={profile}", "-mllvm", "-salvage-stale-profile=false"
    remarks = "-Rpass-analysis=sample-profile", "-fno-caret-diagnostics"
    said = run("clang-22", *flags, *use, *remarks, "-c", "a.c", "-o", os.devnull, cwd=folder).stderr
    found = re.findall(r"^a\.c:(\d+):.*Applied ([1-9]\d*) samples", said, re.MULTILINE)
    lines = [{"line": int(line), "samples": int(count)} for line, count in found]
    return known({"path": folder / "a.c", "lines": lines})


def test_clang_applies_a_rewritten_profile(edited, tmp_path):
    output, flags = tmp_path / "new.afdo", ("--match-to", "app", "--profile-revision", "HEAD")
    said = proflens("merge", "app.afdo", *flags, "-o", output, cwd=edited).stderr
    assert "those of rewritten" in said
    assert applied(edited, output, LINES) == BY_CALLS | {"leaf": 6}
    assert len(applied(edited, "app.afdo", LINES).items() & BY_CALLS.items()) < len(BY_CALLS) / 2


def test_rewriting_an_up_to_date_profile_changes_nothing(tmp_path):
    profile_old(tmp_path, PROGRAM)
    profile = profcore.read(tmp_path / "app.afdo")
    options = profcore.SampleOptions(match_to=[tmp_path / "app"])
    assert profcore.write(profile, tmp_path / "same.afdo", sample=options) == []
    assert profcore.read(tmp_path / "same.afdo").sample.functions == profile.sample.functions


def test_match_to_refuses_what_it_cannot_use(edited):
    merge = "merge", "app.afdo", "--text"
    assert "a.c: not a program" in proflens(*merge, "--match-to=a.c", cwd=edited, status=1).stderr
    assert "need --match-to" in proflens(*merge, "--remap=a.map", cwd=edited, status=2).stderr


def test_probes_are_matched_by_their_calls(tmp_path):
    profile_old(tmp_path, PROGRAM, PROBES)
    build(tmp_path, version(PROGRAM, "+"), PROBES)
    report, calls = report_of(tmp_path), {"load": 60, "parse": 30, "check": 30, "store": 12}
    assert known(report).items() >= calls.items()
    assert known(report, "samplesMatched").keys() >= calls.keys()
    assert not {"new1", "new2"} & known(report).keys()
    proflens("merge", "app.afdo", "--match-to=app", "-o", "new.afdo", cwd=tmp_path)
    assert not applied(tmp_path, "app.afdo", PROBES).keys() & calls.keys()
    assert {"parse", "store"} <= applied(tmp_path, "new.afdo", PROBES).keys()


COPIES = (
    CALLEES
    + """\
template <int N> [[gnu::always_inline]] inline void row(int i) {
+  /* A remark. */
  load(i); // load
  parse(i);
  if (N == 1)
    legacy(i);
  other = i; // last
-  if (N == 2)
-    audit(i);
}
[[gnu::always_inline]] inline void folded(bool is_rare) {
  other = 1; // folded
  if (is_rare)
    sink = 2;
}
void never_called() {
  folded(true);
}
int main(int argc, char **) {
  row<1>(argc);
  row<2>(argc);
  folded(false);
  if (argc > 9)
    check(argc);
}
"""
)


def test_copies_that_differ_are_no_sign_of_change_and_still_add_up(tmp_path):
    profile_old(tmp_path, COPIES, source="a.cpp")  # It is older than its own binary.
    assert not known(report_of(tmp_path, "a.cpp"), "samplesMatched")
    build(tmp_path, version(COPIES, "+"), source="a.cpp")
    report = report_of(tmp_path, "a.cpp")
    assert known(report) == {"load": 2, "last": 2, "folded": 1}
    assert known(report, "samplesMatched").keys() == {"load", "last"}


def test_contexts_are_matched_and_rewritten(tmp_path):
    old = build(tmp_path, version(PROGRAM, "-"), (*LINES, "-fno-optimize-sibling-calls"))
    age(profile_of(old, tmp_path / "app.afdo", "--format=text", *CONTEXTS, stacks=True), 60)
    build(tmp_path, version(PROGRAM, "+"), (*LINES, "-fno-optimize-sibling-calls"))
    report = report_of(tmp_path)
    assert known(report).items() >= BY_CALLS.items()
    assert "older-build" in codes(report)  # Contexts list no zeros, so `leaf` seems to fit.
    text = proflens("merge", "--text", "app.afdo", "--match-to=app", cwd=tmp_path).stdout
    assert "[main:2 @ step:5 @ parse]" in text  # It was step:3.
    assert "[main:3 @ serve:3 @ check]" in text


NAMES = (
    CALLEES
    + """\
-namespace geo {
+namespace shapes {
struct Point {
  [[gnu::noinline]] Point(int n) {
    sink = n; // constructor
  }
  void show() const {
    sink = 1; // inlined
  }
};
-[[gnu::noinline]] static void near(const Point &a, const Point &, long) {
+[[gnu::noinline]] static void near(const Point &a, const Point &, long long) {
  a.show();
}
}
int main(int argc, char **) {
-  geo::Point p(argc);
+  shapes::Point p(argc);
  for (int i = 0; i < 6 + argc; i++) near(p, p, i);
}
"""
)
RULES = "# Since the profile.\nname 3geo 6shapes\ntype l x\n"


def test_remapped_samples(tmp_path):
    profile_old(tmp_path, NAMES, source="a.cpp")
    build(tmp_path, version(NAMES, "+"), source="a.cpp")
    rules, workspace = (
        write(tmp_path / "rules", "\nname 3geo\n"),
        Workspace([tmp_path], {"remap": "rules"}),
    )
    bad = problem(workspace.snapshot.status.to_json(), "malformed-file")
    assert (bad["path"], bad["line"]) == (str(rules), 2)
    write(rules, RULES)
    assert workspace.refresh()
    report = workspace.snapshot.report(tmp_path / "a.cpp").to_json()
    assert known(report) == {"constructor": 1, "inlined": 7}
    flags = "--text", "--match-to=app", "--remap=rules"
    assert "_ZN6shapes5PointC2Ei:" in proflens("merge", "app.afdo", *flags, cwd=tmp_path).stdout


@pytest.mark.parametrize("is_merged", [False, True])
def test_remapped_counts(tmp_path, is_merged):
    flags = *COVERAGE, "-Wl,--build-id"
    raw = tmp_path / "a.profraw"
    run_counted(build(tmp_path, version(NAMES, "-"), flags, "a.cpp"), raw)
    if is_merged:
        run("llvm-profdata-22", "merge", raw, "-o", tmp_path / "a.profdata")
        raw.unlink()
    build(tmp_path, version(NAMES, "+"), flags, "a.cpp")
    write(tmp_path / "rules", RULES)
    assert known(report_of(tmp_path, "a.cpp"), "count") == {}
    report = report_of(tmp_path, "a.cpp", remap="rules")
    assert known(report, "count") == {"constructor": 1, "inlined": 7}


ALLOCATIONS = """\
char *volatile kept;
int main(int argc, char **) {
+  kept = new char[50]; // new
  kept = new char[100]; // first
-  kept = new char[200];
-  kept = new char[400]; // indented
+  if (argc)
+    kept = new char[400]; // indented
}
"""


def test_merged_heap_data_follows_the_old_source(tmp_path):
    flags = *HEAP, "-fmemory-profile", "-Wl,--build-id"
    binary = build(tmp_path, version(ALLOCATIONS, "-"), flags, "a.cpp")
    raw = run_heap(binary, tmp_path / "memprof.profraw")
    profcore.write(profcore.read(raw, [binary]), tmp_path / "app.memprofdata")
    raw.unlink()
    commit(tmp_path)
    build(tmp_path, version(ALLOCATIONS, "+"), flags, "a.cpp")
    heap = known(report_of(tmp_path, "a.cpp", profile_revision="HEAD"), "heap")
    assert {label: each["bytes"] for label, each in heap.items()} == {"first": 100, "indented": 400}
    assert all(each["matched"] for each in heap.values())
    snapshot = Workspace([tmp_path], {"profile-revision": "HEAD"}).snapshot
    top = proflens("top", "--profile-revision=HEAD", cwd=tmp_path).stdout
    assert "≈400 B" in top
    (lost,) = snapshot.status_with_accounts().sets[0].account.staleness.hottest_lost
    assert (lost.name, lost.amount) == ("main", 200)
