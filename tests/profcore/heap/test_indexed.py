import re
import struct
from contextlib import suppress

import pytest

import profcore
from profcore.errors import LimitExceeded, MalformedFile, ProfileError, UnsupportedVersion
from profcore.heap import indexed
from profcore.heap.indexed import stack_array, tables
from profcore.heap.merge import merged
from profcore.heap.model import Allocation, Frame, HeapProfile, Record
from profcore.heap.options import HeapOptions
from profcore.heap.stats import HISTOGRAM_FIELDS, VERDICT_FIELDS, Stats
from profcore.wire.files import InputFile
from profcore.wire.indexed import HEAP_FLAG, IndexedHeader, read_header
from tests.support.builds import HEAP
from tests.support.damage import damaged
from tests.support.heap import (
    EVERYTHING,
    example,
    json_program,
    llvm_merge,
    llvm_show,
    our_merge,
    profiled,
    read_heap,
    unordered,
)
from tests.support.tools import run

READERS = [(19, 0), (19, 1), (19, 2), (19, 3), (22, 2), (22, 3), (22, 4)]
START = IndexedHeader(12).size
HINTED = """
FAKE_CLOCK
[[gnu::noinline]] char *wrapper() { return keep(new char[64]); }
[[gnu::always_inline]] inline char *inlined() { return keep(new char[32]); }
int main() {
  keep(new char[16]);
  wrapper();
  touch(wrapper(), 64);
  inlined();
  touch(inlined(), 32);
  pass(300);
}
"""


@pytest.fixture
def everything(tmp_path):
    (path := tmp_path / "everything.yaml").write_text(EVERYTHING, "utf-8")
    return path


@pytest.fixture
def read_section(tmp_path):
    def read(section):
        header = IndexedHeader(12, HEAP_FLAG, heap=START).to_bytes()
        (path := tmp_path / "made.memprofdata").write_bytes(header + section)
        return indexed.read(InputFile.at(path))

    return read


def section_of(profile, version):
    return indexed.write(profile, HeapOptions(memprof_version=version))[0](START)


@pytest.fixture(scope="module")
def by_clang_19(tmp_path_factory):
    return profiled(tmp_path_factory.mktemp("heap19"), clang=19, app=HINTED)


@pytest.mark.parametrize("full", [False, True], ids=["default", "full"])
@pytest.mark.parametrize(("llvm", "version"), READERS)
def test_each_reads_what_the_other_writes(tmp_path, by_clang_19, llvm, version, full):
    binary, raw = by_clang_19
    flags = [f"--memprof-version={version}", *["--memprof-full-schema"] * full]
    theirs = llvm_merge(tmp_path / "theirs", raw, f"--profiled-binary={binary}", *flags, llvm=llvm)
    ours = tmp_path / "ours"
    assert not our_merge(ours, [raw], binary, memprof_version=version, memprof_full_schema=full)
    assert read_header(InputFile.at(ours)).version == (13 if version == 4 else 12)
    assert merged(read_heap(ours)).records == merged(read_heap(theirs)).records
    assert read_heap(ours).stored_summary == read_heap(theirs).stored_summary
    assert len(read_heap(ours).contexts) == 5

    if llvm == 22:
        assert unordered(llvm_show(ours)) == unordered(llvm_show(theirs))
    else:  # It cannot print heap records, but it hands them to its compiler.
        run("llvm-profdata-19", "show", ours)
        if not full:
            assert hinted(19, binary, ours) == hinted(19, binary, theirs)


def hinted(clang, binary, profile):
    """The code of app.cpp, with the memprof attributes and metadata that clang attaches."""
    use = "-fprofile-use" if clang < 17 else "-fmemory-profile-use"
    flags = (*HEAP, f"{use}={profile}", "-S", "-emit-llvm", "-o-")
    code = run(f"clang++-{clang}", *flags, "app.cpp", cwd=binary.parent).stdout
    assert '"memprof"="cold"' in code
    assert "!memprof" in code
    return code


def test_clang_16_reads_version_0(tmp_path):
    binary, raw = profiled(tmp_path, "-no-pie", clang=16, app=HINTED)
    theirs = llvm_merge(tmp_path / "theirs", raw, f"--profiled-binary={binary}", llvm=16)
    assert not our_merge(ours := tmp_path / "ours", [raw], binary, for_llvm=16, memprof_version=0)
    assert hinted(16, binary, ours) == hinted(16, binary, theirs)

    our_merge(four_fields := tmp_path / "v3", [raw], binary)
    assert "LLVM 18 and older" in our_merge(ours, [four_fields], memprof_version=0)[-1].message


