"""A saved file holds whole reports, opens anywhere, and is refused by name when damaged."""

import gzip
import json
import shutil
import zipfile

import pytest

import profcore
from profcore.compare.saved import VERSION, SavedFile
from profcore.compare.side import Roots
from tests.support.builds import COVERAGE, build_counts
from tests.support.comparing import FAST, SLOW, copy_example, count, diff, save
from tests.support.damage import damaged
from tests.support.tools import REPOSITORY
from tests.support.workspaces import codes, counts, write

FIXTURES = REPOSITORY / "tests/fixtures/saved"


def rewritten(path, member, change):
    """Change the JSON of one member, as a later release or a careless tool might."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    packed = member.endswith(".gz")
    value = json.loads(gzip.decompress(members[member]) if packed else members[member])
    change(value)
    members[member] = (gzip.compress if packed else bytes)(json.dumps(value).encode())
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)


@pytest.fixture
def checkout(tmp_path):
    """The example's sources, and the first fixture in place of its binaries and runs."""
    root = copy_example(tmp_path / "checkout", with_profiles=False)
    shutil.copy(FIXTURES / "v1.proflens", root)
    return root


def test_another_checkout_shows_all_that_was_saved(tmp_path):
    original = copy_example(tmp_path / "ci")
    other = copy_example(tmp_path / "laptop", with_profiles=False)
    shutil.move(save(original), other)
    measured, shown = (profcore.Workspace([r], {}).snapshot for r in (original, other))
    assert [path.name for path in shown.files()] == [path.name for path in measured.files()]
    for path, copy in zip(measured.files(), shown.files(), strict=True):
        expected = json.dumps(measured.report(path).to_json()).replace(str(original), str(other))
        assert shown.report(copy).to_json() == json.loads(expected)
    for kind in ("heap", "sample"):
        stacks = repr(list(measured.stacks(kind))).replace(str(original), str(other))
        assert repr(list(shown.stacks(kind))) == stacks != "[]"


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_every_version_keeps_opening(tmp_path, version):
    saved = SavedFile(FIXTURES / f"v{version}.proflens", Roots([tmp_path]))
    assert (saved.totals.bytes, saved.totals.blocks, saved.totals.samples) == (
        10_493_952,
        3,
        271_862,
    )
    file = saved.file(tmp_path / "src/search.cpp")
    lines = {line.line: line for line in map(file.line, range(len(file.lines["line"])))}
    assert (lines[38].counts.count, lines[38].samples.samples) == (2_096_000, 24_000)
    assert lines[17].counts.conditions[0].text == "entry.hits == 0"
    assert lines[13].heap.sites[0].callers[0].path == tmp_path / "src/search.cpp"
    assert file.function(2).name == "build(Index&, unsigned int)"
    assert "undo_log.reserve" in file.text_at(13)
    assert sum(stack.weight for stack in saved.stacks("heap") if stack.cold) == 10 << 20


def test_a_checkout_that_is_opened_at_another_level_with_other_line_ends(checkout):
    source = checkout / "src/search.cpp"
    source.write_bytes(b"// Mine.\r\n" + source.read_bytes().replace(b"\n", b"\r\n"))
    snapshot = profcore.Workspace([checkout.parent]).snapshot
    assert source in snapshot.files()
    assert counts(snapshot.report(source))[39] == 2_096_000


def test_the_workspaces_own_profile_wins_unless_the_saved_file_is_chosen(tmp_path):
    count(tmp_path, SLOW)
    save(tmp_path)
    source = count(tmp_path, FAST)
    workspace = profcore.Workspace([tmp_path])
    assert counts(workspace.snapshot.report(source))[3] == 1
    workspace.choose(["instr:before.proflens"])
    workspace.refresh()
    assert counts(workspace.snapshot.report(source))[3] == 1000


def test_saving_after_an_edit_keeps_the_text_that_was_compiled(tmp_path):
    source = count(tmp_path, SLOW)
    profcore.Workspace([tmp_path]).snapshot.report(source)
    write(source, FAST)
    assert SavedFile(save(tmp_path), Roots([tmp_path])).file(source).text == SLOW


