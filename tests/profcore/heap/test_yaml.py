from contextlib import suppress

import pytest

from profcore.errors import ProfileError
from profcore.heap import yaml
from profcore.heap.merge import merged
from profcore.heap.model import CallSite, Frame, function_guid
from profcore.heap.sniff import sniff
from profcore.wire.files import InputFile
from tests.support.damage import damaged
from tests.support.heap import (
    EVERYTHING,
    example,
    llvm_merge,
    llvm_show,
    our_merge,
    read_heap,
    unordered,
)


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (path := tmp_path / "heap.yaml").write_bytes(
            text.encode() if isinstance(text, str) else text
        )
        return yaml.read(InputFile.at(path))

    return read_text


def test_names_are_hashed_and_endings_dropped(read):
    profile = read(EVERYTHING)
    (stack,) = profile.contexts
    assert stack[0] == Frame(function_guid("grow"), 0xFFFF_FFFF, 10, True)
    assert list(profile.data_accesses.sampled) == ["table", 101010, "busiest.__uniq.12"]


def test_llvm_20_lists_a_call_sites_frames_directly(read):
    frame = "{Function: 0x5, LineOffset: 1, Column: 2, IsInlineFrame: false}"
    profile = read(f"---\nHeapProfileRecords:\n- GUID: 0x5\n  CallSites:\n  - - {frame}\n")
    assert profile.records[5].call_sites == [CallSite((Frame(5, 1, 2, False),))]


def test_what_llvm_prints_is_read_and_what_we_write_it_reads(tmp_path, heap_workspace, read):
    binary, raw = example(heap_workspace)
    flags = (f"--profiled-binary={binary}", "--memprof-full-schema")
    theirs = llvm_merge(tmp_path / "theirs", raw, *flags)
    shown = llvm_show(theirs)
    assert sniff(shown.encode()) == ("yaml", None)
    assert read(shown).records == read_heap(theirs).records
    ours = tmp_path / "ours.yaml"
    assert not our_merge(ours, [raw], binary, format="text")
    again = llvm_merge(tmp_path / "again", ours, "--memprof-full-schema")
    assert unordered(llvm_show(again)) == unordered(shown)


@pytest.mark.parametrize("name", ["null", "0x1f", "it's", "a #b", 'é"\\', "\t\x85", "- a", ""])
def test_any_file_name_survives_writing(read, name):
    profile = read(EVERYTHING)
    sampled = profile.data_accesses.sampled
    sampled["table"] = sampled["table"]._replace(locations=((name, 1),))
    again = read(b"".join(yaml.write(profile)[0]))
    assert merged(again).data_accesses == merged(profile).data_accesses


@pytest.mark.parametrize(
    "data",
    [
        EVERYTHING.replace("\n", "\r\n").encode("utf-8-sig"),
        EVERYTHING.encode("utf-16"),
        EVERYTHING.replace("\n", "  \n").rstrip().encode(),
        b"# A comment\n\n" + EVERYTHING.removeprefix("---\n").encode(),
    ],
    ids=["windows", "utf-16", "blanks", "no-dashes"],
)
def test_text_as_people_save_it(read, data):
    assert sniff(data) == ("yaml", None)
    saved, plain = read(data), read(EVERYTHING)
    assert (saved.records, saved.data_accesses) == (plain.records, plain.data_accesses)


@pytest.mark.parametrize("text", ["---\nname: CI\n", "---\nMemprofProfile:\n", "#" * 60_000, ""])
def test_other_yaml_is_not_ours(text):
    assert sniff(text.encode()) is None


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("0xdeadbeef12345678", "1234", 3, "starts with 0x"),
        ("AllocCount: 3", "AllocCount: 4294967296", 9, "from 0 to 4294967295"),
        ("AllocCount: 3", "AllocCount: 010", 9, "leading 0"),
        ("AllocCount: 3", "AllocCont: 3", 9, "unknown key"),
        ("TotalSize", "AllocCount", 10, "given twice"),
        ("Column: 20, ", "", 7, "Column is missing"),
        ("[ unused, a$b ]", "[ &a unused, *a ]", 27, "aliases"),
        ("[ unused, a$b ]", "[" * 100_000, 27, "nest"),
        ("DataAccess", "  - GUID: 0xdeadbeef12345678\nDataAccess", 17, "two different records"),
        ("Hash: 101010", "Symbol: table", 25, "twice"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_is_named_with_its_line(read, old, new, line, cause):
    with pytest.raises(ProfileError, match=f"heap.yaml:{line}: .*{cause}"):
        read(EVERYTHING.replace(old, new, 1))


def test_damage_gives_a_result_or_our_error(read):
    for data in damaged(EVERYTHING.encode(), 500):
        with suppress(ProfileError):
            assert b"".join(yaml.write(read(data))[0])


def test_a_guid_after_a_no_break_space_is_not_taken_for_a_name(read):
    with pytest.raises(ProfileError, match="expected a number"):
        read("---\nHeapProfileRecords:\n- GUID: \xa00x5\n")
