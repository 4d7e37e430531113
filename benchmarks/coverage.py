"""`coverage` and the HTML report, beside llvm-cov's own."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterator

from benchmarks.measure import PROFLENS, Cost, Row, agree, in_turns, run, slower
from benchmarks.workload import COV, Workload


def coverage(load: Workload) -> Iterator[Row]:
    printed, lcov, page, pages = (
        load.scratch / name for name in ("coverage.json", "peer.out", "report.html", "pages")
    )
    theirs = load.app, f"-instr-profile={load.indexed}"

    def ours(*arguments: object) -> Cost:
        """All commands share a cache, so the build is known from the first on."""
        cache = f"PROFLENS_CACHE_DIR={load.scratch / 'cache-of-coverage'}"
        inputs = "--root", load.sources, "--profiles", load.indexed, "--binaries", load.app
        return run("env", cache, *PROFLENS, *arguments, *inputs, output=printed)

    def show() -> Cost:
        shutil.rmtree(pages, ignore_errors=True)
        return run(COV, "show", "-format=html", *theirs, "-o", pages)

    ours("coverage", "--json")
    run(COV, "export", "-format=lcov", *theirs, output=lcov)
    with lcov.open() as rows:
        ran = [not row.endswith(",0\n") for row in rows if row.startswith("DA:")]
    lines = json.loads(printed.read_text())["total"]["lines"]
    agree("coverage", lines, {"covered": sum(ran), "total": len(ran)})
    costs = in_turns(
        [
            lambda: ours("coverage"),
            lambda: run(COV, "report", *theirs),
            lambda: ours("export", "--format=html", "-o", page),
            show,
        ],
        load.rounds,
    )
    summary, report, html, shown = (cost.in_cpu() for cost in costs)
    for row in (
        slower("`coverage`, with a known build (CPU)", summary, report, 1),
        slower("the HTML report, with a known build (CPU)", html, shown, 1),
    ):
        yield row if load.functions >= 200_000 else row._replace(target="")
