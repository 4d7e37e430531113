"""Counts with no coverage mapping, such as IR-level ones: whole functions, placed through DWARF."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from profcore.binary.coverage.regions import WRAPPED
from profcore.binary.demangle import display_name, without_file
from profcore.instr.model import Record
from profcore.place.base import SOURCE_CHANGED, Placement, SourceText
from profcore.place.counts.calls import call_targets, heat_and_max_count, operation_sizes
from profcore.place.counts.instances import ranked
from profcore.place.counts.profiles import (
    CHANGED,
    NAMESAKE,
    NEW,
    CountsProfile,
    SkipReason,
    path_parts,
    shared_record,
)
from profcore.problems import Problem
from profcore.report.model import FunctionCounts, FunctionReport
from profcore.source.check import Text, declaration_anchor
from profcore.source.names import common_name, outline
from profcore.wire.names import guid_of

if TYPE_CHECKING:
    from profcore.binary import Binary
    from profcore.binary.dwarf.model import Declaration

_NEVER_RAN = Record("", 0, (0,))  # What a sparse profile means by leaving a function out.


@dataclass
class _Counted:
    """One record, and the binaries in which it means this file's function."""

    profile: CountsProfile
    name: str
    guid: int
    hash: int
    line: int
    binaries: list[Binary] = field(default_factory=list)
    inlined: bool = False
    record: Record = _NEVER_RAN
    skip_reason: SkipReason | None = None

    @property
    def calls(self) -> int | None:
        """Counters lie on any edges, unless one is kept for the entry, or there are no others."""
        counts = self.record.counts
        if not self.profile.has_counts or counts[0] >= WRAPPED:
            return None
        return (
            counts[0]
            if self.profile.counts_entries or len(counts) == 1 or not any(counts)
            else None
        )


class UnmappedFile:
    """With no `source`, it checks no text, and can only give `fates`."""

    def __init__(self, source: SourceText | None) -> None:
        self._source = source
        self._text = Text(source.lines if source else ())
        self._counted: dict[tuple[CountsProfile, int, int], _Counted] = {}
        self._misfits: set[tuple[int, int]] = set()

    def add(self, profile: CountsProfile, binary: Binary, recorded: Sequence[str]) -> None:
        names = binary.coverage.names
        for declaration in binary.dwarf.functions_in(recorded) if binary.dwarf else ():
            guids = list(_guids(declaration, binary))
            name, line = display_name(declaration.symbol), declaration.decl_line
            if not guids or declaration.artificial:
                continue
            anchor = declaration_anchor(profile.paired[binary], name, line, self._text)
            if self._source and not self._source.matches_source(anchor):
                self._misfits.update((guid, h) for guid in guids for h in names.counted[guid])
                continue
            for guid in guids:
                hashes = names.counted[guid]
                for function_hash in set(hashes):
                    fresh = _Counted(profile, name, guid, function_hash, line)
                    counted = self._counted.setdefault((profile, guid, function_hash), fresh)
                    counted.binaries.append(binary)
                    counted.inlined |= declaration.inlined and not profile.is_front_end
                    if len(hashes) > 1 and _has_namesake(binary, declaration.file):
                        counted.skip_reason = NAMESAKE

    def fates(self) -> Iterator[tuple[tuple[int, int], str | None]]:
        """For the GUID and hash of each function: why it is withheld, or None if it is placed."""
        yield from ((key, SOURCE_CHANGED) for key in self._misfits)
        for counted in self._counted.values():
            _join(counted)
            reason = counted.skip_reason.code.name if counted.skip_reason else None
            hashes = [r.hash for r in counted.profile.profile.records_of(counted.guid)]
            for function_hash in hashes if counted.skip_reason is CHANGED else [counted.hash]:
                yield (counted.guid, function_hash), reason

    def place(self) -> Placement:
        assert self._source
        for counted in self._counted.values():
            _join(counted)
        current = {c.guid for c in self._counted.values() if c.record is not _NEVER_RAN}
        functions: dict[tuple[int, str], list[_Counted]] = {}
        for counted in self._counted.values():
            if counted.guid not in current or counted.record is not _NEVER_RAN:
                functions.setdefault((counted.line, outline(counted.name)), []).append(counted)

        reports: list[FunctionReport] = []
        problems: list[Problem] = []
        for (line, _), copies in sorted(functions.items()):
            if skip_reason := next((copy.skip_reason for copy in copies if copy.skip_reason), None):
                problems.append(skip_reason.problem(self._source.path, copies[0].name, line))
            elif report := _report(line, copies):
                reports.append(report)
        return Placement([], reports, problems)


