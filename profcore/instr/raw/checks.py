"""Counts in one raw run that cannot be trusted, although the file is well formed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from profcore.instr.codes import IMPOSSIBLE_COUNT, POOL_MISCOUNTS
from profcore.instr.model import MAX_RUN_COUNT, Flags
from profcore.instr.raw.layout import Layout
from profcore.problems import Problem, listed
from profcore.wire.arrays import Array, Ragged, peak

_POOL_NAME = re.compile(r"\d{8,20}_\d")  # What the runtime makes of `%m`.


def check_run(layout: Layout, counters: Array, largest: int, path: Path) -> Iterator[Problem]:
    """`largest` is the largest of `counters`, which spares most runs any work."""
    if largest > MAX_RUN_COUNT:
        yield from _impossible_counts(layout, layout.counts_by_record(counters), path)
    if len(layout.weak_duplicates) and _POOL_NAME.search(path.name):
        yield from _pooled_weak_functions(layout, layout.counts_by_record(counters), path)


def _impossible_counts(layout: Layout, counts: Ragged, path: Path) -> Iterator[Problem]:
    """Mirrors the warning in `RawInstrProfReader::readRawCounts`, which names no function."""
    rows = np.flatnonzero(Ragged(counts.flat > MAX_RUN_COUNT, counts.sizes).any())
    if len(rows):  # Or else the large value was padding, or a timestamp.
        message = f"a counter of {_names(layout, rows)} holds {peak(counts.flat):,}"
        yield IMPOSSIBLE_COUNT.problem(path, f"{message}, more than any run can count")


def _pooled_weak_functions(layout: Layout, counts: Ragged, path: Path) -> Iterator[Problem]:
    """A pool with one run in it is right, but only the entry count of `main` can show that."""
    flags = layout.part.flags
    counts_entries = Flags.IR not in flags or Flags.ENTRY_FIRST in flags
    if Flags.SINGLE_BYTE in flags or (counts_entries and 1 in counts.firsts()[layout.main]):
        return
    message = (
        f"several units define {_names(layout, layout.weak_duplicates)} as weak. If this file "
        "pools more than one run, the runtime has added those counts, and perhaps their "
        "neighbours', too often"
    )
    yield POOL_MISCOUNTS.problem(path, message)


def _names(layout: Layout, rows: Array) -> str:
    return listed(sorted(set(map(layout.name, rows.tolist()))))
