"""Divide a merge between processes, where that would make it faster."""

from __future__ import annotations

import os
from collections.abc import Sequence

from profcore.profiles.plan import Source

# A helper has to start, import numpy and hand its sum back, so it needs this much to do.
MIN_SHARE_SECONDS = 0.5

# Rough costs, by kind and format.
_SECONDS_PER_FILE = 0.0003
_SECONDS_PER_MB = {
    ("instr", "raw"): 0.02,
    ("instr", "indexed"): 0.02,
    ("heap", "raw"): 0.3,
    ("heap", "yaml"): 0.3,
    ("heap", "indexed"): 0.3,
    ("sample", "extbinary"): 0.5,
}
_OTHER_SECONDS_PER_MB = 0.1
_REPEATED_LAYOUT_SECONDS_PER_MB = 0.001  # Only its counters are added, as one array.


def shares_for_cores(sources: Sequence[Source], threads: int | None) -> list[list[Source]]:
    ordered = _by_layout(sources)
    worthwhile = int(sum(_costs(ordered)) / MIN_SHARE_SECONDS)
    return split(ordered, min(threads or _cores(), worthwhile))


def split(sources: Sequence[Source], count: int) -> list[list[Source]]:
    """At most `count` shares of about equal cost, and at least one."""
    ordered = _by_layout(sources)
    costs = _costs(ordered)
    shares: list[list[Source]] = [[] for _ in range(max(1, min(count, len(ordered))))]
    each, spent = sum(costs) / len(shares), 0.0
    for source, cost in zip(ordered, costs, strict=True):
        shares[int((spent + cost / 2) / each)].append(source)
        spent += cost
    return [share for share in shares if share] or [[]]


def _by_layout(sources: Sequence[Source]) -> list[Source]:
    return sorted(sources, key=lambda source: source.size)


def _costs(ordered: Sequence[Source]) -> list[float]:
    costs = []
    previous_size = 0
    for source in ordered:
        encoding = source.info.kinds[0], source.info.format
        rate = _SECONDS_PER_MB.get(encoding, _OTHER_SECONDS_PER_MB)
        # Runs of one build differ in size only by their value profiles.
        if encoding == ("instr", "raw") and source.size == previous_size:
            rate = _REPEATED_LAYOUT_SECONDS_PER_MB
        previous_size = source.size
        costs.append(_SECONDS_PER_FILE + rate * source.size / 1e6)
    return costs


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
