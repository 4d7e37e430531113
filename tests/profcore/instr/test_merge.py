"""The rules of a merge, and seeded properties checked against a plain model."""

import pickle
import random
import tracemalloc
from collections import Counter

import pytest

import profcore
from profcore.instr import indexed, text
from profcore.instr import merge as merging
from profcore.instr.merge import Merger
from profcore.instr.model import MAX_COUNT, PSEUDO_HOT, PSEUDO_WARM, Flags, Trace
from profcore.instr.profile import RecordList
from tests.support.merging import call
from tests.support.raw_profiles import FIXTURES, guid, raw_profile, record

NAMES = ("main", "f", "a.c;g", "_Z1hv", "$s4swift")
SEEDS = range(25)


def random_record(rng, name, odd):
    """Records of one name and hash have one shape, unless `odd`."""
    function_hash = rng.choice((1, 2))
    shape = random.Random(f"{name}{function_hash}{odd and rng.random() < 0.3}")

    def count():
        return rng.choice((0, 1, rng.randrange(1000), rng.randrange(2**63) if odd else 5))

    def sites(values):
        return [
            [(value, count()) for value in rng.sample(values, rng.randrange(4))]
            for _ in range(shape.choice((0, 0, 1, 3)))
        ]

    return record(
        name,
        *(count() for _ in range(shape.randrange(1, 4))),
        hash=function_hash,
        bitmap=rng.randbytes(shape.choice((0, 0, 1, 9))),
        calls=sites([*NAMES, 0, 0] if odd else NAMES),
        sizes=sites([0, 1, 8, 17, 513]),
    )


def random_inputs(seed, folder, odd=True):
    """(profile, weight) pairs: runs of a few builds, as raw files, indexed files and lists."""
    rng, inputs = random.Random(seed), []
    for number in range(rng.randrange(2, 14)):
        build = random.Random(rng.randrange(2) + seed)
        names = build.sample(NAMES, len(NAMES))
        records = [random_record(rng, name, odd) for name in names]
        path, format = folder / str(number), rng.choice(("raw", "indexed", "list"))
        for copy in range(rng.choice((1, 1, 3))):
            profile = RecordList(records, Flags.IR | Flags.TEMPORAL)
            if format == "raw":
                path = path.with_suffix(f".{copy}")
                path.write_bytes(raw_profile(records, flags=Flags.IR, slide=32 * copy))
            elif format == "indexed" and not copy:
                path.write_bytes(b"".join(indexed.write(profile, 14)[0]))
            elif format == "list":
                profile.traces = (Trace(1, tuple(map(guid, rng.sample(NAMES, 2)))),)
                if odd and rng.random() < 0.3:
                    profile.records += (record("f", rng.choice((PSEUDO_HOT, PSEUDO_WARM)), 0),)
            profile = profile if format == "list" else profcore.read(path).instr
            inputs.append((profile, rng.choice((1, 1, 2, 5))))
    return inputs


def merger_of(inputs):
    merger = Merger(max_traces=3)
    for profile, weight in inputs:
        merger.add(profile, weight, None)
    return merger


def outputs(merger):
    profile, problems = merger.finish()
    return b"".join(indexed.write(profile, 14)[0]), b"".join(text.write(profile)[0]), problems


def merged(*lists):
    profile, problems = merger_of((RecordList(each), 1) for each in lists).finish()
    return list(profile), [problem.code for problem in problems]


def tallied(inputs):
    """Every number of every record, under a key that says what it counts."""
    totals, bits = Counter(), set()
    for profile, weight in inputs:
        for each in profile:
            key = each.name, each.hash
            totals.update({(*key, n): weight * count for n, count in enumerate(each.counts)})
            bitmap = int.from_bytes(each.bitmap, "little")
            bits |= {(*key, bit) for bit in range(72) if bitmap >> bit & 1}
            for kind, sites in enumerate(each.sites):
                for number, site in enumerate(sites):
                    totals.update({(*key, kind, number, v): weight * n for v, n in site})
    return dict(totals), bits


@pytest.mark.parametrize("seed", SEEDS)
def test_a_merge_is_the_weighted_sum(tmp_path, seed):
    inputs = random_inputs(seed, tmp_path, odd=False)
    profile, problems = merger_of(inputs).finish()
    assert tallied([(profile, 1)]) == tallied(inputs)
    assert not problems


@pytest.mark.parametrize("seed", SEEDS)
def test_order_grouping_and_copies_for_weights_change_no_byte(tmp_path, monkeypatch, seed):
    inputs, rng = random_inputs(seed, tmp_path), random.Random(seed)
    expected = outputs(merger_of(inputs))
    assert outputs(merger_of(rng.sample(inputs, len(inputs)))) == expected

    if seed % 2:  # As in a merge that has to make room all the time.
        monkeypatch.setattr(merging, "MAX_OPEN_LAYOUTS", 2)
    assert outputs(merger_of((p, 1) for p, weight in inputs for _ in range(weight))) == expected

    partial = [merger_of(inputs[start::4]) for start in range(4)]
    while len(partial) > 1:
        other = partial.pop(rng.randrange(len(partial)))
        rng.choice(partial).absorb(pickle.loads(pickle.dumps(other)))
    assert outputs(partial[0]) == expected