def test_clang_gives_the_same_remarks(tmp_path, heap_workspace):
    binary, raw = example(heap_workspace)
    flags = (*HEAP, "-flto=thin", "-c")
    # Parsed once: it is the optimiser that reads the profile.
    parsing = ("-Xclang", "-disable-llvm-passes", "-o", tmp_path / "heap.bc")
    run("clang++-22", *flags, *parsing, "heap.cpp", cwd=heap_workspace)

    def remarks(profile):
        use = (f"-fmemory-profile-use={profile}", "-Rpass=memprof")
        said = run("clang++-22", *flags, *use, "heap.bc", cwd=tmp_path).stderr
        return sorted(re.findall(r".*remark: .*", said))

    for version in (2, 3, 4):
        flag = f"--memprof-version={version}"
        llvm_merge(tmp_path / "theirs", raw, f"--profiled-binary={binary}", flag)
        our_merge(tmp_path / "ours", [raw], binary, memprof_version=version)
        ours = remarks("ours")
        assert ours == remarks("theirs")
        assert sum("matched alloc context" in remark for remark in ours) == 15


def test_stacks_share_their_tails(tmp_path, tmp_path_factory):
    binary, raw = json_program(tmp_path_factory)
    theirs = llvm_merge(tmp_path / "theirs", raw, f"--profiled-binary={binary}")
    our_merge(ours := tmp_path / "ours", [raw], binary)
    assert ours.stat().st_size <= 1.2 * theirs.stat().st_size
    assert merged(read_heap(ours)).records == merged(read_heap(theirs)).records


def test_heap_data_goes_beside_counts(tmp_path, heap_workspace, counts_workspace):
    binary, raw = example(heap_workspace)
    counts = counts_workspace / "build/counts.profraw"
    our_merge(both := tmp_path / "both", [raw, counts], binary)
    theirs = llvm_merge(tmp_path / "theirs", raw, counts, f"--profiled-binary={binary}")
    assert unordered(llvm_show(both)) == unordered(llvm_show(theirs))
    assert read_heap(theirs).contexts == read_heap(both).contexts
    assert len(list(profcore.read(both).instr)) == len(list(profcore.read(counts).instr))


def test_version_4_holds_callees_and_data_accesses(tmp_path, everything):
    theirs = llvm_merge(tmp_path / "theirs", everything, "--memprof-version=4")
    assert not our_merge(ours := tmp_path / "ours", [everything], memprof_version=4)
    assert llvm_show(ours) == llvm_show(theirs)
    assert read_heap(theirs).records == read_heap(everything).records
    assert read_heap(theirs).data_accesses == read_heap(everything).data_accesses


def test_what_a_version_cannot_hold_is_named(tmp_path, everything):
    said = [p.message for p in our_merge(tmp_path / "v3", [everything], memprof_full_schema=True)]
    assert len(said) == 3
    for lost in ("callees", "data access profile", "MinAccessCount"):
        assert any(lost in message for message in said)
    assert read_heap(tmp_path / "v3").fields == VERDICT_FIELDS | HISTOGRAM_FIELDS


def test_unknown_summary_fields_are_skipped(read_section, everything):
    # Written 8 bytes further on, the section has room for a seventh figure.
    write, _ = indexed.write(read_heap(everything), HeapOptions(memprof_version=4))
    section = write(START + 8)
    profile = read_section(
        section[:40] + struct.pack("<I", 7) + section[44:92] + b"\xff" * 8 + section[92:]
    )
    assert profile.stored_summary == (1, 1, 0, 222, 0, 0)
    assert profile.records == read_heap(everything).records


def test_one_id_with_two_meanings_is_refused(read_section):
    records, record_table = tables.write({}, START + 40)
    frames = {key: struct.pack("<QII?", 1, key, 0, False) for key in (9, 0x7009)}
    table, frame_table = tables.write(frames, START + 40 + len(records))
    table = table.replace(struct.pack("<3Q", 0x7009, 8, 17), struct.pack("<3Q", 9, 8, 17))
    table = table.replace(struct.pack("<2Q", 17, 0x7009), struct.pack("<2Q", 17, 9))
    header = struct.pack("<5Q", 1, record_table, START + 40 + len(records), frame_table, 0)
    with pytest.raises(MalformedFile, match="0x9 stands for two different frames"):
        read_section(header + records + table)


def test_a_future_version_is_named(read_section):
    with pytest.raises(UnsupportedVersion, match="version 5"):
        read_section(struct.pack("<8Q", 5, *[0] * 7))


@pytest.mark.parametrize("elements", [[2, -1, -1, 0], [2, 0], [1, 5], [1, -9], [-1], [1 << 30]])
def test_a_bad_stack_is_refused(elements):
    with pytest.raises((MalformedFile, LimitExceeded)):
        stack_array.decode(elements, 0, [Frame(1, 0, 0, False)])


def test_shared_stacks_cannot_expand_without_limit(read_section):
    tail = (Frame(1, 0, 0, False),) * 3000
    allocations = [Allocation(tail[depth:], Stats(1)) for depth in range(0, 3000, 2)]
    profile = HeapProfile({1: Record(allocations, [])}, frozenset([0]))
    with pytest.raises(LimitExceeded, match=r"made.memprofdata.*expand"):
        read_section(section_of(profile, 3))


@pytest.mark.parametrize("version", range(5))
def test_damage_gives_a_result_or_our_error(read_section, everything, version):
    for section in damaged(section_of(read_heap(everything), version), 300):
        with suppress(ProfileError):
            assert section_of(read_section(section), 4)
