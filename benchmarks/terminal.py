"""Jobs that one command does."""

from __future__ import annotations

import hashlib
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.measure import PROFLENS, Row, agree, faster, in_turns, run, slower, within
from benchmarks.workload import COV, PROFDATA, Workload
from tests.support.heap import unordered


def annotate(load: Workload) -> Iterator[Row]:
    job = "annotate one .cpp from an indexed profile"
    command = (*PROFLENS, "annotate", *_workspace(load), load.one_file)
    ours, peer = in_turns(
        [
            lambda: run(*command),
            lambda: run(COV, "show", load.app, f"-instr-profile={load.indexed}", load.one_file),
        ],
        max(5, load.rounds),
    )
    run(*command, "--json", output=load.scratch / "report.json")
    lines = json.loads((load.scratch / "report.json").read_text())["lines"]
    counts = {line["line"]: line["count"] for line in lines if "count" in line}
    agree(job, counts, load.true_counts(load.indexed))
    met = peer.seconds >= 5 * ours.seconds and peer.peak_bytes >= 4 * ours.peak_bytes
    target = ("5× faster, in ¼ of the memory", met) if load.functions >= 200_000 else ()
    yield Row(job, ours, peer, *target)


def merge_raw(load: Workload) -> Iterator[Row]:
    yield from _merge_runs(load, "coverage", "merge 100 raw files", 8)
    output = load.scratch / "ours.profdata"
    many, few = (run(*PROFLENS, "merge", *load.runs()[:n], "-o", output) for n in (100, 10))
    yield Row("  beside our merge of 10", many, few, "flat memory", many[1] < 1.1 * few[1])


def merge_values(load: Workload) -> Iterator[Row]:
    yield from _merge_runs(load, "pgo", "merge 100 raw files with value profiles", 3)


def _merge_runs(load: Workload, kind: str, job: str, times: int) -> Iterator[Row]:
    runs, mine, theirs = load.runs(kind), load.scratch / "ours.out", load.scratch / "peer.out"
    ours, peer, default = in_turns(
        [
            lambda: run(*PROFLENS, "merge", *runs, "-o", mine),
            lambda: run(PROFDATA, "merge", "-j", "1", *runs, "-o", theirs),
            lambda: run(PROFDATA, "merge", *runs, "-o", theirs),
        ],
        load.rounds_if_short,
    )
    agree(job, *(_printed(load, "merge", "--text", path, "-o", "-") for path in (mine, theirs)))
    yield faster(job, ours, peer, times)
    yield Row("  beside its default threads", ours, default)


def merge_indexed(load: Workload) -> Iterator[Row]:
    inputs = [load.scratch / f"{index}.profdata" for index in range(10)]
    for raw, indexed in zip(load.runs(), inputs, strict=False):
        run(PROFDATA, "merge", raw, "-o", indexed)
    yield _convert(load, "merge 10 indexed files", (2, 1), inputs, ("merge", "--text", "-o", "-"))


def merge_heap(load: Workload) -> Iterator[Row]:
    arguments = (load.runs("memprof")[0], f"--profiled-binary={load.kind('memprof') / 'app'}")
    yield _convert(load, "one raw heap file to indexed", (2, 1.5), arguments, ("show", "--memory"))


def merge_samples(load: Workload) -> Iterator[Row]:
    arguments = ("--sample", "--extbinary", load.kind("sample") / "profile.txt")
    as_text = ("merge", "--sample", "--text", "-o", "-")
    yield _convert(load, "sample text to extbinary", (1.25, 1), arguments, as_text)


def _convert(
    load: Workload,
    job: str,
    times: tuple[float, float],
    arguments: Sequence[object],
    printing: Sequence[str],
) -> Row:
    """`times` has the target for the smaller program, and for the larger."""
    mine, theirs = load.scratch / "ours.out", load.scratch / "peer.out"
    ours, peer = in_turns(
        [
            lambda: run(*PROFLENS, "merge", *arguments, "-o", mine),
            lambda: run(PROFDATA, "merge", *arguments, "-o", theirs),
        ],
        load.rounds,
    )
    agree(job, *(_printed(load, *printing, path) for path in (mine, theirs)))
    return within(job, ours, peer, times[load.functions >= 200_000])


def discovery(scratch: Path, rounds: int) -> Row:
    """Sources, and beside them what a build leaves: 200,000 files in 10,000 folders."""
    suffixes = (".cpp", ".h", ".cpp.o", ".cpp.o.d", ".cpp", ".h", ".txt", ".json", ".py", ".dat")
    tree = scratch / "tree"
    for index in range(10_000):
        folder = tree / f"a{index // 500}" / f"b{index // 20}" / f"c{index}"
        folder.mkdir(parents=True)
        for number in range(20):
            (folder / f"file{number}{suffixes[number % len(suffixes)]}").touch()
    (folder / "last.profraw").touch()
    status = scratch / "status.json"
    ours, peer = in_turns(
        [
            lambda: run(*PROFLENS, "status", "--json", "--root", tree, output=status),
            lambda: run("find", tree, "-name", "*.profraw", output=scratch / "found"),
        ],
        rounds,
    )
    named = [problem.get("path") for problem in json.loads(status.read_text())["problems"]]
    agree("discovery", list(filter(None, named)), (scratch / "found").read_text().split("\n")[:-1])
    return slower("`status` on a tree of 200,000 files, beside `find`", ours, peer, 3)


def _workspace(load: Workload) -> tuple[object, ...]:
    return "--root", load.sources, "--root", load.indexed.parent, "--binaries", load.app


def _printed(load: Workload, *arguments: object) -> bytes:
    """A digest of what llvm-profdata makes of a file."""
    printed = load.scratch / "printed"
    run(PROFDATA, *arguments, output=printed)
    if not printed.stat().st_size:
        sys.exit(f"{arguments} printed nothing")
    if "--memory" in arguments:  # LLVM lists sites as the raw file does, and we by content.
        return repr(unordered(printed.read_text())).encode()
    with printed.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()
