"""Divide a merge between processes, where that would make it faster."""

from __future__ import annotations

import os
from collections.abc import Sequence

from profcore.errors import ProfileError
from profcore.instr.raw.parts import find_parts
from profcore.profiles.inputs import Source
from profcore.wire.files import InputFile

# A helper has to start, import numpy and hand its sum back, so it needs this much to do.
MIN_SHARE_SECONDS = 0.5

# Rough costs of adding one more file, by kind and format.
_RAW_COUNTS = ("instr", "raw")
_SECONDS_PER_FILE = 0.0006
_SECONDS_PER_MB = {
    _RAW_COUNTS: 0.025,
    ("instr", "indexed"): 0.012,
    ("heap", "raw"): 0.3,
    ("heap", "indexed"): 0.3,
    ("sample", "extbinary"): 0.5,
}
_OTHER_SECONDS_PER_MB = 0.15
# Runs of one build add up as arrays. They differ in size only if they have value profiles.
_SAME_LAYOUT_SECONDS_PER_MB = 0.0005
_VALUES_SECONDS_PER_MB = 0.003
_LAYOUTS_SAMPLED = 8


def shares_for_cores(sources: Sequence[Source], threads: int | None) -> list[list[Source]]:
    return split(sources, threads or _cores(), MIN_SHARE_SECONDS)


def split(sources: Sequence[Source], most: int, min_seconds: float = 0) -> list[list[Source]]:
    """From one to `most` shares of about equal cost. Runs of one build stay together."""
    ordered = sorted(sources, key=lambda source: source.size)
    costs = _costs(ordered)
    total, spent = sum(costs), 0.0
    worthwhile = int(total / min_seconds) if min_seconds else most
    shares: list[list[Source]] = [[] for _ in range(max(1, min(most, worthwhile, len(ordered))))]
    for source, cost in zip(ordered, costs, strict=True):
        shares[int((spent + cost / 2) / total * len(shares))].append(source)
        spent += cost
    return [share for share in shares if share] or [[]]


def _costs(sources: Sequence[Source]) -> list[float]:
    rates = dict(_SECONDS_PER_MB)
    runs = [source for source in sources if _encoding(source) == _RAW_COUNTS]
    sample = runs[:: 1 + len(runs) // _LAYOUTS_SAMPLED]
    if 2 * len(set(map(_outline, sample))) <= len(sample):
        has_values = len({run.size for run in sample}) > 1
        rates[_RAW_COUNTS] = _VALUES_SECONDS_PER_MB if has_values else _SAME_LAYOUT_SECONDS_PER_MB
    return [
        _SECONDS_PER_FILE + rates.get(_encoding(source), _OTHER_SECONDS_PER_MB) * source.size / 1e6
        for source in sources
    ]


def _encoding(source: Source) -> tuple[str, str]:
    return source.info.kinds[0], source.info.format


def _outline(run: Source) -> object:
    try:
        return next(iter(find_parts(InputFile.at(run.path)))).outline
    except ProfileError:  # Merging it will say why.
        return None


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
