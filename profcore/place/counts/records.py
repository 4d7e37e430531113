"""Match each function of a file's coverage mapping with its record in the profile."""

from __future__ import annotations

import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from profcore.binary.coverage import MappedFunction
from profcore.binary.coverage.counters import WRAPPED, CounterValues, MissingCounter
from profcore.binary.coverage.regions import LINE, FunctionMap
from profcore.binary.demangle import display_name
from profcore.errors import with_error_path
from profcore.instr.model import CONTEXT_HASH_BIT, Flags, Record
from profcore.instr.profile import InstrProfile
from profcore.place.base import Pairing, SourceText
from profcore.place.counts import codes
from profcore.place.counts.anchors import function_anchor, is_doctest, macro_anchor
from profcore.place.counts.lines import CountedRegion
from profcore.problems import Code, Problem
from profcore.source.check import ExpectedFunction, Text
from profcore.wire.cutoffs import Cutoff

if TYPE_CHECKING:
    from profcore.binary import Binary


class SkipReason(NamedTuple):
    code: Code
    cause: str  # Follows the function's name.
    remedy: str = ""

    def problem(self, path: Path, subject: str, line: int) -> Problem:
        message = f"{subject} {self.cause}, so its counts are not shown"
        return self.code.problem(path, message, line=line, remedy=self.remedy)


CHANGED = SkipReason(codes.FUNCTION_OUT_OF_DATE, "has changed since the profile was made")
NEW = SkipReason(codes.FUNCTION_OUT_OF_DATE, "is not in the profile, which another build wrote")
NOT_MAPPED = SkipReason(codes.FUNCTION_NOT_MAPPED, "ran in a binary that was not found")
NAMESAKE = SkipReason(
    codes.AMBIGUOUS_RECORD,
    "shares its record with a static function in another file of the same name",
    "Rename one of the two functions, or one of the two files.",
)


def shared_record(profile: Path, binary: Path) -> SkipReason:
    cause = f"shares its record in {profile.name} with another function, of {binary.name}"
    return SkipReason(codes.AMBIGUOUS_RECORD, cause)


class CountsProfile:
    def __init__(self, pairing: Pairing[InstrProfile]) -> None:
        self.profile = pairing.profile
        self.path = pairing.path
        self._older_build = pairing.older_build
        self.binaries = [part for binary in pairing.binaries for part in binary.slices]
        self.paired = {part: binary for binary in pairing.binaries for part in binary.slices}
        flags = self.profile.flags
        self.is_front_end = not flags & Flags.IR
        self.has_counts = not flags & (Flags.SINGLE_BYTE | Flags.ENTRY_ONLY)
        self.counts_entries = self.is_front_end or bool(flags & Flags.ENTRY_FIRST)
        self._has_contexts = bool(flags & Flags.CONTEXT_SENSITIVE)
        self._cutoffs: dict[bool, tuple[Cutoff, ...]] = {}
        self._file_names: dict[Binary, Counter[str]] = {}

    def maps_lines(self, binary: Binary) -> bool:
        return self.is_front_end and binary.has_coverage

    def predates(self, binary: Binary) -> bool:
        """If so, a function that the profile lacks may be new, rather than never called."""
        ids = self.profile.binary_ids
        if ids and (build_id := profile_id(binary)):
            return build_id not in ids
        return self._older_build

    def cutoffs(self, context_sensitive: bool) -> tuple[Cutoff, ...]:
        if context_sensitive not in self._cutoffs:
            self._cutoffs[context_sensitive] = self.profile.summary(context_sensitive).cutoffs
        return self._cutoffs[context_sensitive]

    def is_context_sensitive(self, record: Record) -> bool:
        return self._has_contexts and bool(record.hash & CONTEXT_HASH_BIT)

    def has_namesake(self, binary: Binary, recorded: str) -> bool:
        """Whether the binary holds a file of the same name from another folder."""
        if binary not in self._file_names:
            dwarf = None if self.maps_lines(binary) else binary.dwarf
            files = dwarf.source_files() if dwarf else binary.coverage.source_files()
            distinct = {posixpath.normpath(file.replace("\\", "/")) for file in files}
            self._file_names[binary] = Counter(map(posixpath.basename, distinct))
        return self._file_names[binary][path_parts(recorded)[-1]] > 1


def path_parts(recorded: str) -> list[str]:
    return recorded.replace("\\", "/").split("/")


def profile_id(binary: Binary) -> bytes | None:
    """The id that the binary is sure to write into its profiles. Only ELF runtimes always do."""
    return binary.build_id if binary.format == "elf" else None


# Sums and maxima carry this along, so whatever depends on a withheld count is withheld too.
UNKNOWN = WRAPPED << 64


def every_counter(value: int) -> Mapping[int, int]:
    return defaultdict(lambda: value)


