"""Run every job at each size, check that the answers agree, and print the ratios."""

from __future__ import annotations

import argparse
import compileall
import tempfile
from pathlib import Path

from benchmarks import comparing, counts, coverage, editor, recordings, terminal
from benchmarks.measure import Cost, Row
from benchmarks.workload import Workload

REPOSITORY = Path(__file__).parents[1]
JOBS = {
    job.__name__: job
    for job in (
        editor.first_hover,
        terminal.annotate,
        terminal.merge_raw,
        terminal.merge_values,
        terminal.merge_indexed,
        counts.export,
        counts.export_macros,
        counts.hot_lines,
        counts.many_programs,
        comparing.save_and_diff,
        coverage.coverage,
        terminal.merge_heap,
        terminal.merge_samples,
        editor.busy_hover,
        editor.one_more_run,
        editor.reopen,
    )
}
HEADING = "| job | ours | beside | time | memory | target |\n|---|---|---|---|---|---|"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--functions", type=int, nargs="+", default=[20_000, 200_000])
    parser.add_argument("--jobs", nargs="+", choices=[*JOBS, "discovery", "perf"])
    parser.add_argument("--rounds", type=int, default=3, help="runs of each job, for a median")
    parser.add_argument("--workloads", type=Path, default=REPOSITORY / "build" / "workloads")
    options = parser.parse_args()
    jobs = options.jobs or [*JOBS, "discovery", "perf"]
    for package in ("profcore", "server"):
        compileall.compile_dir(REPOSITORY / package, quiet=1)

    smaller: dict[str, Cost] = {}
    for functions in options.functions if JOBS.keys() & jobs else ():
        print(f"\n{functions:,} functions\n\n{HEADING}")
        growth = []
        with tempfile.TemporaryDirectory() as scratch:
            folder = options.workloads.resolve() / str(functions)
            load = Workload(functions, folder, Path(scratch).resolve(), options.rounds)
            for row in (row for name in jobs if name in JOBS for row in JOBS[name](load)):
                print(_format(row), flush=True)
                if row.ours.peak_bytes and not row.job.startswith(" "):
                    before = smaller.setdefault(row.job, row.ours)
                    growth += [(row.job, before, row.ours)] * (before is not row.ours)
        _print_growth(growth)
    if "discovery" in jobs:
        with tempfile.TemporaryDirectory() as scratch:
            print(f"\n{HEADING}\n{_format(terminal.discovery(Path(scratch).resolve(), 7))}")
    if "perf" in jobs:
        with tempfile.TemporaryDirectory() as scratch:
            print(f"\n{HEADING}")
            for row in recordings.rows(Path(scratch).resolve(), options.rounds):
                print(_format(row), flush=True)


def _format(row: Row) -> str:
    ratio = row.peer.seconds / row.ours.seconds
    time = f"{ratio:.1f}× faster" if ratio >= 1 else f"{1 / ratio:.1f}× slower"
    memory = f"{row.ours.peak_bytes / row.peer.peak_bytes:.2f}×" if row.peer.peak_bytes else ""
    target = f"{row.target}: {'met' if row.met else '**missed**'}" if row.target else ""
    return f"| {row.job} | {_cost(row.ours)} | {_cost(row.peer)} | {time} | {memory} | {target} |"


def _cost(cost: Cost) -> str:
    time = f"{cost.seconds:.2f} s" if cost.seconds >= 0.1 else f"{1000 * cost.seconds:.1f} ms"
    return f"{time}, {cost.peak_bytes / 1e6:,.0f} MB" if cost.peak_bytes else time


def _print_growth(growth: list[tuple[str, Cost, Cost]]) -> None:
    if growth:
        print("\n| growth from the first size | time | memory |\n|---|---|---|")
    for job, before, after in growth:
        print(f"| {job} | {after[0] / before[0]:.1f}× | {after[1] / before[1]:.1f}× |")


if __name__ == "__main__":
    main()
