"""Each case runs in a process of its own, since pytest's has threads and should not fork."""

import contextlib
import re
import sys

import pytest

from profcore.wire.names import md5_64
from tests.support.merging import FRONT_END, IR, TEMPORAL, call, shared_runs
from tests.support.raw_profiles import raw_profile, record
from tests.support.tools import execute
from tests.support.workspaces import LOOP_BODY, loop, project

PRELUDE = """
import operator, os, time
from profcore.processes import deal_to_forks, map_reduce, shards_for_forks
os.environ["OPENBLAS_NUM_THREADS"] = "1"
parent = os.getpid()
def in_fork():
    if os.getpid() != parent:
        open("forked", "w").close()
    return os.getpid() != parent
def wait_for(name):
    while not os.path.exists(name):
        time.sleep(0.01)
def map_on_three(work, items):
    return map_reduce(lambda shard: [*map(work, shard)], shards_for_forks(items, 3), operator.add)
"""
# `failure` is what a fork does after adding a file. The parent waits until a fork has had one.
MERGE = """
import sys
from profcore.merging import run, shards
from proflens.cli import main
from profcore.instr import merge as counts
shards.MIN_FORK_SECONDS = 1e-9
counts.MAX_OPEN_LAYOUTS = counts.ROOM_FOR_INPUTS = {layouts}
add, counting, steps = shards.PartialMerge.add, run._counting, [0]
shards.PartialMerge.add = lambda *a: (add(*a), {failure} if in_fork() else wait_for("forked"))
run._counting = lambda _, total: counting(lambda done, _: steps.append(done), total)
status = main(["merge", "-j3", "--failure-mode=all", *sys.argv[1:]])
print(status, steps == sorted(steps), steps[-1], os.path.exists("forked"))
"""
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def printed(folder, script):
    return execute([sys.executable, "-c", PRELUDE + script], cwd=folder).stdout.split()


def test_results_keep_their_order(tmp_path):
    script = """
items, helped = zip(*map_on_three(lambda n: (n, in_fork()), range(300)))
print(items == tuple(range(300)), any(helped))"""
    assert printed(tmp_path, script) == ["True", "True"]


@pytest.mark.parametrize("failure", ["os.kill(os.getpid(), 9)", "1 / 0"])
def test_the_share_of_a_helper_that_fails_is_not_lost(tmp_path, failure):
    script = f"print(*map_on_three(lambda n: {failure} if in_fork() else n, range(300)))"
    assert printed(tmp_path, script) == list(map(str, range(300)))


def test_an_error_reaches_the_caller_and_leaves_no_helper(tmp_path):
    script = """
try:
    list(map_on_three(lambda n: time.sleep(999) if in_fork() else 1 // 0, range(300)))
except ZeroDivisionError:
    try:
        os.wait()
    except ChildProcessError:
        print("none")"""
    assert printed(tmp_path, script) == ["none"]


def test_a_process_with_threads_does_not_fork(tmp_path):
    script = """
import threading
threading.Thread(target=time.sleep, args=(999,), daemon=True).start()
os.fork = None
print(*map_on_three(abs, range(-9, 0)))"""
    assert printed(tmp_path, script) == list("987654321")


def test_forks_end_soon_after_their_parent_is_killed(tmp_path):
    # Each would go on for an hour, and the test waits until all have closed standard output.
    script = """
def work(n):
    in_fork() or os.kill(parent, 9)
    time.sleep(3600)
map_on_three(work, range(3))"""
    execute([sys.executable, "-c", PRELUDE + script], cwd=tmp_path, status=-9, timeout=120)


def test_a_fork_takes_the_items_that_a_busy_parent_leaves(tmp_path):
    # Each process waits for the other, and the fork goes on first.
    script = """
def work(items):
    in_fork() and wait_for("started")
    done = []
    for n in items:
        done.append((n, in_fork()))
        open("started", "w").close()
        in_fork() or wait_for("finished")
    open("finished", "w").close()
    return done
steps = []
done = deal_to_forks(work, range(100), 2, operator.add, steps.append)
print(done == [(n, n > 0) for n in range(100)], sum(steps))"""
    assert printed(tmp_path, script) == ["True", "100"]