@dataclass(slots=True, eq=False)
class FunctionRecord:
    runs: CountsProfile
    binary: Binary  # For a universal file, one slice.
    function: MappedFunction
    map: FunctionMap
    file_ids: list[int]  # Those that lie in the file being placed.
    values: Mapping[int, int]  # By counter.
    record: Record | None = None
    skip_reason: SkipReason | None = None
    withheld: bool = False
    line: int = 0  # Of its name; or of the first macro, if only macros of it are in the file.
    _name: str = ""

    @property
    def is_here(self) -> bool:
        """Whether the function itself is in the file, and not only macros that it uses."""
        return self.map.main_file_id in self.file_ids

    @property
    def start(self) -> int:
        return self.map.regions[self.map.main_file_id][0][0]

    @property
    def calls(self) -> int:
        return self.values[self.map.regions[self.map.main_file_id][0][3]]

    @property
    def profile_name(self) -> str:
        if self.record:
            return self.record.name
        guid, _, unit, _ = self.function
        return self.binary.coverage.names.name_of(guid, unit.number) or f"function {guid:#x}"

    @property
    def name(self) -> str:
        self._name = self._name or display_name(self.profile_name)
        return self._name

    def skip(self, skip_reason: SkipReason | None = None) -> None:
        self.values, self.skip_reason, self.withheld = every_counter(UNKNOWN), skip_reason, True


def counted_regions(copies: Iterable[FunctionRecord]) -> list[CountedRegion]:
    return [
        (start, -end, kind, values[counter])
        for copy in copies
        for values in [copy.values]
        for file_id in copy.file_ids
        for start, end, kind, counter in copy.map.regions[file_id]
    ]


