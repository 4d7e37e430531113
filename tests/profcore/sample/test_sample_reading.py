import struct
import zlib

import pytest

from profcore.errors import (
    FileChanged,
    LimitExceeded,
    MalformedFile,
    ProfileError,
    TruncatedFile,
    UnsupportedVersion,
)
from profcore.sample import text
from profcore.sample.encoding import encode_numbers
from profcore.sample.extbinary import search
from profcore.sample.extbinary.sections import ENTRY, FUNCTIONS, NAMES, SUMMARY
from profcore.sample.model import base_context
from profcore.sample.options import SampleOptions
from profcore.sample.sniff import MAGICS, sniff
from tests.support.damage import damaged
from tests.support.samples import encoded, load, profdata

NESTED = """\
main:30:1
 1: 4
 2.1: 9 ns::g(int, char):5 h:4
 3: f:17
  1: 7
  2: h:10
   1: 10
h:5:4
 1: 5
other:2:1
 1: 2
"""
CONTEXTS = (
    "[main:3.1 @ f]:7:1\n 1: 7\n !CFGChecksum: 5\n !Attributes: 1\n[h]:4:1\n !CFGChecksum: 6\n"
)
TABLE = len(MAGICS["extbinary"]) + 1 + 8


def gcc_profile():
    def words(*values):
        return struct.pack(f"<{len(values)}I", *values)

    names = words(0xAA000000, 0, 2, 2) + b"main\0\0\0\0" + words(1) + b"f\0\0\0"
    inlinee = words(3 << 16, 1, 1, 0, 1 << 16, 0, 6, 0)
    main = words(2, 0, 0, 1, 1, 2 << 16 | 1, 1, 9, 0, 7, 1, 0, 5, 0) + inlinee
    return b"adcg*704" + words(0) + names + words(0xAC000000, 0, 2) + main + main


def as_format(source, format="extbinary", **options):
    return encoded(text.read(source.encode()), format, SampleOptions(**options))


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "profile").write_bytes(data)
        return load(tmp_path / "profile")

    return read


def with_section(data, kind, *, payload=None, flags=0, new_kind=None):
    for at in range(TABLE, TABLE + 7 * ENTRY.size, ENTRY.size):
        found, old_flags, offset, size = ENTRY.unpack_from(data, at)
        if found == kind:
            if payload is not None:
                offset, size = len(data), len(payload)
            entry = ENTRY.pack(new_kind or kind, old_flags | flags, offset, size)
            return data[:at] + entry + data[at + ENTRY.size :] + (payload or b"")
    raise AssertionError(kind)


def test_gcc_sums_totals_and_skips_aliases(read, tmp_path):
    result = encoded(read(gcc_profile())).decode()
    assert result == "main:15:4\n 2.1: 9 f:5\n 3: f:6\n  1: 6\n"
    assert result == profdata("merge", "--text", tmp_path / "profile")


@pytest.mark.parametrize(
    "data",
    [
        NESTED.replace("\n", "\r\n").encode(),
        NESTED.replace("\n", "\r").encode(),
        NESTED.replace("\n", " \t\n").encode(),
        NESTED.replace("\n", "\n\n  # note: 1\n").encode(),
        NESTED.rstrip().encode("utf-8-sig"),
        ("# made by hand\n" + NESTED).encode("utf-16"),
    ],
    ids=["crlf", "cr", "blanks", "comments", "bom", "utf-16"],
)
def test_text_as_people_save_it(read, data):
    assert encoded(read(data)).decode() == NESTED


def test_repeats_add_up(read, tmp_path):
    result = encoded(read((NESTED * 2).encode())).decode()
    assert result == profdata("merge", "--text", tmp_path / "profile")
    assert "main:60:2\n 1: 8\n" in result


@pytest.mark.parametrize(
    "line",
    [" 2: 5x", " 65536: 1", " 65536.1: 1", f" 2: {2**64}", " 2: 1 g", " !Shiny", "g:1", "\t2: 1"],
)
def test_a_wrong_line_is_named(read, line):
    with pytest.raises(MalformedFile, match="profile:3: expected"):
        read(f"f:1:1\n 1: 1\n{line}\n".encode())


@pytest.mark.parametrize(
    "head",
    [
        b"",
        b"# only\n",
        b"Started at 12:30:45\nand so on\n",
        b":ir\nmain\n1\n",
        b"adcg*11B" + bytes(8),
    ],
)
def test_other_files_are_not_claimed(head):
    assert sniff(head) is None


