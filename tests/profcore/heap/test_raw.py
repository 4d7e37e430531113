import struct
from contextlib import suppress

import pytest

from profcore.errors import MalformedFile, ProfileError, TruncatedFile, UnsupportedVersion
from profcore.heap import raw
from profcore.heap.sniff import sniff
from profcore.heap.stats import Stats
from profcore.symbolize.heap import symbolize
from profcore.wire.files import InputFile
from tests.support.damage import damaged
from tests.support.heap import binary_at, example, raw_dump
from tests.support.tools import llvm_inputs


@pytest.fixture
def read(tmp_path):
    def read_bytes(data):
        (path := tmp_path / "run.memprofraw").write_bytes(data)
        return raw.read(InputFile.at(path))

    return read_bytes


@pytest.mark.parametrize(("path", "_reader"), llvm_inputs("heap"))
def test_llvms_own_files_are_read(path, _reader):
    profile = raw.read(InputFile.at(path))
    assert sniff(path.read_bytes()) == ("raw", profile.version)
    assert (profile.main_build_id is None) == (profile.version < 3)
    contexts = profile.contexts()
    assert contexts
    for addresses, stats in contexts:
        assert addresses
        assert stats.min_size <= stats.total_size / stats.alloc_count <= stats.max_size
        assert len(stats.histogram) == stats.access_histogram_size


def test_version_3_has_build_ids_but_no_histograms(read):
    contexts = [(n, [n, 9], Stats(*range(n, n + 25)), b"") for n in (1, 2)]
    profile = read(raw_dump(contexts, version=3))
    assert profile.build_ids == (b"id",)
    assert profile.contexts() == [(tuple(stack), stats) for _, stack, stats, _ in contexts]


def test_dumps_of_one_process_combine_as_in_the_runtime(read):
    older = Stats(1, total_size=8, min_size=8, max_size=8, dealloc_timestamp=9, alloc_cpu_id=3)
    newer = Stats(2, total_size=32, min_size=16, max_size=16, alloc_timestamp=5, alloc_cpu_id=3)
    profile = read(
        raw_dump([(7, [1, 2], older._replace(access_histogram_size=1), struct.pack("<H", 5))])
        + raw_dump(
            [(7, [1, 2], newer._replace(access_histogram_size=2), struct.pack("<2H", 1, 0x3802))]
        )
    )
    ((addresses, stats),) = profile.contexts()
    assert addresses == (1, 2)
    assert (stats.alloc_count, stats.total_size, stats.min_size, stats.max_size) == (3, 40, 8, 16)
    assert (stats.alloc_timestamp, stats.dealloc_timestamp) == (5, 0)
    assert (stats.num_lifetime_overlaps, stats.num_same_alloc_cpu) == (1, 1)
    assert stats.histogram == (6, 0x802 << 3)


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (raw_dump([(7, [1, 3], Stats(1), b"")]), "two different stacks"),
        (raw_dump([(7, [1, 2], Stats(1), b"")], start=0x9000), "different processes"),
        (raw_dump([(8, range(2000), Stats(1), b"")]), "over the limit"),
        (raw_dump([(8, [1], Stats(1, access_histogram_size=1 << 31), b"")]), "a histogram needs"),
        (bytes(64), "no heap profile starts"),
    ],
    ids=["id", "process", "depth", "histogram", "junk"],
)
def test_contradictions_are_refused(read, second, cause):
    with pytest.raises(ProfileError, match=f"run.memprofraw.*{cause}"):
        read(raw_dump([(7, [1, 2], Stats(1), b"")]) + second)


def test_a_context_needs_its_stack(read):
    dump = raw_dump([(0xABCDEF, [1], Stats(1), b"")])
    with pytest.raises(MalformedFile, match="missing"):
        read(dump.replace(b"\xef\xcd\xab", b"\0\0\1", 1))


def test_a_future_version_is_named():
    with pytest.raises(UnsupportedVersion, match="version 6"):
        sniff(raw_dump([], version=6))


def test_every_cut_is_noticed(read):
    dump = raw_dump([(7, [1, 2], Stats(1), b"")])
    for size in range(0, len(dump), 7):
        with pytest.raises(TruncatedFile):
            read(dump[:size])


def test_damage_gives_a_result_or_our_error(read, heap_workspace):
    binary, path = example(heap_workspace)
    binaries = [binary_at(binary)]
    for data in damaged(path.read_bytes(), 300):
        with suppress(ProfileError):
            profile = symbolize([read(data)], binaries)
            assert all([*profile.contexts, *profile.calls])
