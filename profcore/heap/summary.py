"""The summary of a heap profile, as `MemProfSummaryBuilder` computes it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from profcore.heap.classify import Class, Thresholds, classify
from profcore.heap.stats import Stats


class Summary(NamedTuple):
    """In the order of the indexed format. Sizes are the total bytes of one context."""

    contexts: int
    cold_contexts: int
    hot_contexts: int
    max_cold_size: int
    max_warm_size: int
    max_hot_size: int


def summarize(contexts: Iterable[Stats], thresholds: Thresholds) -> Summary:
    sizes: dict[Class, list[int]] = {"cold": [], "notcold": [], "hot": []}
    for stats in contexts:
        sizes[classify(stats, thresholds)].append(stats.total_size)
    cold, warm, hot = sizes.values()
    largest = (max(group, default=0) for group in (cold, warm, hot))
    return Summary(len(cold) + len(warm) + len(hot), len(cold), len(hot), *largest)