def _has_namesake(binary: Binary, recorded: str) -> bool:
    """Whether the binary holds a file of the same name from another folder."""
    name, files = path_parts(recorded)[-1], binary.dwarf.source_files() if binary.dwarf else ()
    alike = (path_parts(file) for file in files if file.endswith(name))
    return len({posixpath.normpath("/".join(parts)) for parts in alike if parts[-1] == name}) > 1


def _guids(declaration: Declaration, binary: Binary) -> Iterator[int]:
    """A local function's name opens with its unit's path, which may be spelt in another way."""
    names = binary.coverage.names
    local = names.local.get(declaration.symbol, ())
    found = set()
    for unit in declaration.units if local else ():
        agreement, name = max((_shared_tail(unit, name), name) for name in local)
        if agreement:
            found.add(name)
    yield from map(guid_of, sorted(found))
    # A static C function that was inlined away is not the external function of that name.
    may_be_external = declaration.linkage_name or declaration.ranges
    if not found and may_be_external and guid_of(declaration.symbol) in names.counted:
        yield guid_of(declaration.symbol)


def _shared_tail(unit: str, local_name: str) -> tuple[int, int] | tuple[()]:
    """How many of their last parts two paths share. Fewer parts left over break a tie."""
    prefix = path_parts(local_name[: -len(without_file(local_name)) - 1])
    shared = 0
    for ours, theirs in zip(reversed(path_parts(unit)), reversed(prefix), strict=False):
        if ours != theirs:
            break
        shared += 1
    return (shared, shared - len(prefix)) if shared else ()


def _join(counted: _Counted) -> None:
    profile = counted.profile
    records = profile.profile.records_of(counted.guid)
    if record := next((r for r in records if r.hash == counted.hash), None):
        counted.record = record
        for other in profile.binaries:
            holds_record = counted.hash in other.coverage.names.counted.get(counted.guid, ())
            if holds_record and other not in counted.binaries and other.dwarf:
                counted.skip_reason = shared_record(profile.path, other.path)
    elif records:
        counted.skip_reason = CHANGED
    elif any(map(profile.predates, counted.binaries)):
        counted.skip_reason = NEW


def _report(line: int, copies: Sequence[_Counted]) -> FunctionReport | None:
    ran = any(any(copy.record.counts) for copy in copies)
    inlined = any(copy.inlined for copy in copies)
    if inlined and not ran:  # It may have run only where it was inlined before being counted.
        return None
    records = [(copy.profile, copy.record) for copy in copies]
    exact = all(copy.profile.has_counts for copy in copies)
    heat, max_count = heat_and_max_count(records) if exact else (None, None)
    by_name: dict[str, int] = {}
    for copy in copies:
        by_name[copy.name] = by_name.get(copy.name, 0) + (copy.calls or 0)
    instances = ranked(((name, calls, ()) for name, calls in by_name.items()), exact=True)
    has_calls = all(copy.calls is not None for copy in copies)
    counts = FunctionCounts(
        calls=sum(by_name.values()) if has_calls else None,
        ran=None if has_calls else ran,
        heat=None if inlined and heat != "hot" else heat,
        max_count=max_count,
        sizes=operation_sizes(records),
        instances=instances if has_calls and len(instances) > 1 else (),
        at_least=(has_calls and inlined) or None,
    )
    call_targets(records).add_to(counts)
    return FunctionReport(common_name([instance.name for instance in instances]), line, counts)
