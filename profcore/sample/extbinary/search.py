"""Finding many short byte strings at once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

_FEW_BYTES = 50_000_000  # Up to this many searched in all, importing numpy would cost more.
_BATCH = 1 << 22


def occurrences(data: bytes, needles: Sequence[bytes]) -> Iterator[int]:
    """Where any needle starts, in no particular order."""
    few = len(data) * len(needles) <= _FEW_BYTES
    for needle in needles:
        if few or len(needle) == 1:
            at = -1
            while (at := data.find(needle, at + 1)) >= 0:
                yield at
    if not few:
        yield from _by_first_pair(data, {needle for needle in needles if len(needle) > 1})


def _by_first_pair(data: bytes, needles: set[bytes]) -> Iterator[int]:
    import numpy as np

    wanted = np.zeros(1 << 16, bool)
    wanted[[int.from_bytes(needle[:2], "little") for needle in needles]] = True
    sizes = {len(needle) for needle in needles}
    pairs = np.ndarray(max(len(data) - 1, 0), "<u2", data, strides=(1,))
    for start in range(0, len(pairs), _BATCH):
        for at in (np.flatnonzero(wanted[pairs[start : start + _BATCH]]) + start).tolist():
            if any(data[at : at + size] in needles for size in sizes):
                yield at
