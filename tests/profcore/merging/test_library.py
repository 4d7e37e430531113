"""profcore's `read`, `merge` and `write`."""

import pickle
import shutil

import pytest

import profcore
from profcore.binary.locate import QUICK_SEARCH_STEPS
from profcore.kinds.formats import ProfileInfo
from tests.support.damage import damaged
from tests.support.merging import blocks_in, counts_in, shared_heap_runs, shared_runs, write_counts


@pytest.fixture
def files(tmp_path, tmp_path_factory, heap_workspace):
    """One file of each kind and format, by what it should be told as."""
    run = shared_runs(tmp_path_factory) / "one.profraw"
    heap = shared_heap_runs(tmp_path_factory, heap_workspace) / "one.memprofraw"
    samples = tmp_path / "samples"
    samples.write_text("main:5:1\n 1: 5\n")
    files = {
        ProfileInfo(("instr",), "raw", 10): run,
        ProfileInfo(("heap",), "raw", 5): heap,
        ProfileInfo(("sample",), "text", None): samples,
    }
    for inputs, info in (
        (run, ProfileInfo(("instr",), "indexed", 13)),
        (run, ProfileInfo(("instr",), "text", None)),
        (heap, ProfileInfo(("heap",), "indexed", 12)),
        (heap, ProfileInfo(("heap",), "yaml", None)),
        ([run, heap], ProfileInfo(("instr", "heap"), "indexed", 13)),
        (samples, ProfileInfo(("sample",), "binary", 103)),
        (samples, ProfileInfo(("sample",), "extbinary", 103)),
    ):
        files[info] = tmp_path / str(len(files))
        profcore.write(profcore.merge(inputs), files[info], format=info.format)
    return files


def test_bytes_tell_the_kind_and_the_format(files):
    for info, path in files.items():
        profile = profcore.read(str(path))
        assert profile.info == info
        held = [kind for kind in ("instr", "heap", "sample") if getattr(profile, kind) is not None]
        assert tuple(held) == info.kinds


def test_writing_what_was_read_equals_a_merge_of_one_file(files, tmp_path):
    for path in files.values():
        profcore.write(profcore.read(path), tmp_path / "read")
        profcore.write(profcore.merge(path), tmp_path / "merged")
        assert (tmp_path / "read").read_bytes() == (tmp_path / "merged").read_bytes()


def test_a_damaged_input_is_added_whole_or_not_at_all(files, tmp_path):
    good = files[ProfileInfo(("instr", "heap"), "indexed", 13)]
    expected = counts_in(good), blocks_in(good)
    left_out = 0
    for data in damaged(good.read_bytes(), 60):
        (tmp_path / "bad").write_bytes(data)
        try:
            total = profcore.merge([good, tmp_path / "bad"], failure_mode="all")
        except profcore.IncompatibleProfiles:
            continue
        if any(problem.message.startswith("left out") for problem in total.problems):
            left_out += 1
            profcore.write(total, tmp_path / "out")
            assert (counts_in(tmp_path / "out"), blocks_in(tmp_path / "out")) == expected
    assert left_out > 10


def test_weights_progress_and_options(tmp_path):
    a, b = write_counts(tmp_path / "a", f=1, idle=0), write_counts(tmp_path / "b", f=10)
    steps = []
    total = profcore.merge([a, profcore.WeightedInput(b, 3)], progress=lambda *s: steps.append(s))
    assert steps == [(0, 2), (1, 2), (2, 2)]
    sparse = profcore.InstrOptions(sparse=True)
    assert profcore.write(total, tmp_path / "out", for_llvm=19, instr=sparse) == []
    assert counts_in(tmp_path / "out") == {"f": (31,)}
    assert profcore.read(tmp_path / "out").info.version == 12


@pytest.mark.parametrize(
    ("data", "error"),
    [
        (b"", profcore.EmptyFile),
        (b"\x7fELF", profcore.UnknownFormat),
        (b"\xfflprofi\x81\x63" + bytes(99), profcore.UnsupportedVersion),
        (b"\xfflprofi\x81\x0d", profcore.TruncatedFile),
    ],
)
def test_errors_name_the_file_and_cross_processes(tmp_path, data, error):
    (tmp_path / "bad").write_bytes(data)
    with pytest.raises(error) as caught:
        profcore.read(tmp_path / "bad")
    assert pickle.loads(pickle.dumps(caught.value)).path == tmp_path / "bad"


def test_wrong_arguments(tmp_path):
    path = write_counts(tmp_path / "a", f=1)
    with pytest.raises(ValueError, match="weight"):
        profcore.WeightedInput(path, 0)
    with pytest.raises(ValueError, match="failure mode"):
        profcore.merge(path, failure_mode="never")
    with pytest.raises(profcore.ProfileError, match="cannot be written as yaml"):
        profcore.write(profcore.read(path), tmp_path / "out", format="yaml")


def test_only_a_binary_that_is_needed_is_looked_for_to_the_end(files, tmp_path):
    root, far = tmp_path / "root", tmp_path / "root/z/far"
    far.mkdir(parents=True)
    for n in range(QUICK_SEARCH_STEPS):
        (root / str(n)).touch()
    (root / "damaged").write_bytes(b"\x7fELF\x02\x01\x01" + bytes(9) + b"\x02\x00" + b"\xff" * 99)
    run, heap = list(files.values())[:2]
    for program in (run.with_name("app"), heap.with_name("heap")):
        shutil.copy(program, far)
    run, heap = (shutil.copy(path, tmp_path) for path in (run, heap))

    assert len(profcore.read(heap, search_roots=[root]).heap.contexts) == 16
    (assumption,) = profcore.write(profcore.read(run, search_roots=[root]), tmp_path / "out")
    assert "assuming" in assumption.message
    assert profcore.write(profcore.read(run, search_roots=[far]), tmp_path / "out") == []
