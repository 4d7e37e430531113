"""Merges on several cores."""

import random
import sys

import psutil
import pytest

import profcore
from profcore import processes
from profcore.binary.locate import Places
from profcore.kinds.options import WriteOptions
from profcore.merging import shards
from profcore.merging.plan import plan_merge
from tests.support.merging import FRONT_END, IR, TEMPORAL, mixed_inputs, shared_runs, write_counts


@pytest.fixture
def started(monkeypatch):
    """Any work is worth a helper, and none is a fork. Gives the helpers that were started."""
    monkeypatch.setattr(shards, "MIN_SHARD_SECONDS", 1e-9)
    for module in (shards, processes):
        monkeypatch.setattr(module, "can_fork", lambda: False)
    start, children = processes.Child, []
    monkeypatch.setattr(
        processes, "Child", lambda *a, **k: children.append(start(*a, **k)) or children[-1]
    )
    yield children
    assert not any(psutil.pid_exists(child.pid) for child in children)


def merged_bytes(inputs, path, **options):
    total = profcore.merge(inputs, **options)
    profcore.write(total, path)
    return path.read_bytes(), total.problems


def sample_inputs(folder):
    rng = random.Random(1)
    for n in range(9):
        lines = (f"f{rng.randrange(4)}:{n}:1\n {rng.randrange(3)}: 7 g:{n}\n" for _ in range(3))
        (folder / f"{n}.afdo").write_text("".join(lines))
        yield profcore.WeightedInput(folder / f"{n}.afdo", n + 1)


@pytest.mark.parametrize("kind", ["counts and heap", "samples"])
def test_threads_and_order_change_no_byte(
    tmp_path_factory, heap_workspace, tmp_path, started, monkeypatch, kind
):
    if kind == "samples":
        inputs = list(sample_inputs(tmp_path))
    else:
        inputs = mixed_inputs(tmp_path_factory, heap_workspace, tmp_path)
    started.clear()  # Making the inputs took a merge.
    cut = b"main:5:1\n 1: 5\n 2" if kind == "samples" else b"\xfflprofi\x81\x0d" + bytes(200)
    (tmp_path / "cut").write_bytes(cut)
    inputs.append(tmp_path / "cut")
    expected = merged_bytes(inputs, tmp_path / "out", threads=1, failure_mode="all")
    assert any("left out" in problem.message for problem in expected[1])
    assert not started

    # The helpers must do the work: this process could quietly make up for them.
    merged_here = []
    monkeypatch.setattr(shards, "reuse_large_buffers", lambda: merged_here.append(1))
    for threads in (2, 4):
        random.Random(threads).shuffle(inputs)
        steps = []
        options = {"failure_mode": "all", "progress": lambda *step, to=steps: to.append(step)}
        assert merged_bytes(inputs, tmp_path / "out", threads=threads, **options) == expected
        assert steps[-1][0] == steps[-1][1]
    assert len(started) >= 3
    assert len(merged_here) == 2


def test_profiles_that_do_not_mix_are_refused_wherever_they_meet(tmp_path, started):
    front_end = write_counts(tmp_path / "fe", f=1)
    ir = write_counts(tmp_path / "ir", ":ir\n", f=1)
    for inputs in ([front_end, ir], [front_end] * 3 + [ir]):
        with pytest.raises(profcore.IncompatibleProfiles) as caught:
            profcore.merge(inputs, threads=2, failure_mode="warn")
        assert all(str(path) in str(caught.value) for path in inputs)
    assert len(started) == 2


@pytest.mark.parametrize("fault", ["killed", "cannot start"])
def test_the_share_of_a_lost_helper_is_not_lost(tmp_path, started, monkeypatch, fault):
    if fault == "cannot start":
        monkeypatch.setattr(sys, "executable", str(tmp_path / "no-python"))
    inputs = [write_counts(tmp_path / "a", f=1)] * 10
    total = profcore.merge(inputs, threads=2, progress=lambda *_: [p.kill() for p in started])
    assert [record.counts for record in total.instr] == [(10,)]
    assert len(started) == (fault == "killed")


def test_a_helper_imports_nothing_from_the_current_folder(tmp_path, started, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pickle.py").write_text("open('imported', 'w')")
    profcore.merge([write_counts(tmp_path / "a", f=1)] * 2, threads=2)
    assert started
    assert not (tmp_path / "imported").exists()


def test_only_work_that_is_worth_it_is_shared(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(shards, "can_fork", lambda: False)
    monkeypatch.setattr(shards, "map_reduce", lambda _, split, *__: split)

    def shares_of(builds, size):
        runs = (shared_runs(tmp_path_factory, flags) / "one.profraw" for flags in builds)
        sources = plan_merge(map(profcore.WeightedInput, runs), None, None).inputs
        sized = [source._replace(size=size + source.size) for source in sources]
        return len(shards.merge_on_cores(sized, shards.Setup(Places(), WriteOptions()), 3, None))

    assert shares_of([IR, TEMPORAL, FRONT_END], 0) == 1
    assert shares_of([IR] * 100, 3_000_000) == 1
    assert shares_of([IR, TEMPORAL, FRONT_END], 30_000_000) == 3
