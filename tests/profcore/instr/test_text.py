"""The text format, and other projects' files of every format."""

import pytest

import profcore
from profcore.instr import text
from profcore.instr.model import Flags
from profcore.instr.profile import RecordList
from tests.support.damage import damaged
from tests.support.merging import call, profdata
from tests.support.raw_profiles import record
from tests.support.tools import llvm_inputs

EVERYTHING = """\
# A comment.
:CSIR
:entry_first
:instrument_loop_entries
:temporal_prof_traces
1
4
2
main, $s4swift,

main
0x10
2
7
0
$2
0x81
3
3
0
1
3
a.c:g:5
$s4swift:3
** External Symbol **:1
1
2
0
1
8:2
2
1
1
_ZTV1A:4

$s4swift
1
1
3
a.c:g
1152921504606846977
1
5
"""


@pytest.mark.parametrize(("path", "reader"), llvm_inputs("instr"))
def test_llvms_own_inputs_give_llvms_records(path, reader):
    stored = path.parents[1] / "expected" / path.parent.name / f"{path.name}.txt"
    expected = stored.read_text() if stored.exists() else profdata("merge", "--text", path)
    assert call("merge", "--text", path).stdout == expected


def test_everything_that_text_can_hold(tmp_path):
    (path := tmp_path / "in").write_text(EVERYTHING)
    arguments = ("merge", "--text", "--keep-vtable-symbols", path)
    assert call(*arguments).stdout == profdata(*arguments)


@pytest.mark.parametrize(
    "data",
    [
        EVERYTHING.rstrip().encode("utf-8-sig"),
        EVERYTHING.replace("\n", "\r\n").encode("utf-16"),
        EVERYTHING.replace("\n", "\r").encode(),
        EVERYTHING.replace("\n", " \t\r\n").encode(),
    ],
    ids=["bom", "utf-16", "cr", "blanks"],
)
def test_text_as_people_save_it(tmp_path, data):
    (tmp_path / "plain").write_text(EVERYTHING)
    (tmp_path / "saved").write_bytes(data)
    assert call("merge", tmp_path / "saved").data == call("merge", tmp_path / "plain").data


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (":ir\n:bogus\n", "in:2: unknown directive :bogus"),
        ("f\n1\n0\n", "in:3: f has no counters"),
        ("f\n1\n2\n5\n", "in:4: truncated"),
        ("f\n1\n1\n-5\n", "in:4: expected a count, found '-5'"),
        ("f\n1\n1\n18446744073709551616\n", "in:4: expected a count"),
        ("f\n1\n1\n5\n$1\n256\n", "in:6: expected a bitmap byte"),
        ("f\n1\n1\n5\n1\n3\n", "in:6: expected a value kind"),
        ("f\n1\n1\n5\n1\n0\n1\n1\ng\n", "in:9: expected a value and its count"),
    ],
)
def test_a_bad_line_is_named(tmp_path, content, message):
    (tmp_path / "in").write_text(content)
    assert message in call("merge", tmp_path / "in", status=1).stderr


@pytest.mark.parametrize("name", ["", "#f", ":f", "$1", "12", "a\nb", " f", "f\t"])
def test_a_name_that_would_not_read_back_is_refused(name):
    with pytest.raises(profcore.CannotWrite, match="cannot hold the name"):
        text.write(RecordList([record(name, 1)]))


def test_a_swift_name_is_not_taken_for_a_bitmap(tmp_path):
    (tmp_path / "in").write_text("f\n1\n1\n3\n\n$s4main\n1\n1\n5\n")
    assert list(profcore.read(tmp_path / "in").instr) == [record("f", 3), record("$s4main", 5)]


def test_what_text_loses_is_said():
    profile = RecordList([record("f", 1, uniformity=b"\x01")], Flags.IR | Flags.ENTRY_ONLY)
    assert [problem.code for problem in text.write(profile)[1]] == ["counts-data-lost"] * 2


def test_damage_gives_a_result_or_our_error(tmp_path):
    refused = 0
    for data in damaged(EVERYTHING.encode()):
        (tmp_path / "in").write_bytes(data)
        try:
            profcore.write(profcore.merge(tmp_path / "in"), tmp_path / "out", format="text")
        except profcore.ProfileError:
            refused += 1
    assert refused > 10
