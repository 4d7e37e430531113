"""Finds the record of each function that binaries map to one file. No record counts twice."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from profcore.binary.coverage import MappedFunction
from profcore.binary.coverage.counters import WRAPPED, CounterValues, MissingCounter
from profcore.binary.coverage.regions import FunctionMap
from profcore.errors import blaming
from profcore.instr.model import Record
from profcore.report.anchors import Text
from profcore.report.counts import doubts
from profcore.report.counts.anchors import function_anchor, macro_anchor
from profcore.report.counts.copy import Copy, every_counter
from profcore.report.counts.runs import Runs, path_parts
from profcore.report.placer import Anchor, SourceText

if TYPE_CHECKING:
    from profcore.binary import Binary


class Joiner:
    """Gathers the copies of one file's functions."""

    def __init__(self, source: SourceText, text: Text, locate: Callable[[str], Path | None]):
        self._source = source
        self._text = text
        self._locate = locate
        self._copies: list[Copy] = []
        self._zeros = every_counter(0)
        # Instantiations, and binaries that share code, mostly have the very same mapping.
        self._maps: dict[tuple[int, bytes], tuple[FunctionMap, list[int]]]
        self._maps = source.kept.setdefault("maps", {})
        self._anchors: dict[object, Anchor] = source.kept.setdefault("anchors", {})
        self._fitted: dict[object, tuple[bool, int]] = {}

    def read(self, runs: Runs, binary: Binary, recorded: Sequence[str]) -> list[Copy]:
        """One binary's copies, with no counts yet."""
        copies = []
        with blaming(binary.path):
            for function in binary.coverage.functions_in(recorded):
                key = function.unit.key, function.mapping
                if not (known := self._maps.get(key)):
                    decoded = function.decode()
                    views = [
                        view
                        for view, file in enumerate(decoded.files)
                        if file in recorded and decoded.regions[view]
                    ]
                    known = self._maps[key] = decoded, views
                decoded, views = known
                if views:
                    copies.append(Copy(runs, binary, function, decoded, views, self._zeros))
        return copies

    def join(self, runs: Runs, copies: Sequence[Copy]) -> None:
        """Give the copies from all binaries of one set their counts."""
        by_record: dict[tuple[int, int | None], list[Copy]] = {}
        for copy in copies:
            emitted = copy.function.hash or copy.map.has_counters
            key = copy.function.guid, copy.function.hash if emitted else None
            by_record.setdefault(key, []).append(copy)
        joined = []
        for (guid, function_hash), claimants in by_record.items():
            records = runs.profile.records_of(guid)
            distinct = self._distinct(claimants) if len(claimants) > 1 else claimants
            record = next((r for r in records if r.hash == function_hash), None)
            for copy in distinct:
                if record:
                    self._count(copy, record, distinct, claimants)
                elif function_hash is None:
                    if any(any(r.counts) for r in records):
                        copy.withhold(doubts.NOT_MAPPED)
                elif records:
                    copy.withhold(doubts.CHANGED)
                elif runs.predates(copy.binary):
                    copy.withhold(doubts.NEW)
            joined += distinct
        # One changed function shows that the build is another, even where no id says so.
        counted = {copy.function.guid for copy in joined if copy.record}
        rebuilt = {
            c.binary for c in joined if c.doubt is doubts.CHANGED and c.function.guid not in counted
        }
        for copy in joined if rebuilt else ():
            if (
                copy.binary in rebuilt
                and not copy.record
                and not copy.doubt
                and copy.map.has_counters
            ):
                copy.withhold(doubts.NEW)
        self._copies += joined

    def finish(self) -> list[Copy]:
        """Drop each copy that a better one of the same name makes needless."""
        repeats = Counter(copy.function.guid for copy in self._copies)
        ranks = [self._rank(c) if repeats[c.function.guid] > 1 else 0 for c in self._copies]
        best: dict[int, int] = {}
        for copy, rank in zip(self._copies, ranks, strict=True):
            best[copy.function.guid] = max(rank, best.get(copy.function.guid, 0))
        kept = [
            c for c, rank in zip(self._copies, ranks, strict=True) if rank == best[c.function.guid]
        ]
        for copy in kept:
            if not self._fits(copy):
                copy.withhold()
        return kept

    def _rank(self, copy: Copy) -> int:
        if not copy.map.has_counters and not copy.record:
            return 2 if copy.doubt else 0
        if not self._fits(copy):
            return 3
        if copy.record and copy.doubt is not doubts.CHANGED:
            return 5
        return 4 if copy.doubt else 1

    def _distinct(self, claimants: Sequence[Copy]) -> list[Copy]:
        """One copy for each source function among those that claim one record."""
        by_place: dict[tuple[Path | str, int], Copy] = {}
        for copy in claimants:
            by_place.setdefault((self._home(copy.map), copy.is_here and copy.start), copy)
        distinct = list(by_place.values())
        # A binary from before an edit has the same function on other lines.
        return [copy for copy in distinct if len(distinct) > 1 and self._fits(copy)] or distinct[:1]

    def _count(
        self, copy: Copy, record: Record, distinct: Sequence[Copy], claimants: Sequence[Copy]
    ) -> None:
        copy.record = record
        if doubt := self._ambiguity(copy, distinct, claimants):
            copy.withhold(doubt)
        elif max(record.counts, default=0) >= WRAPPED:
            copy.values = every_counter(WRAPPED)
        else:
            copy.values = values = CounterValues(copy.map.expressions, record.counts)
            try:
                with blaming(copy.binary.path):
                    values.work_out(copy.map, copy.views)
            except MissingCounter:
                copy.withhold(doubts.CHANGED)

    def _ambiguity(
        self, copy: Copy, distinct: Sequence[Copy], claimants: Sequence[Copy]
    ) -> doubts.Doubt | None:
        if len(copy.runs.binaries) > 1 or len(distinct) > 1:
            rivals = [other.binary for other in distinct if other is not copy]
            rival = rivals[0] if rivals else next(self._rivals_elsewhere(copy, claimants), None)
            if rival:
                return doubts.shared_record(copy.runs.path, rival.path)
        return doubts.NAMESAKE if self._has_static_namesake(copy) else None

    def _rivals_elsewhere(self, copy: Copy, claimants: Sequence[Copy]) -> Iterator[Binary]:
        """Binaries in which the record's name and hash mean a function in another file."""
        seen = {claimant.binary for claimant in claimants}
        for binary in copy.runs.binaries:
            if binary not in seen and binary.has_coverage:
                with blaming(binary.path):
                    namesakes = binary.coverage.namesakes(copy.function.guid)
                    if any(self._is_rival(other, copy) for other in namesakes):
                        yield binary

    def _is_rival(self, other: MappedFunction, copy: Copy) -> bool:
        if other.hash != copy.function.hash:
            return False
        decoded = other.decode()
        return decoded.has_counters and self._home(decoded) != self._home(copy.map)

    def _has_static_namesake(self, copy: Copy) -> bool:
        """Static functions are named after their file without its folder, so two can collide."""
        home = copy.map.files[copy.map.own_view]
        if not copy.runs.has_namesake(copy.binary, home):
            return False
        hashes = copy.binary.coverage.names.counted.get(copy.function.guid, [])
        is_static = copy.profile_name.startswith(f"{path_parts(home)[-1]}:")
        return is_static and hashes.count(copy.function.hash) > 1

    def _home(self, function: FunctionMap) -> Path | str:
        recorded = function.files[function.own_view]
        return self._locate(recorded) or recorded

    def _fits(self, copy: Copy) -> bool:
        """Whether the text is still that of the function, and of the macros that it uses here."""
        binary = copy.runs.paired[copy.binary]
        fits = True
        for view in copy.views:
            regions = copy.map.regions[view]
            own = view == copy.map.own_view
            key = (binary, id(copy.map)) if own else (binary, regions[0][0], regions[0][1])
            if not (fitted := self._fitted.get(key)):
                if not (anchor := self._anchors.get(key)):
                    anchor = self._anchors[key] = (
                        function_anchor(binary, copy.name, regions, self._text)
                        if own
                        else macro_anchor(binary, regions, self._text)
                    )
                fitted = self._fitted[key] = self._source.fits(anchor), anchor.line
            view_fits, line = fitted
            if own or not copy.line:
                copy.line = line
            fits = fits and view_fits
        return fits
