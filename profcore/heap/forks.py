"""Telling the files of a parent and its children from those of separate runs.

A child inherits the runtime's records, so its file repeats all that the parent had allocated.
"""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Collection, Sequence

from profcore.heap import codes
from profcore.problems import Problem

# Where Linux loads libraries at random. With randomisation off, every run has them above this.
_RANDOM_PLACES = range(0x7000_0000_0000, 0x7FFF_0000_0000)

# A hash of the modules' load addresses, which a process shares with its forks, and a checksum of
# the file, which tells a fork from a copy of the same file.
Lineage = tuple[int, int]


def lineage_of(module_starts: Sequence[int], data: bytes) -> Lineage | None:
    """Only a fork gives two processes the same random addresses."""
    if any(start in _RANDOM_PLACES for start in module_starts):
        return hash(tuple(module_starts)), zlib.crc32(data)
    return None


def fork_problems(lineages: Collection[Lineage]) -> list[Problem]:
    families = Counter(family for family, _ in set(lineages))
    if related := sum(size for size in families.values() if size > 1):
        message = (
            f"{related:,} heap profiles come from a process and its forks, "
            "so blocks that were allocated before a fork count once in each"
        )
        return [codes.FORKED.problem(None, message)]
    return []
