"""The fuzzer's targets on seeded truncations and mutations, without atheris."""

import pytest

import profcore
from tests.fuzz.targets import TARGETS
from tests.support.damage import damaged

MUTANTS = 60
PLACED = [name for name in TARGETS if name.startswith("placed-")]


@pytest.mark.parametrize("name", TARGETS)
def test_damage_gives_a_result_or_our_own_error(name, tmp_path):
    target = TARGETS[name]
    seeds = target.seeds()
    assert seeds
    for number, seed in enumerate(seeds):
        for data in (seed, *damaged(seed, max(3, MUTANTS // len(seeds)), number)):
            target.wholly(data, tmp_path)


@pytest.mark.parametrize("name", ["coverage", "perf", "saved", "remap", "wasm", *PLACED])
def test_whole_seeds_reach_the_source_lines(name, tmp_path):
    TARGETS[name].use(TARGETS[name].seeds()[0], tmp_path)
    snapshot = profcore.Workspace([tmp_path]).snapshot
    assert snapshot.report(snapshot.files()[0]).lines


@pytest.mark.parametrize("name", PLACED)
def test_whole_seeds_reach_the_source_lines_in_memory_too(name):
    assert TARGETS[name].read(TARGETS[name].seeds()[0]).lines


@pytest.mark.parametrize("name", [name for name in TARGETS if name not in ("instr", "heap")])
def test_no_whole_seed_is_refused(name):
    for seed in TARGETS[name].seeds():
        TARGETS[name].read(seed)
