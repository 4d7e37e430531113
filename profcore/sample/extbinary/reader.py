"""Reading extbinary on demand, through the name table and the function offsets.

The sections are those of `SampleProfileReaderExtBinaryBase::readOneSection`.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Set
from functools import cached_property

from profcore.errors import MalformedFile, with_error_path
from profcore.sample.decoding import (
    MAX_NAMES,
    FunctionReader,
    Take,
    decoding,
    numbers_in,
    read_hashed_names,
    read_location,
    read_name_count,
    read_names,
    read_summary,
)
from profcore.sample.extbinary.search import occurrences
from profcore.sample.extbinary.sections import (
    CONTEXTS,
    FUNCTIONS,
    METADATA,
    NAMES,
    OFFSETS,
    SUMMARY,
    SYMBOLS,
    Section,
    read_sections,
)
from profcore.sample.model import MAX_DISCRIMINATOR, Context, Function, Functions, Traits
from profcore.sample.profile import SampleProfile
from profcore.wire.bulk import collector_paused
from profcore.wire.cursor import Cursor
from profcore.wire.files import InputFile
from profcore.wire.leb128 import encode_uleb
from profcore.wire.limits import MAX_NESTING, check_limit
from profcore.wire.names import decode_name

MAX_CONTEXT_FRAMES = 20_000_000


class ExtBinaryProfile(SampleProfile):
    def __init__(self, file: InputFile) -> None:
        self.file = file
        self.sections = read_sections(file)
        summary = self._section(SUMMARY)
        self.summary = read_summary(Cursor(summary.read(file)))
        self.traits = Traits(
            context_sensitive=summary.has("context"),
            probe_based=self._section(METADATA).has("probe"),
            flow_sensitive=summary.has("fs-discriminator"),
            preinlined=summary.has("preInlined"),
            partial=summary.has("partial"),
            unique_suffixes=self._section(NAMES).has("uniq"),
        )
        self._all: Functions | None = None

    @property
    def functions(self) -> Functions:
        if self._all is None:
            self._all = self._decode(self._payloads)
            del self._payloads
        return self._all

    @cached_property
    def symbols(self) -> frozenset[str]:
        with with_error_path(self.file.path):
            listed = self._section(SYMBOLS).read(self.file)
            check_limit(listed.count(0), MAX_NAMES, "the number of symbols")
        return frozenset(decode_name(listed).split("\0")) - {""}

    @cached_property
    def names(self) -> Set[str]:
        return self._indexes.keys()

    @cached_property
    def roots(self) -> Set[str]:
        if not self._is_indexed:
            return super().roots
        with with_error_path(self.file.path), decoding("the table of function offsets"):
            indexes = (index for table in self._offsets for index in table)
            if self._contexts is None:
                return {self._name_table[index] for index in indexes}
            return {self._contexts[index][0][0] for index in indexes}

    def mentioning(self, names: Iterable[str]) -> Functions:
        if not self._is_indexed:
            return super().mentioning(names)
        wanted = {name for name in names if name in self._indexes}
        indexes = {self._indexes[name] for name in wanted}
        for index, context in enumerate(self._contexts or ()):
            if any(name in wanted for name, _ in context):
                indexes.add(index)
        return self._decode(self._records_with([encode_uleb(index) for index in indexes]))

    def _records_with(self, needles: list[bytes]) -> Iterator[bytes]:
        """Inlinees have no index, but a record that holds one holds the number of its name."""
        for payload, starts in zip(self._payloads, self._starts, strict=True):
            for after in {bisect_right(starts, at) for at in occurrences(payload, needles)}:
                yield payload[starts[after - 1] : starts[after]]

    @property
    def _is_indexed(self) -> bool:
        """Whether looking up is possible, and better than using what is decoded."""
        return (
            self._all is None
            and len(self._every(OFFSETS)) == len(self._every(FUNCTIONS))
            and all(section.size for section in self._every(OFFSETS))
            and len(self._indexes) == len(self._name_table)
        )

    def _every(self, kind: int) -> list[Section]:
        return [section for section in self.sections if section.kind == kind]

    def _section(self, kind: int) -> Section:
        return next(iter(self._every(kind)), Section(kind, 0, 0, 0))

    @cached_property
    def _payloads(self) -> list[bytes]:
        with with_error_path(self.file.path):
            return [section.read(self.file) for section in self._every(FUNCTIONS)]

    @cached_property
    def _offsets(self) -> list[dict[int, int]]:
        """For each payload, where the record of each name or context starts."""
        tables = []
        with with_error_path(self.file.path), decoding("the table of function offsets"):
            for section in self._every(OFFSETS):
                take = numbers_in(section.read(self.file)).__next__
                count = take()
                check_limit(count, len(self._contexts or self._name_table), "the function count")
                tables.append({take(): take() for _ in range(count)})
        return tables

    @cached_property
    def _starts(self) -> list[list[int]]:
        """For each payload, the bounds of its records."""
        bounds = []
        for table, payload in zip(self._offsets, self._payloads, strict=True):
            starts = sorted({*table.values(), len(payload)})
            if starts[0] or starts[-1] > len(payload):
                raise MalformedFile("the function offsets do not fit the functions", self.file.path)
            bounds.append(starts)
        return bounds

    @cached_property
    def _name_table(self) -> list[str]:
        section = self._section(NAMES)
        with with_error_path(self.file.path):
            cursor = Cursor(section.read(self.file))
            if section.has("fixlenmd5"):
                return list(map(str, cursor.u64s(read_name_count(cursor), "the names")))
            read = read_hashed_names if section.has("md5") else read_names
            return read(cursor)

    @cached_property
    def _indexes(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self._name_table)}

    @cached_property
    def _contexts(self) -> list[Context] | None:
        if not self.traits.context_sensitive:
            return None
        names, contexts, frames = self._name_table, [], 0
        with with_error_path(self.file.path), decoding("the table of contexts"), collector_paused():
            take = numbers_in(self._section(CONTEXTS).read(self.file)).__next__
            for _ in range(take()):
                if not (depth := take()):
                    raise MalformedFile("a context has no frames")
                frames += depth
                check_limit(frames, MAX_CONTEXT_FRAMES, "the number of frames in contexts")
                *callers, (leaf, _) = [
                    (names[take()], read_location(take, MAX_DISCRIMINATOR)) for _ in range(depth)
                ]
                contexts.append((*callers, (leaf, 0)))
        return contexts

    def _decode(self, runs: Iterable[bytes]) -> Functions:
        vtables = self._section(SUMMARY).has("vtables")
        reader = FunctionReader(self._name_table, self._contexts, vtables)
        with with_error_path(self.file.path), collector_paused():
            functions = reader.read(runs)
            if self._section(METADATA).size:
                notes = self._metadata
                for context, function in functions.items():
                    if context in notes:
                        _annotate(function, notes[context])
        return functions

    @cached_property
    def _metadata(self) -> Functions:
        """Checksums and attributes, in records that have nothing else."""
        section = self._section(METADATA)
        checksums, attributes = section.has("probe"), section.has("attr")
        reader = FunctionReader(self._name_table, self._contexts)

        def read(take: Take, depth: int) -> Function:
            check_limit(depth, MAX_NESTING, "the depth of inlining")
            note = Function(checksum=take() if checksums else 0)
            note.attributes = take() if attributes else 0
            for _ in range(0 if self.traits.context_sensitive else take()):
                site = (read_location(take), self._name_table[take()])
                if site in note.inlinees:
                    reader.count_repeat()
                note.inlinees[site] = read(take, depth + 1)
            return note

        notes: Functions = {}
        numbers = numbers_in(section.read(self.file))
        with decoding("the function metadata"):
            for index in numbers:
                if (context := reader.context(index)) in notes:
                    reader.count_repeat()
                notes[context] = read(numbers.__next__, 0)
        return notes


def _annotate(function: Function, note: Function) -> None:
    function.checksum, function.attributes = note.checksum, note.attributes
    for site, inlinee in note.inlinees.items():
        if site in function.inlinees:
            _annotate(function.inlinees[site], inlinee)
