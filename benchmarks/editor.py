"""Jobs of a running server."""

from __future__ import annotations

import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.client import Editor, folder_of
from benchmarks.measure import Cost, Row, faster, in_turns, run
from benchmarks.workload import COV, PROFDATA, Workload


def first_hover(load: Workload) -> Iterator[Row]:
    line, count = _hottest(load, load.indexed)
    merged = load.scratch / "peer.out"

    def serve() -> Cost:
        with _open(load, _new_cache(load)) as editor:
            return Cost(editor.hover_until(line, count) - editor.started, editor.peak_bytes())

    def merge_and_show() -> Cost:
        merging = run(PROFDATA, "merge", *load.runs(), "-o", merged)
        return merging.then(run(COV, "show", load.app, f"-instr-profile={merged}", load.one_file))

    job = "server start to first hover, from 100 raw files"
    ours, peer = in_turns([serve, merge_and_show], load.rounds)
    yield faster(job, ours, peer, 6) if load.functions >= 200_000 else Row(job, ours, peer)


def busy_hover(load: Workload) -> Iterator[Row]:
    line, count = _hottest(load, load.indexed)

    def timed_hover() -> float:
        time.sleep(0.005)
        start = time.perf_counter()
        editor.hover(line)
        return time.perf_counter() - start

    with _open(load, _new_cache(load)) as editor:
        editor.hover_until(line, count)
        idle = [timed_hover() for _ in range(500)]
        job, busy = editor.ask("proflens/view", view="hotLines"), []
        while job not in editor.answers:
            busy.append(timed_hover())
    during, before = (Cost(statistics.quantiles(times, n=20)[-1]) for times in (busy, idle))
    met = during.seconds <= before.seconds + 0.010
    yield Row("hover (95th percentile) in a whole-program job", during, before, "within 10 ms", met)


def one_more_run(load: Workload) -> Iterator[Row]:
    extra, arrivals = load.runs()[0], load.scratch / "arrivals"
    arrivals.mkdir()
    run(PROFDATA, "merge", load.indexed, extra, "-o", load.scratch / "101.profdata")
    line, before = _hottest(load, load.indexed)
    after = load.true_counts(load.scratch / "101.profdata")[line]
    arrived = arrivals / "extra.profraw"

    def arrive() -> Cost:
        arrived.unlink(missing_ok=True)
        shutil.copyfile(extra, load.scratch / "extra")
        with _open(load, _new_cache(load), arrivals) as editor:
            editor.hover_until(line, before)
            start = time.perf_counter()
            (load.scratch / "extra").rename(arrived)
            created = {"uri": arrived.as_uri(), "type": 1}
            editor.tell("workspace/didChangeWatchedFiles", changes=[created])
            return Cost(editor.hover_until(line, after) - start)

    def afresh() -> Cost:
        """In a server that is already up, so that Python's start does not count."""
        with Editor([load.sources], load.one_file, _new_cache(load)) as editor:
            editor.hover(line)
            start = time.perf_counter()
            added = [folder_of(root) for root in (load.kind("coverage"), arrivals)]
            event = {"added": added, "removed": []}
            editor.tell("workspace/didChangeWorkspaceFolders", event=event)
            return Cost(editor.hover_until(line, after) - start)

    one_more, all_of_them = in_turns([arrive, afresh], load.rounds_if_short)
    yield faster("one more run arrives beside 100", one_more, all_of_them, 5)


def reopen(load: Workload) -> Iterator[Row]:
    line, count = _hottest(load, load.indexed)
    cache = load.scratch / "kept-cache"

    def opening() -> Cost:
        with _open(load, cache) as editor:
            return Cost(editor.hover_until(line, count) - editor.initialized)

    def first_opening() -> Cost:
        shutil.rmtree(cache, ignore_errors=True)
        return opening()

    first, again = in_turns([first_opening, opening], load.rounds_if_short)
    yield faster("reopening an unchanged workspace (cached)", again, first, 3)


def _open(load: Workload, cache: Path, *more_roots: Path) -> Editor:
    return Editor([load.sources, load.kind("coverage"), *more_roots], load.one_file, cache)


def _new_cache(load: Workload) -> Path:
    return Path(tempfile.mkdtemp(dir=load.scratch))


def _hottest(load: Workload, profile: Path) -> tuple[int, int]:
    return max(load.true_counts(profile).items(), key=lambda entry: entry[1])
