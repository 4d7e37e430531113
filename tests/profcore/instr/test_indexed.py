"""Indexed files of each version that we write."""

import random

import pytest

import profcore
from profcore.instr import indexed
from profcore.instr.indexed import bulk
from profcore.instr.model import MAX_COUNT, Flags, Trace
from profcore.instr.profile import RecordList
from profcore.wire.cutoffs import compute_cutoffs
from tests.support.merging import call, profdata
from tests.support.raw_profiles import FIXTURES, guid, record

READERS = {7: 14, 8: 16, 9: 16, 10: 19, 11: 19, 12: 19, 13: 22}


def random_profile(seed, version):
    """All that `version` can hold."""
    rng = random.Random(seed)
    names = [f"f{n}{'é' * rng.randrange(40)}" for n in range(rng.choice((3, 40, 150)))]

    def sites(values):
        counts = sorted(rng.sample(range(10**12), 3), reverse=True)
        pairs = list(zip(rng.sample(values, 3), counts, strict=True))
        return [pairs[: rng.randrange(4)] for _ in range(rng.choice((0, 0, 1, 9)))]

    records = [
        record(
            name,
            *(rng.randrange(10 ** rng.randrange(13)) for _ in range(rng.randrange(1, 9))),
            hash=rng.getrandbits(61),
            bitmap=rng.randbytes(rng.choice((0, 1, 8, 11))) if version >= 11 else b"",
            calls=sites(names),
            sizes=sites(range(100)),
            vtables=sites(["A", "B", "C"]) if version >= 12 else (),
            uniformity=rng.randbytes(rng.randrange(3)) if version >= 14 else b"",
        )
        for name in names + names[::3]
    ]
    profile = RecordList(records, Flags.IR | Flags.CONTEXT_SENSITIVE | Flags.ENTRY_FIRST)
    if version >= 9:
        profile.binary_ids = (b"abc", bytes(range(100, 120)))
    if version >= 10:
        profile.flags |= Flags.TEMPORAL
        profile.traces, profile.traces_seen = (Trace(2, tuple(map(guid, names))),), 7
    if version >= 12:
        profile.vtable_names = {guid(name): name for name in "ABC"}
    return profile


def written(profile, version, path):
    chunks, problems = indexed.write(profile, version)
    path.write_bytes(b"".join(chunks))
    return profcore.read(path).instr, [problem.message for problem in problems]


@pytest.mark.parametrize("version", range(7, 15))
def test_each_version_reads_back_equal(tmp_path, version):
    for seed in range(4):
        profile = random_profile(seed, version)
        back, lost = written(profile, version, tmp_path / "out")
        assert not lost
        assert back.indexed_version == version
        for view in (back, back.table(), (r for g in back.guids() for r in back.records_of(g))):
            assert sorted(view) == sorted(profile)
        assert not back.records_of(guid("absent"))
        for part in ("flags", "binary_ids", "traces", "traces_seen", "vtable_names"):
            assert getattr(back, part) == getattr(profile, part)
        assert [back.summary(cs) for cs in (0, 1)] == [profile.summary(cs) for cs in (0, 1)]


@pytest.mark.parametrize(("version", "release"), READERS.items())
def test_llvm_reads_each_version(tmp_path, version, release):
    profile = random_profile(5, version)
    profile.traces_seen = len(profile.traces)  # LLVM 19's merge would make it so.
    written(profile, version, path := tmp_path / "out")
    flags = ["--text", *["--keep-vtable-symbols"] * (version >= 12)]
    assert profdata("merge", *flags, path, release=release) == call("merge", *flags, path).stdout


def test_the_summaries_are_those_that_llvm_stores(tmp_path):
    ours, _ = written(random_profile(5, 13), 13, tmp_path / "ours")
    profdata("merge", tmp_path / "ours", "-o", tmp_path / "theirs")
    theirs = profcore.read(tmp_path / "theirs").instr
    assert [ours.summary(cs) for cs in (0, 1)] == [theirs.summary(cs) for cs in (0, 1)]


def test_a_total_past_64_bits_still_gives_true_cutoffs():
    summary = RecordList([record("f", MAX_COUNT, MAX_COUNT, 2**62, 1, 0)]).summary()
    assert summary.total == 2 * MAX_COUNT + 2**62 + 1
    assert summary.cutoffs == compute_cutoffs({MAX_COUNT: 2, 2**62: 1, 1: 1, 0: 1}, summary.total)


def test_an_older_version_says_what_it_loses(tmp_path):
    profile = random_profile(5, 14)
    back, lost = written(profile, 7, tmp_path / "out")
    assert [message.partition(" are lost")[0] for message in lost] == [
        *("binary ids", "temporal traces", "MC/DC bitmaps", "vtable profiles", "uniformity bits")
    ]
    kept = (r._replace(bitmap=b"", uniformity=b"", sites=(*r.sites[:2], ())) for r in profile)
    assert sorted(back) == sorted(kept)


def test_a_crowded_table_is_read_one_name_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(bulk, "MAX_STEPS", 1)
    profile = random_profile(5, 14)
    assert sorted(written(profile, 14, tmp_path / "out")[0].table()) == sorted(profile)


def test_no_records(tmp_path):
    assert not list(written(RecordList(), 13, tmp_path / "out")[0].table())
    assert "Total functions: 0" in profdata("show", tmp_path / "out")


@pytest.mark.parametrize("version", [0, 15])
def test_other_versions_are_refused_by_name(tmp_path, version):
    data = bytearray((FIXTURES / "v10.indexed").read_bytes())
    data[8] = version
    (tmp_path / "in").write_bytes(data)
    with pytest.raises(profcore.UnsupportedVersion, match=f"version {version} .* 1 to 14"):
        profcore.read(tmp_path / "in")


@pytest.mark.parametrize("name", ["v8", "v10", "v10-temporal"])
def test_a_cut_file_is_refused_as_it_is_opened(tmp_path, name):
    data = (FIXTURES / f"{name}.indexed").read_bytes()
    for size in range(8, len(data) - 7, 8):
        (tmp_path / "in").write_bytes(data[:size])
        with pytest.raises(profcore.TruncatedFile):
            profcore.read(tmp_path / "in")


def test_reading_in_batches_gives_every_record(tmp_path, monkeypatch):
    monkeypatch.setattr(bulk, "BUCKETS_AT_ONCE", 7)
    profile = random_profile(5, 14)
    assert len(profile.records) > 50
    assert sorted(written(profile, 14, tmp_path / "out")[0].table()) == sorted(profile)
