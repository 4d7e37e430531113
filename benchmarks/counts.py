"""Jobs on the line counts of a whole program, in CPU time, beside `llvm-cov export`."""

from __future__ import annotations

import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks import c_workloads
from benchmarks.client import Editor
from benchmarks.measure import PROFLENS, Cost, Row, agree, in_turns, run, within
from benchmarks.workload import COV, PROFDATA, Workload

Counts = dict[str, dict[int, int]]

_LCOV = ("export", "--format=lcov")


def export(load: Workload) -> Iterator[Row]:
    cold, known, top = (2.5, 0.6, 0.5) if load.functions >= 200_000 else (3, 1.25, 1.25)
    costs, peer = _on_one_program(load, load.sources, load.app, load.indexed)
    yield within("export lcov, nothing cached", costs[0], peer, cold)
    yield within("export lcov, a known build and a new profile", costs[1], peer, known)
    yield within("`top`, a known build and a new profile", costs[2], peer, top)


def export_macros(load: Workload) -> Iterator[Row]:
    if load.functions < 200_000:
        folder, profile = load.folder / "interpreter", load.scratch / "macros" / "all.profdata"
        app = c_workloads.interpreter(folder, load.functions)
        profile.parent.mkdir()
        run(PROFDATA, "merge", app.with_name("run.profraw"), "-o", profile)
        costs, peer = _on_one_program(load, folder / "src", app, profile)
        jobs = "export lcov of an interpreter made of macros", "  a known build", "  `top` of it"
        yield from (Row(job, c.in_cpu(), peer.in_cpu()) for job, c in zip(jobs, costs, strict=True))


def _on_one_program(
    load: Workload, sources: Path, app: Path, profile: Path
) -> tuple[list[Cost], Cost]:
    """A first export, then another and `top`, each after the profile has changed; and llvm-cov."""
    workspace = "--root", sources, "--root", profile.parent, "--binaries", app
    cache = load.scratch / "index-cache"
    first, again, top, theirs = (load.scratch / f"{name}.out" for name in range(4))

    def afresh() -> Cost:
        shutil.rmtree(cache, ignore_errors=True)
        return run(*PROFLENS, *_LCOV, *workspace, output=first, cache=cache)

    def on_new_profile(command: Sequence[str], output: Path) -> Cost:
        profile.touch()  # Nothing that was worked out from it is valid any more.
        return run(*PROFLENS, *command, *workspace, output=output, cache=cache)

    *ours, peer = in_turns(
        [
            afresh,
            lambda: on_new_profile(_LCOV, again),
            lambda: on_new_profile(["top"], top),
            lambda: _llvm_cov([app], profile, theirs),
        ],
        load.rounds,
    )
    expected = _counts(theirs)
    for output in (first, again):
        agree("export", _counts(output), expected)
    on_new_profile(["top", "--json"], top)
    agree("top", json.loads(top.read_text())["lines"][0]["count"], _largest(expected))
    return ours, peer


def hot_lines(load: Workload) -> Iterator[Row]:
    """The server already shows the list, from 100 runs. The open file is updated too."""
    folder, theirs = load.scratch / "live", load.scratch / "peer.out"
    folder.mkdir()
    peer = in_turns([lambda: _llvm_cov([load.app], load.indexed, theirs)], load.rounds)[0]
    counts, runs = _counts(theirs), load.runs()
    line, count = max(counts[str(load.one_file)].items(), key=lambda entry: entry[1])
    cache = Path(tempfile.mkdtemp(dir=load.scratch))
    with Editor([load.sources, load.kind("coverage"), folder], load.one_file, cache) as editor:
        editor.hover_until(line, count)
        editor.wait(editor.ask("proflens/view", view="hotLines"))
        costs = []
        for number in range(load.rounds):
            merged = load.scratch / "more.profdata"
            run(PROFDATA, "merge", load.indexed, *runs[: number + 1], "-o", merged)
            _llvm_cov([load.app], merged, theirs)
            counts, arrived = _counts(theirs), folder / f"more{number}.profraw"
            shutil.copyfile(runs[number], load.scratch / "extra")
            start = editor.cpu_seconds()
            (load.scratch / "extra").rename(arrived)
            created = {"uri": arrived.as_uri(), "type": 1}
            editor.tell("workspace/didChangeWatchedFiles", changes=[created])
            editor.hover_until(line, counts[str(load.one_file)][line], pause=0.1)
            first = editor.wait(editor.ask("proflens/view", view="hotLines"))["rows"][0]
            costs.append(editor.cpu_seconds() - start)
            agree("Hot Lines", counts[first["path"]][first["line"]], _largest(counts))
    ours = Cost(0, 0, sorted(costs)[len(costs) // 2])
    job = "a new run, until a running server's Hot Lines is right"
    yield within(job, ours, peer._replace(peak_bytes=0), 0.2 if load.functions >= 200_000 else 0.5)


def many_programs(load: Workload) -> Iterator[Row]:
    if load.functions >= 200_000:
        return
    folder = load.folder / "suite"
    programs = c_workloads.programs_with_one_library(folder, load.functions)
    merged, mine, theirs = (load.scratch / name for name in ("suite.profdata", "0.out", "1.out"))

    def merge_and_export() -> Cost:
        merging = run(PROFDATA, "merge", folder / "runs", "-o", merged)
        return merging.then(_llvm_cov(programs, merged, theirs))

    ours, peer = in_turns(
        [lambda: run(*PROFLENS, *_LCOV, "--root", folder, output=mine), merge_and_export],
        load.rounds,
    )
    # A merged file has one record for all 200 `main`s, so llvm-cov is right only on the library.
    found, expected = (
        {f: c for f, c in _counts(o).items() if "library" in f} for o in (mine, theirs)
    )
    job = f"export lcov of {len(programs)} test programs that share a library, from raw runs"
    agree(job, found, expected)
    yield within(job, ours, peer, 1)


def _llvm_cov(programs: Sequence[Path], profile: Path, output: Path) -> Cost:
    objects = (f"-object={program}" for program in programs[1:])
    arguments = "-format=lcov", programs[0], *objects, f"-instr-profile={profile}"
    return run(COV, "export", *arguments, output=output)


def _counts(lcov: Path) -> Counts:
    files: Counts = {}
    with lcov.open() as stream:
        for row in stream:
            if row.startswith("SF:"):
                lines = files[row[3:-1]] = {}
            elif row.startswith("DA:"):
                line, count = row[3:].split(",")
                lines[int(line)] = int(count)
    return files


def _largest(counts: Counts) -> int:
    return max(max(lines.values()) for lines in counts.values())