def test_unknown_keys_and_columns_pass(checkout):
    def add_column(file):
        file["lines"]["energy"] = [{"joules": 1}] * len(file["lines"]["line"])
        file["more"] = 1

    rewritten(checkout / "v1.proflens", "index.json", lambda index: index["summary"].update(x=[]))
    rewritten(checkout / "v1.proflens", "figures/1.json.gz", add_column)
    report = profcore.Workspace([checkout]).snapshot.report(checkout / "src/search.cpp")
    assert (counts(report)[38], codes(report)) == (2_096_000, [])


@pytest.mark.parametrize(
    ("member", "change", "words"),
    [
        ("index.json", lambda index: index.update(version=99), "version 99"),
        ("index.json", lambda index: index.update(format="other"), "not a file that"),
        ("index.json", lambda index: index["files"].append("../up.c"), "out of the workspace"),
        ("index.json", lambda index: index["files"].append("absent.c"), "figures/3"),
        ("index.json", lambda index: index["totals"].update(bytes="many"), "'many'"),
        ("figures/1.json.gz", lambda file: file["lines"]["count"].pop(), "`count`"),
        ("figures/1.json.gz", lambda file: file["lines"]["count"].__setitem__(0, "7"), "`count`"),
        ("figures/1.json.gz", lambda file: file.pop("lines"), "damaged"),
    ],
)
def test_wrong_contents_are_refused(checkout, member, change, words):
    rewritten(checkout / "v1.proflens", member, change)
    with pytest.raises(profcore.ProfileError, match=rf"v1\.proflens: .*{words}"):
        diff(checkout, "v1", "v1")


def test_damage_is_refused_by_name_or_changes_nothing(checkout):
    expected, refused = diff(checkout, "v1", "v1"), []
    for data in damaged((checkout / "v1.proflens").read_bytes(), count=120):
        path = write(checkout.parent / "bad.proflens", data)
        try:
            assert diff(checkout, path, "v1") == expected
        except profcore.ProfileError as error:
            refused.append(error.path)
    assert len(refused) > 90
    assert set(refused) == {path}


def test_a_report_reads_only_its_own_file_from_the_baseline(tmp_path):
    root = copy_example(tmp_path / "search")
    rewritten(save(root), "figures/2.json.gz", dict.clear)
    snapshot = profcore.Workspace([root], {"baseline": "before"}).snapshot
    report = snapshot.report(root / "src/search.cpp")
    assert (report.lines[0].before.line, codes(report)) == (report.lines[0].line, [])
    assert codes(snapshot.report(root / "src/table.h")) == ["malformed-file"]


def test_a_damaged_file_in_the_workspace_is_a_problem(checkout):
    write(checkout / "cut.proflens", (checkout / "v1.proflens").read_bytes()[:100])
    status = profcore.Workspace([checkout]).snapshot.status
    assert [(p.path.name, p.code) for p in status.problems] == [("cut.proflens", "truncated-file")]
    assert [each.kind for each in status.sets if each.active] == ["instr", "heap", "sample"]


@pytest.mark.parametrize(
    "flags", [(), ("-mllvm", "-enable-single-byte-coverage")], ids=["counts", "ran"]
)
def test_a_large_program_keeps_its_figures_without_their_details(tmp_path, flags):
    root = build_counts(tmp_path / "built", "-O2", *COVERAGE, *flags)
    with (root / "counts.h").open("a") as header:
        header.write("/*" + " " * (4 << 20) + "*/\n")
    workspace = profcore.Workspace([root])
    assert profcore.save(root / "brief", workspace).brief
    assert not profcore.save(root / "whole", workspace, details=True).brief
    brief, whole = (
        SavedFile(root / f"{name}.proflens", Roots([root])).file(root / "counts.cpp")
        for name in ("brief", "whole")
    )
    assert whole.details.lines.keys() - brief.details.lines.keys()
    branches = [
        [file.line(row).counts.branches for row in range(len(file.lines["line"]))]
        for file in (brief, whole)
    ]
    assert branches[0] == branches[1]
    assert brief.lines == whole.lines
    assert {
        key: values for key, values in brief.functions.items() if any(values)
    } == whole.functions
    assert diff(root, "brief", "whole")["lines"] == []

    workspace.choose(["instr:brief.proflens"])
    workspace.refresh()
    lines = workspace.snapshot.report(root / "counts.cpp").lines
    assert any(line.counts.conditions for line in lines) == ("conditions" in whole.details.lines)
