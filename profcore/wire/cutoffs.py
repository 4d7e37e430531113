"""The summary table that tells hot counts from cold, in count and sample profiles alike."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

SCALE = 1_000_000
HOT, COLD = 990_000, 999_999
SHARES = (10_000, *range(100_000, SCALE, 100_000), 950_000, HOT, 999_000, 999_900, 999_990, COLD)

Heat = Literal["hot", "warm", "cold"]


class Cutoff(NamedTuple):
    """The largest `counts` counts, none below `min_count`, hold `share` millionths of the total."""

    share: int
    min_count: int
    counts: int


def compute_cutoffs(
    frequencies: Mapping[int, int], total: int, shares: Sequence[int] = SHARES
) -> tuple[Cutoff, ...]:
    """`frequencies` says how often each count occurs."""
    descending = iter(sorted(frequencies.items(), reverse=True))
    cutoffs = []
    reached = taken = smallest = 0
    for share in sorted(shares):
        while reached < total * share // SCALE and (entry := next(descending, None)):
            smallest, times = entry
            reached += smallest * times
            taken += times
        cutoffs.append(Cutoff(share, smallest, taken))
    return tuple(cutoffs)


def threshold(cutoffs: Sequence[Cutoff], share: int) -> int | None:
    return next((cutoff.min_count for cutoff in cutoffs if cutoff.share >= share), None)


def heat_of(count: int, cutoffs: Sequence[Cutoff]) -> Heat | None:
    """None where the summary cannot tell: in a small profile a count can be both hot and cold."""
    hot, cold = threshold(cutoffs, HOT), threshold(cutoffs, COLD)
    if not hot or cold is None:
        return None
    if count >= hot:
        return None if count <= cold else "hot"
    return "cold" if count <= cold else "warm"