def test_versions_and_flags_that_we_do_not_know_are_refused_by_name(read):
    data = as_format(NESTED)
    assert encoded(read(data[:9] + b"\x68" + data[10:])).decode() == NESTED
    for changed, words in (
        (data[:9] + b"\x69" + data[10:], "version 105"),
        (with_section(data, NAMES, flags=1 << 35), "NameTableSection has flag bit 35"),
        (with_section(data, SUMMARY, flags=1 << 2), "ProfileSummarySection has flag bit 2"),
        (with_section(data, FUNCTIONS, new_kind=33), "composite"),
        (gcc_profile().replace(b"*704", b"\2\0\0\0"), "GCC AutoFDO version 0x2"),
    ):
        with pytest.raises(UnsupportedVersion, match=words):
            read(changed)


def test_plain_binary_cut_between_functions_is_truncated(read):
    with pytest.raises(TruncatedFile, match="2 of 3 functions"):
        read(as_format(NESTED, "binary")[:-9])


def test_nesting_is_limited(read):
    deep = "f:1:1\n" + "".join(f"{' ' * depth}1: f:1\n" for depth in range(1, 2000))
    bodies = encode_numbers((0, 0, *(1, 0, 1, 1, 0, 0) * 2000))
    gcc = gcc_profile()[:56] + struct.pack("<2I", 0, 0) + struct.pack("<4I", 0, 0, 1, 0) * 2000
    for data in (deep.encode(), with_section(as_format(NESTED), FUNCTIONS, payload=bodies), gcc):
        with pytest.raises(LimitExceeded, match="depth of inlining"):
            encoded(read(data))
    with pytest.raises(LimitExceeded, match="context"):
        as_format(f"[{'f:1 @ ' * 2000}f]:1:1\n", layout="nest")


def test_a_compressed_run_of_zeros_is_refused(read):
    packed = zlib.compress(bytes(10_000_000))
    payload = encode_numbers((10_000_000, len(packed))) + packed
    with pytest.raises(LimitExceeded, match="repeated"):
        encoded(read(with_section(as_format(NESTED), FUNCTIONS, payload=payload, flags=1)))


@pytest.mark.parametrize("options", [{}, {"split_layout": True, "compress": True}])
@pytest.mark.parametrize("few_bytes", [0, 10**9], ids=["numpy", "find"])
def test_extbinary_decodes_only_the_records_that_mention_a_name(
    read, options, few_bytes, monkeypatch
):
    monkeypatch.setattr(search, "_FEW_BYTES", few_bytes)
    source = (
        "".join(f"f{n:03}:9:1\n 1: g{n % 100:03}:9\n  1: 9\n" for n in range(300)) + "g007:1:1\n"
    )
    profile, whole = read(as_format(source, **options)), text.read(source.encode())
    found = profile.mentioning(["g007", "f200", "absent"])
    assert set(found) == set(map(base_context, ["g007", "f007", "f107", "f207", "f200"]))
    assert found == whole.mentioning(["g007", "f200"])
    assert profile.roots == whole.roots


def test_a_file_that_changes_before_it_is_decoded_says_so(read, tmp_path):
    profile = read(as_format(NESTED))
    (tmp_path / "profile").write_bytes(as_format(NESTED * 2) + b"\0")
    with pytest.raises(FileChanged):
        profile.mentioning(["main"])


@pytest.mark.parametrize(
    "data",
    [
        NESTED.encode(),
        CONTEXTS.encode(),
        gcc_profile(),
        as_format(NESTED, "binary"),
        as_format(NESTED, split_layout=True, write_vtables=True, symbols=frozenset("fg")),
        as_format(NESTED, use_md5=True, compress=True),
        as_format(CONTEXTS),
        as_format(CONTEXTS, layout="nest"),
    ],
    ids=["text", "cs-text", "gcc", "binary", "split", "compressed", "contexts", "probes"],
)
def test_damage_gives_a_result_or_an_error_that_names_the_file(read, data, tmp_path):
    blamed = set()
    for mutant in damaged(data, 400):
        try:
            profile = read(mutant)
            profile.mentioning(profile.roots)
            encoded(profile, "extbinary", SampleOptions(layout="nest"))
        except ProfileError as error:
            blamed.add(error.path)
    assert blamed == {tmp_path / "profile"}
