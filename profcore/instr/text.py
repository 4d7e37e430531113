"""The text format: directives, and then records with one item on each line.

Mirrors `TextInstrProfReader::readNextRecord` and `InstrProfWriter::writeRecordInText`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from profcore.errors import CannotWrite, MalformedFile, TruncatedFile, with_error_path
from profcore.instr.codes import COUNTS_DATA_LOST
from profcore.instr.model import MAX_SITE_VALUES, NO_SITES, Flags, Record, Site, Trace, ValueKind
from profcore.instr.profile import InstrProfile, RecordList
from profcore.problems import Problem
from profcore.wire.files import InputFile
from profcore.wire.names import encode_name, guid_of
from profcore.wire.text import decode_text, split_lines

UNKNOWN_TARGET = "** External Symbol **"
# What each directive sets, and the comment that is written above it.
DIRECTIVES = {
    ":csir": (Flags.IR | Flags.CONTEXT_SENSITIVE, "CSIR level Instrumentation Flag"),
    ":ir": (Flags.IR, "IR level Instrumentation Flag"),
    ":entry_first": (Flags.ENTRY_FIRST, "Always instrument the function entry block"),
    ":instrument_loop_entries": (Flags.LOOP_ENTRIES, "Always instrument the loop entry blocks"),
    ":single_byte_coverage": (Flags.SINGLE_BYTE, "Instrument block coverage"),
}
KIND_NAMES = ("IPVK_IndirectCallTarget", "IPVK_MemOPSize", "IPVK_VTableTarget")
_NUMBER = re.compile(r"0*([0-9]{1,20})|0x([0-9a-f]{1,16})|0b([01]{1,64})", re.IGNORECASE)
_UNWRITABLE_NAME = re.compile(r"^([#:]|\$\d|\d+$|[ \t]|$)|[\r\n]|[ \t]$")


class TextProfile(RecordList):
    """It can name call targets that have no record."""

    target_names: dict[int, str]

    def name_of(self, guid: int) -> str | None:
        return super().name_of(guid) or self.target_names.get(guid)


def read(file: InputFile) -> TextProfile:
    with with_error_path(file.path):
        return _Parser(decode_text(file.read())).profile()


class _Parser:
    def __init__(self, text: str) -> None:
        stripped = (line.strip(" \t") for line in split_lines(text))
        self._lines = ((n, line) for n, line in enumerate(stripped, 1) if line and line[0] != "#")
        self._line_number = 0
        self._next_number, self._next = next(self._lines, (0, ""))
        self._names: dict[ValueKind, dict[int, str]] = {kind: {} for kind in ValueKind}

    def profile(self) -> TextProfile:
        flags, traces, seen = Flags(0), [], 0
        while self._next.startswith(":"):
            directive = self._take("a directive").lower()
            if directive in DIRECTIVES:
                flags |= DIRECTIVES[directive][0]
            elif directive == ":not_entry_first":
                flags &= ~Flags.ENTRY_FIRST
            elif directive == ":temporal_prof_traces":
                flags |= Flags.TEMPORAL
                count, seen = self._number("a trace count"), self._number("a trace stream size")
                traces += [self._trace() for _ in range(count)]
            elif directive != ":fe":
                raise self._error(f"unknown directive {directive[:80]}")
        records = []
        while self._next:
            records.append(self._record())
        profile = TextProfile(records, flags)
        profile.traces, profile.traces_seen = tuple(traces), seen
        profile.target_names = self._names[ValueKind.CALL_TARGET]
        profile.vtable_names = self._names[ValueKind.VTABLE]
        return profile

    def _take(self, what: str) -> str:
        line = self._next
        if not line:
            raise TruncatedFile(f"truncated: the file ends before {what}", line=self._line_number)
        self._line_number = self._next_number
        self._next_number, self._next = next(self._lines, (0, ""))
        return line

    def _error(self, cause: str) -> MalformedFile:
        return MalformedFile(cause, line=self._line_number)

    def _number(self, what: str, text: str | None = None, limit: int = 2**64) -> int:
        text = self._take(what) if text is None else text
        if match := _NUMBER.fullmatch(text):
            number = int(match[1] or match[0], 10 if match[1] else 0)
            if number < limit:
                return number
        raise self._error(f"expected {what}, found {text[:80]!r}")

    def _trace(self) -> Trace:
        weight = self._number("a trace's weight")
        names = (name.strip() for name in self._take("a trace").split(","))
        return Trace(weight, tuple(self._guid(n, ValueKind.CALL_TARGET) for n in names if n))

    def _record(self) -> Record:
        name, function_hash = self._take("a name"), self._number("a function's hash")
        size = self._number("the number of counters")
        if not size:
            raise self._error(f"{name} has no counters")
        counts = tuple(self._number("a count") for _ in range(size))
        bitmap = b""
        if self._next.startswith("$") and self._next[1:2].isdigit():  # Swift names start with $.
            size = self._number("the size of a bitmap", self._take("a bitmap")[1:])
            bitmap = bytes(self._number("a bitmap byte", limit=256) for _ in range(size))
        sites = self._sites() if self._next.isdigit() else NO_SITES
        return Record(name, function_hash, counts, bitmap, sites)

    def _sites(self) -> tuple[tuple[Site, ...], ...]:
        sites = list(NO_SITES)
        for _ in range(self._number("the number of value kinds", limit=len(ValueKind) + 1)):
            kind = ValueKind(self._number("a value kind", limit=len(ValueKind)))
            if sites[kind]:
                raise self._error(f"value kind {kind} comes twice")
            sites[kind] = tuple(self._site(kind) for _ in range(self._number("a site count")))
        return tuple(sites)

    def _site(self, kind: ValueKind) -> Site:
        pairs = []
        for _ in range(self._number("the number of values")):
            value, _, count = self._take("a value").rpartition(":")
            if not value:
                raise self._error(f"expected a value and its count, found {count[:80]!r}")
            is_size = kind == ValueKind.OPERATION_SIZE
            number = self._number("a size", value) if is_size else self._guid(value, kind)
            pairs.append((number, self._number("a value's count", count)))
        return tuple(pairs)

    def _guid(self, name: str, kind: ValueKind) -> int:
        if name == UNKNOWN_TARGET:
            return 0
        guid = guid_of(name)
        self._names[kind][guid] = name
        return guid


def write(source: InstrProfile) -> tuple[Iterable[bytes], list[Problem]]:
    from profcore.instr.merge import as_merged

    profile, problems = as_merged(source)
    records = sorted(profile, key=lambda record: (encode_name(record.name), record.hash))
    for record in records:
        if _UNWRITABLE_NAME.search(record.name):
            raise CannotWrite(f"the text format cannot hold the name {record.name!r}")
    lost = {
        "the mark that only function entries are covered": Flags.ENTRY_ONLY in profile.flags,
        "uniformity bits": any(record.uniformity for record in records),
    }
    for what in filter(lost.get, lost):
        message = f"the text format cannot hold {what}"
        problems.append(COUNTS_DATA_LOST.problem(None, message, remedy="Write an indexed file."))
    names = {guid_of(record.name): record.name for record in records}
    name_of = {**profile.vtable_names, **names}.get
    blocks = chain([_header(profile, name_of)], (record_lines(r, name_of) for r in records))
    return (encode_name("".join(f"{line}\n" for line in lines)) for lines in blocks), problems


def _header(profile: InstrProfile, name_of: Callable[[int], str | None]) -> Iterator[str]:
    left = profile.flags
    for directive, (flags, comment) in DIRECTIVES.items():
        if flags in left:
            yield from (f"# {comment}", directive)
            left &= ~flags
    if Flags.TEMPORAL in left:
        yield ":temporal_prof_traces"
        yield from ("# Num Temporal Profile Traces:", str(len(profile.traces)))
        yield from (
            "# Temporal Profile Trace Stream Size:",
            str(min(profile.traces_seen, 2**64 - 1)),
        )
        for weight, guids in profile.traces:
            yield from ("# Weight:", str(weight), "".join(f"{name_of(g) or ''}," for g in guids))
        yield ""


def record_lines(record: Record, name_of: Callable[[int], str | None]) -> Iterator[str]:
    yield from (record.name, "# Func Hash:", str(record.hash))
    yield from ("# Num Counters:", str(len(record.counts)), "# Counter Values:")
    yield from map(str, record.counts)
    if record.bitmap:
        yield from ("# Num Bitmap Bytes:", f"${len(record.bitmap)}", "# Bitmap Byte Values:")
        yield from (*map(hex, record.bitmap), "")
    kinds = [(kind, sites) for kind, sites in zip(ValueKind, record.sites, strict=True) if sites]
    if kinds:
        yield from ("# Num Value Kinds:", str(len(kinds)))
    for kind, sites in kinds:
        yield from (f"# ValueKind = {KIND_NAMES[kind]}:", str(kind))
        yield from ("# NumValueSites:", str(len(sites)))
        for site in sites:
            yield str(min(len(site), MAX_SITE_VALUES))
            for value, count in site[:MAX_SITE_VALUES]:
                is_size = kind == ValueKind.OPERATION_SIZE
                yield f"{value if is_size else name_of(value) or UNKNOWN_TARGET}:{count}"
    yield ""
