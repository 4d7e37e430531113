"""Where each set's counts went: onto lines or functions, outside the workspace, or withheld."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from profcore.binary.coverage.tables import NONE, Array
from profcore.errors import FileChanged, ProfileError
from profcore.instr.table import Table
from profcore.place.base import (
    NO_LINE,
    SOURCE_CHANGED,
    SOURCE_NOT_FOUND,
    Account,
    SourceOf,
    Sources,
    SourceText,
)
from profcore.place.counts import codes
from profcore.place.counts.catalog import Catalog
from profcore.place.counts.profiles import CountsProfile, Holders
from profcore.place.counts.program import Program
from profcore.place.counts.records import REASONS, Records, State
from profcore.place.counts.unmapped import UnmappedFile
from profcore.source.inference import is_toolchain

if TYPE_CHECKING:
    from profcore.binary import Binary

# A record's fate is one of these, or the reason why it is withheld.
_PLACED, _OUTSIDE = "", "outside"
_FATES = {
    **{state: reason.code.name for state, reason in REASONS.items()},
    State.COUNTED: _PLACED,
    State.NEVER_RAN: codes.WEAK_OVERRIDDEN.name,  # Or it would have no record.
    State.OTHER_TEXT: SOURCE_CHANGED,
    State.SHARED_RECORD: codes.AMBIGUOUS_RECORD.name,
}


class Accountant:
    def __init__(
        self,
        program: Program | None,
        files: Mapping[Path, Holders],
        sources: Sources,
        source_of: SourceOf,
    ) -> None:
        self._program, self._files, self._sources = program, files, sources
        self._source_of = source_of
        self._records: Records | None = None
        self._catalog: Catalog | None = None
        self._fate_of_file = cache(self._find_fate_of_file)
        self._doctests: list[int] = []
        self._unreadable: dict[Path, str] = {}

    def account(self, profile: CountsProfile) -> Account:
        table = profile.table
        amounts = _sums(table)
        is_mapped = any(map(profile.maps_lines, profile.binaries))
        fates = np.full(
            len(table), codes.FUNCTION_NOT_MAPPED.name if is_mapped else NO_LINE, object
        )
        self._add_unmapped(profile, fates)
        if is_mapped:
            try:
                self._add_mapped(profile, fates)
            except FileChanged:
                raise
            except ProfileError as error:
                fates[fates != _PLACED] = error.problem.code
        account = Account(total=int(amounts.sum()))
        for fate in set(fates[amounts > 0].tolist()):
            amount = int(amounts[fates == fate].sum())
            if fate == _PLACED:
                account.placed += amount
            elif fate == _OUTSIDE:
                account.outside += amount
            else:
                account.withheld[fate] += amount
        return account

    def _add_mapped(self, profile: CountsProfile, fates: Array) -> None:
        assert self._program
        if not (self._records and self._catalog):
            self._catalog = self._program.catalog()
            misfits = self._misfits(self._program, self._catalog)
            self._records = Records(self._catalog, self._program.binaries, misfits)
        catalog, table = self._catalog, profile.table
        if not (outcome := self._records.add(profile)):
            return
        functions, states, rows = outcome
        # Code in a system header is counted, but has no mapping.
        unclaimed = np.flatnonzero(fates == codes.FUNCTION_NOT_MAPPED.name)
        unclaimed = np.setdiff1d(unclaimed, rows)
        if len(unclaimed):
            counted = set().union(*(binary.coverage.names.counted for binary in profile.binaries))
            fates[unclaimed[[guid in counted for guid in table.guids[unclaimed].tolist()]]] = (
                _OUTSIDE
            )
        for state in (State.NOT_MAPPED, State.CHANGED):
            named = np.isin(table.guids, catalog.functions.guid[functions[states == state]])
            fates[named] = _FATES[state]
        lost = [override.guid for overrides in catalog.overrides for override in overrides]
        fates[np.isin(table.guids, np.array(lost, np.uint64))] = codes.WEAK_OVERRIDDEN.name

        of_files = np.array([*map(self._fate_of_file, catalog.files)], object)
        for state in sorted(_FATES):  # Of several functions with one record, the highest decides.
            having = (states == state) & (rows != NONE)
            by_file = of_files[catalog.home[functions[having]]]
            fates[rows[having]] = np.where(by_file == _PLACED, _FATES[state], by_file)
        fates[rows[np.isin(functions, self._doctests) & (rows != NONE)]] = NO_LINE
        wrapped = np.maximum.reduceat(table.counts.flat, table.counts.offsets[:-1]) >= 1 << 63
        fates[wrapped & (fates == _PLACED)] = codes.INCONSISTENT_COUNTERS.name

    def _misfits(self, program: Program, catalog: Catalog) -> dict[Binary, Array]:
        found: dict[Binary, list[Array]] = {}
        for path in program.files:
            if source := self._source(path):
                _, misfits, doctests = program.check(source)
                self._doctests += doctests.tolist()
                for binary, functions in misfits.items():
                    # A changed macro costs only its own lines.
                    is_here = [catalog.files[home] == path for home in catalog.home[functions]]
                    found.setdefault(binary, []).append(functions[is_here])
        program.free_regions()
        return {binary: np.concatenate(parts) for binary, parts in found.items()}

    def _add_unmapped(self, profile: CountsProfile, fates: Array) -> None:
        binaries = [binary for binary in profile.binaries if not profile.maps_lines(binary)]
        if not binaries:
            return
        table = profile.table
        keys = zip(table.guids.tolist(), table.hashes.tolist(), strict=True)
        rows = {key: row for row, key in enumerate(keys)}
        if not any(binary.dwarf for binary in binaries):
            fates[:] = codes.COUNTS_NEED_DEBUG_INFO.name
        for path, holders in self._files.items():
            held = {b: files for b, files in holders.get(profile, {}).items() if b in binaries}
            if not held:
                continue
            file = UnmappedFile(self._source(path))
            for binary, recorded in held.items():
                file.add(profile, binary, recorded)
            for key, reason in file.fates():
                if key in rows:
                    fates[rows[key]] = self._fate_of_file(path) or reason or _PLACED

    def _source(self, path: Path) -> SourceText | None:
        """None if it is outside the workspace, or cannot be read."""
        probe = Account()
        source = probe.source_for(path, 1, self._sources, self._source_of)
        for reason in probe.withheld:
            self._unreadable[path] = reason
        return source

    def _find_fate_of_file(self, file: Path | str) -> str:
        if isinstance(file, str):
            return _OUTSIDE if is_toolchain(file) else SOURCE_NOT_FOUND
        return self._unreadable.get(file, _PLACED) if self._sources.in_workspace(file) else _OUTSIDE


def _sums(table: Table) -> Array:
    """Of each record's counters, in Python's integers if 64 bits may not hold them all."""
    flat = table.counts.flat
    is_small = int(flat.max(initial=0)) * len(flat) < 1 << 64
    sums: Array = np.add.reduceat(
        flat if is_small else flat.astype(object), table.counts.offsets[:-1]
    )
    sums[table.is_pseudo()] = 0  # They only mark a function as hot or warm.
    return sums
