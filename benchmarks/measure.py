"""Time and peak memory of whole processes."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

PROFLENS = (sys.executable, "-I", "-m", "proflens")

# A child's peak memory starts from its parent's, so a small process launches it.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
cpu = usage.ru_utime + usage.ru_stime
print(time.perf_counter() - start, usage.ru_maxrss * 1024, cpu, file=open(sys.argv[1], "w"))
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    seconds: float
    peak_bytes: float = 0
    cpu_seconds: float = 0  # Of the process and its children.

    def then(self, other: Cost) -> Cost:
        peak = max(self.peak_bytes, other.peak_bytes)
        return Cost(self.seconds + other.seconds, peak, self.cpu_seconds + other.cpu_seconds)

    def in_cpu(self) -> Cost:
        return self._replace(seconds=self.cpu_seconds)


class Row(NamedTuple):
    job: str
    ours: Cost
    peer: Cost
    target: str = ""
    met: bool | None = None


def faster(job: str, ours: Cost, peer: Cost, times: float) -> Row:
    return Row(job, ours, peer, f"{times:g}× faster", peer.seconds >= times * ours.seconds)


def slower(job: str, ours: Cost, peer: Cost, times: float) -> Row:
    return Row(job, ours, peer, f"at most {times:g}× slower", ours.seconds <= times * peer.seconds)


def within(job: str, ours: Cost, peer: Cost, times: float) -> Row:
    """A row in CPU time, where the others are in wall time."""
    met = ours.cpu_seconds <= times * peer.cpu_seconds
    return Row(job, ours.in_cpu(), peer.in_cpu(), f"at most {times:g}× its CPU time", met)


def run(*command: object, output: Path | str = os.devnull, cache: Path | None = None) -> Cost:
    """One process, in an empty folder and with an empty cache, unless it is given one."""
    with tempfile.TemporaryDirectory() as scratch, open(output, "wb") as stream:
        figures = Path(scratch, "figures")
        result = subprocess.run(
            [sys.executable, "-IS", "-c", _LAUNCHER, str(figures), *map(str, command)],
            cwd=scratch,
            stdout=stream,
            stderr=subprocess.PIPE,
            env={**os.environ, "PROFLENS_CACHE_DIR": str(cache or Path(scratch, "cache"))},
        )
        if result.returncode:
            sys.exit(f"{command[:6]} failed:\n{result.stderr.decode()}")
        return Cost(*map(float, figures.read_text().split()))


def in_turns(jobs: Sequence[Callable[[], Cost]], rounds: int) -> list[Cost]:
    """Each job's median. Taking turns spreads a machine's slow spells over all of them."""
    costs = [[job() for job in jobs] for _ in range(rounds)]
    return [
        Cost(*map(statistics.median, zip(*each, strict=True))) for each in zip(*costs, strict=True)
    ]


def agree(job: str, ours: object, theirs: object) -> None:
    if ours != theirs or not theirs:
        sys.exit(f"{job}: the answers differ")