def merges_as_one_process(folder, inputs, failure="None", layouts=256):
    """Return its warnings."""
    script = PRELUDE + MERGE.format(failure=failure, layouts=layouts)
    done = execute([sys.executable, "-c", script, *inputs, "-o", folder / "shared"], cwd=folder)
    assert done.stdout.split() == ["0", "True", str(len(inputs)), "True"]
    with contextlib.chdir(folder):
        alone = call("merge", "-j1", "--failure-mode=all", *inputs, "-o", folder / "alone")
    assert (folder / "shared").read_bytes() == (folder / "alone").read_bytes()
    assert done.stderr == alone.stderr
    return done.stderr


@pytest.mark.parametrize("flags", [FRONT_END, IR, TEMPORAL], ids=["counts", "values", "traces"])
@pytest.mark.parametrize("failure", ["None", "os.kill(os.getpid(), 9)", "1 / 0"])
def test_forks_share_the_runs_of_one_build(tmp_path_factory, tmp_path, flags, failure):
    runs = sorted(shared_runs(tmp_path_factory, flags).glob("*.profraw"))
    (tmp_path / "cut").write_bytes(runs[0].read_bytes()[:200])
    inputs = [f"--weighted-input={n},{runs[n % 2]}" for n in range(1, 300)]
    inputs.append(f"--weighted-input=1,{tmp_path / 'cut'}")
    assert "cut: left out" in merges_as_one_process(tmp_path, inputs, failure)


@pytest.mark.parametrize("flags", [FRONT_END, IR, TEMPORAL], ids=["counts", "values", "traces"])
def test_forks_leave_the_names_to_their_parent(tmp_path_factory, tmp_path, flags):
    run = shared_runs(tmp_path_factory, flags) / "one.profraw"
    decoded = "any('_named' in vars(each.layout) for each in a[0]._mergers['instr']._open_sums())"
    merges_as_one_process(tmp_path, [run] * 300, f"open(str({decoded}), 'w')")
    assert [(tmp_path / name).exists() for name in ("False", "True")] == [True, False]


@pytest.mark.parametrize("damaged", [range(0, 40, 2), range(1, 40), range(39), range(3, 40, 7)])
@pytest.mark.parametrize("layouts", [256, 1], ids=["held open", "added up early"])
def test_each_run_with_damaged_names_is_reported(tmp_path, damaged, layouts):
    for n in range(40):
        data = raw_profile([record("main", n, hash=n % 3)])
        (tmp_path / f"{n}").write_bytes(data.replace(b"main", b"pain") if n in damaged else data)
    warnings = merges_as_one_process(
        tmp_path, [tmp_path / f"{n}" for n in range(40)], layouts=layouts
    )
    assert sorted(map(int, re.findall(r"(\d+): left out.*no name", warnings))) == list(damaged)


@pytest.mark.parametrize("failure", ["None", "os.kill(os.getpid(), 9)"])
def test_forks_share_the_runs_of_a_workspace(tmp_path, failure):
    source = project(tmp_path, times=0)
    runs = [loop(tmp_path / "build/app", tmp_path / f"{n}.profraw", n) for n in range(1, 21)]
    data = runs[-1].read_bytes()
    guid = md5_64(b"main").to_bytes(8, "little")
    runs[-1].write_bytes(data.replace(guid, guid[::-1]))
    script = f"""
from profcore.instr.raw.runs import CounterSum
from profcore.kinds import raw_counts as runs
from profcore.workspace import Workspace
runs.MIN_BYTES_PER_PROCESS, runs.usable_cores = 1, lambda: 3
add = CounterSum.add
CounterSum.add = lambda *a: (add(*a), in_fork() and {failure})
report = Workspace(["."]).snapshot.report({str(source)!r})
print(*(line.counts.count for line in report.lines if line.line == {LOOP_BODY}))
print(*(problem.path.name for problem in report.problems))"""
    assert printed(tmp_path, script) == [str(sum(range(20))), "20.profraw"]
    assert (tmp_path / "forked").exists()
