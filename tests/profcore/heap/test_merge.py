import pickle
import random
from functools import reduce
from itertools import permutations

import pytest

from profcore import WeightedInput
from profcore.heap import indexed
from profcore.heap.classify import ThresholdFlags, Thresholds, classify
from profcore.heap.merge import Merger, merged
from profcore.heap.model import Allocation, Frame, HeapProfile, Record
from profcore.heap.options import HeapOptions
from profcore.heap.stats import VERDICT_FIELDS, Stats, add, weighted
from tests.support.builds import run_heap
from tests.support.heap import (
    EVERYTHING,
    block,
    example,
    llvm_merge,
    llvm_show,
    our_merge,
    read_heap,
    yaml_profile,
)


def sizes(profile, times=1):
    return {
        stack: (times * stats.alloc_count, times * stats.total_size)
        for stack, (stats, _) in profile.contexts.items()
    }


def only_stats(path):
    ((stats, _),) = read_heap(path).contexts.values()
    return stats


@pytest.fixture(scope="module")
def runs(heap_workspace, tmp_path_factory):
    """Two runs of one program, each in every form."""
    folder = tmp_path_factory.mktemp("runs")
    binary, _ = example(heap_workspace)
    forms = []
    for number in range(2):
        raw = run_heap(binary, folder / f"raw{number}")
        made = llvm_merge(folder / f"indexed{number}", raw, f"--profiled-binary={binary}")
        (text := folder / f"{number}.yaml").write_text(llvm_show(made))
        forms.append({"raw": raw, "indexed": made, "yaml": text})
    return binary, *forms


@pytest.mark.parametrize(
    "forms", ["raw raw", "indexed indexed", "yaml yaml", "raw indexed", "raw yaml", "indexed yaml"]
)
def test_two_runs_have_twice_the_blocks_in_either_order(tmp_path, runs, forms):
    binary, *both = runs
    inputs = [run[form] for run, form in zip(both, forms.split(), strict=True)]
    options = {"memprof_full_schema": forms == "raw raw"}
    assert not our_merge(tmp_path / "ab", inputs, binary, **options)
    our_merge(tmp_path / "ba", inputs[::-1], binary, **options)
    assert (tmp_path / "ab").read_bytes() == (tmp_path / "ba").read_bytes()
    assert sizes(read_heap(tmp_path / "ab")) == sizes(read_heap(both[0]["indexed"]), times=2)
    assert "Total contexts: 16\n#   Total cold contexts: 9" in llvm_show(tmp_path / "ab")


def test_llvms_appended_runs_are_added_when_read(tmp_path, runs):
    binary, first, second = runs
    flags = ("--num-threads=2", f"--profiled-binary={binary}")
    appended = llvm_merge(tmp_path / "appended", first["raw"], second["raw"], *flags)
    profile = read_heap(appended)
    times = sum(len(r.allocations) for r in profile.records.values()) // 36  # Its threads race.
    assert sizes(profile) == sizes(read_heap(first["indexed"]), times)


def test_contexts_are_weighted_and_added_before_they_are_classified(tmp_path):
    cold = yaml_profile(tmp_path / "cold.yaml", (["f:1:2"], block(lifetime=300_000)))
    brief = yaml_profile(tmp_path / "brief.yaml", (["f:1:2"], block(lifetime=0)))
    for weight, verdict in ((1, "notcold"), (2, "cold")):
        our_merge(tmp_path / "out", [WeightedInput(cold, weight), brief])
        stats = only_stats(tmp_path / "out")
        assert (stats.alloc_count, stats.total_size) == (weight + 1, 64 * (weight + 1))
        assert classify(stats, Thresholds()) == verdict


def test_an_overflow_keeps_the_averages(tmp_path):
    path = yaml_profile(tmp_path / "a.yaml", (["f:1:2"], block(lifetime=150_000)))
    (problem,) = our_merge(tmp_path / "out", [WeightedInput(path, 1 << 33)])
    assert (problem.code, problem.message[:10]) == ("heap-overflow", "AllocCount")
    stats = only_stats(tmp_path / "out")
    assert stats.alloc_count == 0xFFFF_FFFF
    assert stats.total_lifetime / stats.alloc_count == 150_000


def test_statistics_add_in_any_order():
    rng = random.Random(0)
    for _ in range(50):
        three = [
            Stats(*(rng.randrange(3) for _ in range(27)), (1,) * rng.randrange(3)) for _ in range(3)
        ]
        assert len({reduce(add, order) for order in permutations(three)}) == 1
        once = three[0]._replace(access_histogram=0)
        assert weighted(once, 3) == reduce(add, [once] * 3)


def test_partial_merges_give_the_same_bytes(tmp_path, runs):
    binary, first, second = runs
    (one := tmp_path / "1.yaml").write_text(EVERYTHING, "utf-8")
    other = EVERYTHING.replace("0x100", "0x9").replace("table", "unused").replace("0xdead", "0x")
    (two := tmp_path / "2.yaml").write_text(other, "utf-8")
    profiles = [read_heap(path, binary) for path in (first["raw"], second["indexed"], one, two)]
    written = set()
    for number, order in enumerate(permutations(profiles)):
        halves = Merger(), Merger()
        for place, profile in enumerate(order):
            halves[place < number % 5].add(profile, 2)
        halves[0].absorb(pickle.loads(pickle.dumps(halves[1])))
        result, _ = halves[0].finish()
        written.add(
            tuple(indexed.write(result, HeapOptions(memprof_version=v))[0](0) for v in (1, 2, 4))
        )
    assert len(written) == 1
    assert result.data_accesses.sampled[101010].total == 800
    assert result.data_accesses.cold_symbols == ("a$b",)  # One run saw `unused` in use.
    assert [len(set(c)) for each in result.calls.values() for c in each.values() if c] == [5, 5]


def test_a_function_inlined_into_itself_counts_once():
    allocation = Allocation((Frame(1, 1, 1, True), Frame(1, 2, 1, False)), Stats(5))
    profile = HeapProfile({1: Record([allocation] * 2, [])}, VERDICT_FIELDS)
    assert sizes(profile) == {allocation.stack: (5, 0)}
    assert merged(profile).records == profile.records


@pytest.mark.parametrize(
    "fields",
    [
        block(lifetime=200_000, density=4),
        block(lifetime=199_999),
        block(density=5),
        block(count=3, lifetime=900_000, density=14),
        block(count=1000, lifetime=199_999_999),  # Cold only once rounded to 32 bits.
        block(count=1 << 25, lifetime=1 << 50, density=(5 << 25) - 1),
        block(density=100_000),
        block(density=100_001),
    ],
)
@pytest.mark.parametrize("hot", [False, True])
def test_the_summary_agrees_with_llvm_on_the_thresholds(tmp_path, fields, hot):
    path = yaml_profile(tmp_path / "a.yaml", (["f:1:2"], fields))
    flags = ["--memprof-version=4", *["--memprof-use-hot-hints"] * hot]
    theirs = read_heap(llvm_merge(tmp_path / "out", path, *flags)).stored_summary
    assert read_heap(path).summary(ThresholdFlags(memprof_use_hot_hints=hot).thresholds) == theirs