class RecordMatcher:
    """Gathers the copies of one file's functions."""

    def __init__(self, source: SourceText, text: Text, locate: Callable[[str], Path | None]):
        self._source = source
        self._text = text
        self._locate = locate
        self._copies: list[FunctionRecord] = []
        self._zeros = every_counter(0)
        # Instantiations, and binaries that share code, mostly have the very same mapping.
        self._maps: dict[tuple[int, bytes], tuple[FunctionMap, list[int]]]
        self._maps = source.kept.setdefault("maps", {})
        self._anchors: dict[object, ExpectedFunction] = source.kept.setdefault("anchors", {})
        self._fitted: dict[object, tuple[bool, int]] = {}

    def read(
        self, runs: CountsProfile, binary: Binary, recorded: Sequence[str]
    ) -> list[FunctionRecord]:
        """One binary's copies, with no counts yet."""
        copies = []
        with with_error_path(binary.path):
            for function in binary.coverage.functions_in(recorded):
                key = function.unit.key, function.mapping
                if not (known := self._maps.get(key)):
                    decoded = function.decode()
                    file_ids = [
                        file_id
                        for file_id, file in enumerate(decoded.files)
                        if file in recorded and decoded.regions[file_id]
                    ]
                    known = self._maps[key] = decoded, file_ids
                decoded, file_ids = known
                if file_ids:
                    copies.append(
                        FunctionRecord(runs, binary, function, decoded, file_ids, self._zeros)
                    )
        return copies

    def join(self, runs: CountsProfile, copies: Sequence[FunctionRecord]) -> None:
        """Give the copies from all binaries of one set their counts."""
        by_record: dict[tuple[int, int | None], list[FunctionRecord]] = {}
        for copy in copies:
            emitted = copy.function.hash or copy.map.has_counters
            key = copy.function.guid, copy.function.hash if emitted else None
            by_record.setdefault(key, []).append(copy)
        joined = []
        for (guid, function_hash), candidates in by_record.items():
            records = runs.profile.records_of(guid)
            distinct = self._distinct(candidates) if len(candidates) > 1 else candidates
            record = next((r for r in records if r.hash == function_hash), None)
            for copy in distinct:
                if record:
                    self._count(copy, record, distinct, candidates)
                elif function_hash is None:
                    if any(any(r.counts) for r in records):
                        copy.skip(NOT_MAPPED)
                elif records:
                    copy.skip(CHANGED)
                elif runs.predates(copy.binary):
                    copy.skip(NEW)
            joined += distinct
        # One changed function shows that the build is another, even where no id says so.
        counted = {copy.function.guid for copy in joined if copy.record}
        rebuilt = {
            c.binary for c in joined if c.skip_reason is CHANGED and c.function.guid not in counted
        }
        for copy in joined if rebuilt else ():
            if (
                copy.binary in rebuilt
                and not copy.record
                and not copy.skip_reason
                and copy.map.has_counters
            ):
                copy.skip(NEW)
        self._copies += joined

    def finish(self) -> list[FunctionRecord]:
        """Drop each copy that a better one of the same name makes needless."""
        repeats = Counter(copy.function.guid for copy in self._copies)
        ranks = [self._rank(c) if repeats[c.function.guid] > 1 else 0 for c in self._copies]
        best: dict[int, int] = {}
        for copy, rank in zip(self._copies, ranks, strict=True):
            best[copy.function.guid] = max(rank, best.get(copy.function.guid, 0))
        kept = [
            c for c, rank in zip(self._copies, ranks, strict=True) if rank == best[c.function.guid]
        ]
        if self._source.path.suffix in (".rs", ".md"):
            kept = [c for c in kept if not is_doctest(c.name, c.start >> LINE, self._text)]
        for copy in kept:
            if not self._fits(copy):
                copy.skip()
        return kept

    def _rank(self, copy: FunctionRecord) -> int:
        if not copy.map.has_counters and not copy.record:
            return 2 if copy.skip_reason else 0
        if not self._fits(copy):
            return 3
        if copy.record and copy.skip_reason is not CHANGED:
            return 5
        return 4 if copy.skip_reason else 1

    def _distinct(self, candidates: Sequence[FunctionRecord]) -> list[FunctionRecord]:
        """One copy for each source function among those that claim one record."""
        by_place: dict[tuple[Path | str, int], FunctionRecord] = {}
        for copy in candidates:
            by_place.setdefault((self._home(copy.map), copy.is_here and copy.start), copy)
        distinct = list(by_place.values())
        # A binary from before an edit has the same function on other lines.
        return [copy for copy in distinct if len(distinct) > 1 and self._fits(copy)] or distinct[:1]

    def _count(
        self,
        copy: FunctionRecord,
        record: Record,
        distinct: Sequence[FunctionRecord],
        candidates: Sequence[FunctionRecord],
    ) -> None:
        copy.record = record
        if skip_reason := self._ambiguity(copy, distinct, candidates):
            copy.skip(skip_reason)
        elif max(record.counts, default=0) >= WRAPPED:
            copy.values = every_counter(WRAPPED)
        else:
            copy.values = values = CounterValues(copy.map.expressions, record.counts)
            try:
                with with_error_path(copy.binary.path):
                    values.work_out(copy.map, copy.file_ids)
            except MissingCounter:
                copy.skip(CHANGED)

    def _ambiguity(
        self,
        copy: FunctionRecord,
        distinct: Sequence[FunctionRecord],
        candidates: Sequence[FunctionRecord],
    ) -> SkipReason | None:
        if len(copy.runs.binaries) > 1 or len(distinct) > 1:
            rivals = [other.binary for other in distinct if other is not copy]
            rival = rivals[0] if rivals else next(self._rivals_elsewhere(copy, candidates), None)
            if rival:
                return shared_record(copy.runs.path, rival.path)
        return NAMESAKE if self._has_static_namesake(copy) else None

    def _rivals_elsewhere(
        self, copy: FunctionRecord, candidates: Sequence[FunctionRecord]
    ) -> Iterator[Binary]:
        """Binaries in which the record's name and hash mean a function in another file."""
        seen = {claimant.binary for claimant in candidates}
        for binary in copy.runs.binaries:
            if binary not in seen and binary.has_coverage:
                with with_error_path(binary.path):
                    namesakes = binary.coverage.namesakes(copy.function.guid)
                    if any(self._is_rival(other, copy) for other in namesakes):
                        yield binary

    def _is_rival(self, other: MappedFunction, copy: FunctionRecord) -> bool:
        if other.hash != copy.function.hash:
            return False
        decoded = other.decode()
        return decoded.has_counters and self._home(decoded) != self._home(copy.map)

    def _has_static_namesake(self, copy: FunctionRecord) -> bool:
        """Static functions are named after their file without its folder, so two can collide."""
        home = copy.map.files[copy.map.main_file_id]
        if not copy.runs.has_namesake(copy.binary, home):
            return False
        hashes = copy.binary.coverage.names.counted.get(copy.function.guid, [])
        is_static = copy.profile_name.startswith(f"{path_parts(home)[-1]}:")
        return is_static and hashes.count(copy.function.hash) > 1

    def _home(self, function: FunctionMap) -> Path | str:
        recorded = function.files[function.main_file_id]
        return self._locate(recorded) or recorded

    def _fits(self, copy: FunctionRecord) -> bool:
        """Whether the text is still that of the function, and of the macros that it uses here."""
        binary = copy.runs.paired[copy.binary]
        fits = True
        for file_id in copy.file_ids:
            regions = copy.map.regions[file_id]
            own = file_id == copy.map.main_file_id
            key = (binary, id(copy.map)) if own else (binary, regions[0][0], regions[0][1])
            if not (fitted := self._fitted.get(key)):
                if not (anchor := self._anchors.get(key)):
                    anchor = self._anchors[key] = (
                        function_anchor(binary, copy.name, regions, self._text)
                        if own
                        else macro_anchor(binary, regions, self._text)
                    )
                fitted = self._fitted[key] = self._source.matches_source(anchor), anchor.line
            file_id_fits, line = fitted
            if own or not copy.line:
                copy.line = line
            fits = fits and file_id_fits
        return fits