def test_memory_does_not_grow_with_the_number_of_builds(tmp_path, monkeypatch):
    monkeypatch.setattr(merging, "MAX_OPEN_RECORDS", 1000)
    monkeypatch.setattr(merging, "MIN_PENDING_ROWS", 1000)
    records = [record(f"f{n}", *[1] * 30) for n in range(200)]
    runs = [tmp_path / str(n) for n in range(60)]
    for n, run in enumerate(runs):  # The same functions, linked in another order.
        run.write_bytes(raw_profile(records[n:] + records[:n]))

    def peak_bytes(inputs):
        tracemalloc.start()
        try:
            merger = merger_of((profcore.read(run).instr, 1) for run in inputs)
            assert {each.counts[0] for each in merger.finish()[0]} == {len(inputs)}
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak_bytes(runs) < 1.3 * peak_bytes(runs[:20])


def test_sums_stop_at_the_ceiling(tmp_path):
    big = [record("f", 2**63, 1, sizes=[[(8, 2**63)]])]
    expected = [record("f", MAX_COUNT, 3, sizes=[[(8, 2**64 - 1)]])]
    assert merged(big, big, big) == (expected, ["counter-overflow"])
    (path := tmp_path / "run").write_bytes(raw_profile(big))
    for inputs in ([path] * 3, [profcore.WeightedInput(path, 3)]):
        total = profcore.merge(inputs)
        assert list(total.instr) == expected
        assert [problem.code for problem in total.problems] == [
            "impossible-count",
            "counter-overflow",
        ]
    (huge,) = profcore.merge([profcore.WeightedInput(path, 2**64 - 1), path]).instr
    assert huge.counts == (MAX_COUNT, MAX_COUNT)


@pytest.mark.parametrize(
    ("rivals", "kept"),
    [
        ([(5,), (2, 1), (2, 1)], (4, 2)),
        ([(3, 3), (6,)], (6,)),
        ([(PSEUDO_HOT, 0), (1, 0)], (1, 0)),
    ],
)
def test_of_records_that_cannot_be_added_the_larger_sum_stays(rivals, kept):
    for ordered in (rivals, rivals[::-1]):
        lists = ([record("f", *counts)] for counts in ordered)
        assert merged(*lists) == ([record("f", *kept)], ["record-mismatch"])


def test_counters_are_added_although_sites_and_bitmaps_differ():
    small = record("f", 1, bitmap=b"\x01", sizes=[[(1, 9)]])
    large = record("f", 2, bitmap=b"\x02\x02", sizes=[[(1, 1)], []])
    expected = record("f", 3, bitmap=b"\x02\x02", sizes=[[(1, 9)]])
    assert merged([small], [large]) == ([expected], ["record-mismatch"] * 2)


def test_hot_beats_warm():
    marks = ([record("f", mark, 0)] for mark in (PSEUDO_WARM, PSEUDO_HOT, PSEUDO_WARM))
    assert merged(*marks) == ([record("f", PSEUDO_HOT, 0)], [])


def test_a_site_is_cut_only_when_it_is_written(tmp_path):
    popular = [(size, 3) for size in range(255)]
    lists = [record("f", 1, sizes=[[*popular, (999, 2)]])], [record("f", 1, sizes=[[(999, 2)]])]
    profile, _ = merger_of((RecordList(each), 1) for each in lists).finish()
    for chunks, _ in (indexed.write(profile, 13), text.write(profile)):
        (tmp_path / "out").write_bytes(b"".join(chunks))
        expected = record("f", 2, sizes=[[(999, 4), *popular[:254]]])
        assert list(profcore.read(tmp_path / "out").instr) == [expected]


def test_a_repeated_operation_size_is_invalid(tmp_path):
    (tmp_path / "raw").write_bytes(raw_profile([record("f", 1, sizes=[[(8, 1), (8, 2)]])]))
    (tmp_path / "text").write_text("f\n1\n1\n1\n1\n1\n1\n2\n8:1\n8:2\n")
    for name in ("raw", "text"):
        message = call("merge", tmp_path / name, status=1).stderr
        assert f"{name}: invalid profile: a site repeats the operation size 8" in message


def test_sparse_keeps_every_record_of_a_name_that_ran(tmp_path):
    (tmp_path / "in").write_text("f\n1\n1\n0\n\nf\n2\n1\n3\n\nidle\n1\n1\n0\n")
    call("merge", "--sparse", tmp_path / "in", "-o", tmp_path / "out")
    assert list(profcore.read(tmp_path / "out").instr) == [record("f", 0), record("f", 3, hash=2)]


@pytest.mark.parametrize(
    ("other", "kind"),
    [("v10", "a front-end profile"), ("v10-single-byte", "a single-byte profile")],
)
def test_kinds_that_would_add_up_to_nonsense_are_refused(other, kind):
    inputs = [FIXTURES / "v10-ir.profraw", FIXTURES / f"{other}.indexed"]
    for ordered in (inputs, inputs[::-1]):
        with pytest.raises(profcore.IncompatibleProfiles, match=kind) as caught:
            profcore.merge(ordered)
        assert all(str(path) in str(caught.value) for path in inputs)
