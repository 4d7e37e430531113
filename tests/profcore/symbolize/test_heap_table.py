"""A raw heap profile that is merged as arrays gives the same files as one merged as objects."""

import pytest

import profcore
from profcore.heap.merge import TableProfile
from profcore.symbolize import frames, heap
from tests.support.heap import example, json_program, profiled

OUTPUTS = [
    {"format": "text"},
    *({"heap": profcore.HeapOptions(memprof_version=version)} for version in range(5)),
    {"heap": profcore.HeapOptions(memprof_full_schema=True)},
]


def merged(binary, raws, *, as_arrays):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(heap, "MIN_BYTES_FOR_ARRAYS", 0 if as_arrays else 1 << 60)
        patch.setattr(frames, "MIN_ADDRESSES_IN_BULK", 0 if as_arrays else 1 << 60)
        return profcore.merge(raws, binaries=[binary], threads=1)


def assert_same_files(folder, one, other):
    assert one.problems == other.problems
    for options in OUTPUTS:
        told = [
            profcore.write(each, folder / str(n), **options) for n, each in enumerate((one, other))
        ]
        assert told[0] == told[1]
        assert (folder / "0").read_bytes() == (folder / "1").read_bytes()
    assert one.heap.contexts == other.heap.contexts
    assert one.heap.calls == other.heap.calls


def test_deep_inlining_and_equal_frames_at_several_addresses(tmp_path_factory, tmp_path):
    binary, raw = json_program(tmp_path_factory)
    table, objects = (merged(binary, [raw], as_arrays=each) for each in (True, False))
    assert isinstance(table.heap, TableProfile)
    assert not isinstance(objects.heap, TableProfile)
    assert_same_files(tmp_path, table, objects)


def test_a_second_run_adds_to_the_table(heap_workspace, tmp_path):
    binary, raw = example(heap_workspace)
    assert_same_files(tmp_path, *(merged(binary, [raw] * 2, as_arrays=a) for a in (True, False)))


UNROLLED = """
#define TWICE(x) x; x
int main() { TWICE(TWICE(keep(new char[8]))); }
"""


@pytest.mark.parametrize(
    ("clang", "flags", "is_table"),
    [(22, (), True), (16, (), True), (22, ("-mllvm", "-memprof-histogram"), False)],
)
def test_equal_contexts_add_up(tmp_path, clang, flags, is_table):
    binary, raw = profiled(tmp_path, *flags, clang=clang, app=UNROLLED)
    table, objects = (merged(binary, [raw], as_arrays=each) for each in (True, False))
    assert isinstance(table.heap, TableProfile) == is_table
    assert 4 in [context.stats.alloc_count for context in table.heap.contexts.values()]
    assert_same_files(tmp_path, table, objects)
