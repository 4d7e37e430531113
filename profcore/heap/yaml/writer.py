"""Writing a YAML heap profile, laid out as llvm-profdata prints one."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from profcore.heap.model import DataAccesses, Frame, HeapProfile, Record
from profcore.heap.stats import FIELD_NAMES
from profcore.heap.storing import storable
from profcore.problems import Problem

_WRAP_COLUMN = 70
_PLAIN = re.compile(r"[\w^.]([\w^., -]*[\w^.,-])?", re.ASCII)
_NOT_A_STRING = re.compile(
    r"null|true|false|\.inf|\.nan|0x[0-9a-f]+|0o[0-7]+|(\d+\.?\d*|\.\d+)(e-?\d+)?", re.IGNORECASE
)
_NEEDS_ESCAPE = re.compile('["\\\\\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]')


def write(profile: HeapProfile) -> tuple[Iterable[bytes], list[Problem]]:
    profile, problems = storable(profile, profile.fields)
    return (f"{line}\n".encode() for line in lines(profile)), problems


def lines(profile: HeapProfile) -> Iterator[str]:
    yield "---"
    if profile.records:
        yield "HeapProfileRecords:"
    elif not profile.data_accesses:
        yield "HeapProfileRecords: []"
    fields = [(f, f"{'':10}{_key(FIELD_NAMES[f])}") for f in sorted(profile.stored_fields)]
    frame_line = cache(_frame_line)

    def record_lines(record: Record) -> Iterator[str]:
        if record.allocations:
            yield "    AllocSites:"
        for stack, stats in record.allocations:
            yield "      - Callstack:"
            yield from map(frame_line, stack)
            yield "        MemInfoBlock:" if fields else "        MemInfoBlock:    {}"
            yield from (f"{key}{stats[field]}" for field, key in fields)
        if record.call_sites:
            yield "    CallSites:"
        for frames, callees in record.call_sites:
            yield "      - Frames:"
            yield from map(frame_line, frames)
            yield from _flow_list(f"{'':8}{_key('CalleeGuids')}", list(map(hex, callees)))

    for guid, record in profile.records.items():
        yield f"  - {_key('GUID')}{guid:#x}"
        yield from record_lines(record)
    if profile.data_accesses:
        yield from _data_access_lines(profile.data_accesses)
    yield "..."


def _frame_line(frame: Frame) -> str:
    return (
        f"{'':10}- {{ Function: {frame.function:#x}, LineOffset: {frame.line_offset}, "
        f"Column: {frame.column}, IsInlineFrame: {str(frame.inlined).lower()} }}"
    )


def _data_access_lines(accesses: DataAccesses) -> Iterator[str]:
    yield "DataAccessProfiles:"
    if accesses.sampled:
        yield "  SampledRecords:"
    for key, access in sorted(accesses.sampled.items(), key=lambda item: -item[1].total):
        name = f"{_key('Hash')}{key}" if isinstance(key, int) else _key("Symbol") + _quoted(key)
        yield f"    - {name}"
        yield f"      {_key('AccessCount')}{access.total}"
        if access.locations:
            yield "      Locations:"
        for file, line in access.locations:
            yield f"        - {_key('FileName')}{_quoted(file)}"
            yield f"          {_key('Line')}{line}"
    if accesses.cold_symbols:
        yield "  KnownColdSymbols:"
    yield from (f"    - {_quoted(symbol)}" for symbol in sorted(accesses.cold_symbols))
    literals = list(map(str, sorted(accesses.cold_literals)))
    yield from _flow_list(f"  {_key('KnownColdStrHashes')}", literals)


def _key(name: str) -> str:
    return f"{name + ':':16} "


def _flow_list(opening: str, items: Sequence[str]) -> Iterator[str]:
    if not items:
        return
    line = f"{opening}[ {items[0]}"
    for item in items[1:]:
        line += ", "
        if len(line) > _WRAP_COLUMN:
            yield line
            line = " " * (len(opening) + 2)
        line += item
    yield f"{line} ]"


def _quoted(text: str) -> str:
    if _PLAIN.fullmatch(text) and not _NOT_A_STRING.fullmatch(text):
        return text
    if text.isascii() and text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    return f'"{_NEEDS_ESCAPE.sub(_escape, text)}"'


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    if match[0] in '"\\':
        return f"\\{match[0]}"
    # YAML cannot hold a byte that is not UTF-8.
    return "\\uFFFD" if 0xD800 <= code <= 0xDFFF else f"\\u{code:04X}"
