"""`save` and `diff`, beside llvm-cov's export of the same program."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import PROFLENS, Cost, Row, agree, in_turns, run, slower
from benchmarks.workload import COV, PROFDATA, Workload


def save_and_diff(load: Workload) -> Iterator[Row]:
    """The sides are 10 runs and 100 runs, so nearly every line that ran has changed."""
    few = load.scratch / "few" / "few.profdata"
    few.parent.mkdir()
    run(PROFDATA, "merge", *load.runs()[:10], "-o", few)
    before, after, lcov, printed = (
        load.scratch / name for name in ("before.proflens", "after.proflens", "peer.out", "diff")
    )

    def save(output: Path, profile: Path) -> Cost:
        """All saves share a cache, so the build is known from the first on."""
        cache = f"PROFLENS_CACHE_DIR={load.scratch / 'cache-of-save'}"
        inputs = "--root", load.sources, "--profiles", profile, "--binaries", load.app
        return run("env", cache, *PROFLENS, "save", output, *inputs)

    save(before, few)
    saving, diffing, peer = in_turns(
        [
            lambda: save(after, load.indexed),
            lambda: run(*PROFLENS, "diff", before, after, "--json", output=printed),
            lambda: run(
                COV,
                "export",
                "-format=lcov",
                load.app,
                f"-instr-profile={load.indexed}",
                output=lcov,
            ),
        ],
        load.rounds,
    )
    with lcov.open() as rows:
        total = sum(int(row.partition(",")[2]) for row in rows if row.startswith("DA:"))
    agree("save and diff", json.loads(printed.read_text())["totals"]["after"]["count"], total)
    for row in (
        slower("`save`, with a known build", saving, peer, 2),
        slower("`diff` of two saved files", diffing, peer, 1),
    ):
        yield row if load.functions >= 200_000 else row._replace(target="")
