"""Which of many test programs a run of an earlier build belongs to."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from profcore.binary import Binary
from profcore.errors import FileChanged, ProfileError
from profcore.instr.profile import InstrProfile
from profcore.instr.raw.formats import RawFormat
from profcore.instr.raw.records import Structures
from profcore.place.counts.matching import matching_binaries
from profcore.wire.arrays import Array, positions_in

_MIX = np.uint64(0x9E3779B97F4A7C15)


class Likeness:
    """Test programs share most of their functions, so it is not enough to match some.

    Each binary is read once, and becomes a set of bits. Every run is compared with all of those.
    """

    def __init__(self, binaries: Sequence[Binary], layout: RawFormat) -> None:
        """`layout` is that of the runs, whose records are copies of their binary's."""
        self._binaries = binaries
        functions = [_functions(binary, layout) for binary in binaries]
        self._names = _Sets([guids for guids, _ in functions])
        self._records = _Sets([guids + hashes * _MIX for guids, hashes in functions])
        self._answers: dict[object, tuple[Binary, ...]] = {}

    def closest(self, run: InstrProfile, ran_ns: int) -> tuple[Binary, ...]:
        """Those with most of its names, then fewest other names, then most of its hashes.

        The program that ran has been rebuilt, so one that was linked after `ran_ns` comes first,
        unless it has under half of the names that another has.
        """
        table = run.table()
        names = self._names.bits(table.guids)
        records = self._records.bits(table.guids + table.hashes * _MIX)
        is_later = tuple(binary.file.mtime_ns > ran_ns for binary in self._binaries)
        if (key := (names, records, len(table), is_later)) not in self._answers:
            shared = [(own & names).bit_count() for own in self._names.sets]
            most = max(shared, default=0)
            scores = [
                (
                    later and 2 * count >= most,
                    count,
                    -(own & ~names).bit_count(),
                    (both & records).bit_count(),
                )
                for later, count, own, both in zip(
                    is_later, shared, self._names.sets, self._records.sets, strict=True
                )
            ]
            best = max(scores, default=None)
            found = [b for b, score in zip(self._binaries, scores, strict=True) if score == best]
            self._answers[key] = matching_binaries(run, found) if most else ()
        return self._answers[key]


class _Sets:
    """Sets of 64-bit numbers, each as an integer with a bit for every number in any of them."""

    def __init__(self, sets: Sequence[Array]) -> None:
        self._all = np.unique(np.concatenate([np.zeros(1, np.uint64), *sets]), return_counts=True)[
            0
        ]
        self.sets = [self.bits(each) for each in sets]

    def bits(self, numbers: Array) -> int:
        places = np.minimum(positions_in(self._all, numbers), len(self._all) - 1)
        is_member = np.zeros(len(self._all), bool)
        is_member[places[self._all[places] == numbers]] = True
        return int.from_bytes(np.packbits(is_member).tobytes())


def _functions(binary: Binary, layout: RawFormat) -> tuple[Array, Array]:
    """GUIDs and hashes. One damaged binary must not leave the others without runs."""
    try:
        data = binary.counter_records(layout.record.size)
    except FileChanged:
        raise
    except ProfileError:
        data = b""
    records = Structures.of(data, layout.record, layout)
    return records["guid"], records["hash"]
