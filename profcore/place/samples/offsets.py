"""From a function's offsets or probe ids to its lines, if the binary agrees with the profile."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from profcore.binary.probes import BLOCK, Probe, Probes
from profcore.place.samples.instances import InlineInstance, all_samples
from profcore.place.samples.program import Build, Definition, Program, key_of
from profcore.sample.model import MAX_OFFSET, Location, offset_of
from profcore.sample.names import canonical, hash_of
from profcore.wire.names import guid_of

_COPIES_CONSULTED = 16  # A probe's line is that of most of its first copies.


@dataclass
class Lines:
    """An offset that is absent belongs to no line of the function's file."""

    by_offset: dict[int, int] = field(default_factory=dict)
    places: list[tuple[int, int]] = field(default_factory=list)  # Lines and columns with code.
    mismatch: str | None = None

    def of(self, place: Location) -> int | None:
        return self.by_offset.get(offset_of(place))

    def note(self, offset: int, line: int, column: int) -> None:
        self.by_offset[offset] = line
        self.places.append((line, column))


def lines_by_offset(
    program: Program, definition: Definition, copies: Sequence[InlineInstance]
) -> Lines:
    """Offsets carry no file or checksum, so each must be a line where the function has code."""
    first = definition.declaration.decl_line
    sampled: dict[int, bool] = {}
    for copy in copies:
        counts = [*copy.function.lines.items()]
        counts += ((place, all_samples(f)) for (place, _), f in copy.function.inlinees.items())
        for place, count in counts:
            sampled[offset_of(place)] = sampled.get(offset_of(place), False) or count > 0
    sampled.pop(-first & MAX_OFFSET, None)  # Code that the compiler gave line 0.

    lines, elsewhere = Lines(), set()
    for build in definition.builds:
        for file, line, column in build.dwarf.places_of(build.declaration):
            if line and (offset := (line - first) & MAX_OFFSET) in sampled:
                if program.path_of(file) == definition.path:
                    lines.note(offset, line, column)
                else:  # Such as a member's initializer, in a header.
                    elsewhere.add(offset)
            if len(lines.by_offset) == len(sampled):
                return lines
    # A large offset proves nothing: it is where line 0 was before the function moved.
    for offset in sorted(sampled.keys() - lines.by_offset.keys() - elsewhere):
        if sampled[offset] and offset <= MAX_OFFSET // 2:
            return Lines(mismatch=f"line {first + offset} has samples, but none of its code")
    return lines


def lines_by_probe(
    program: Program, definition: Definition, copies: Sequence[InlineInstance]
) -> Lines:
    checksums = {copy.function.checksum for copy in copies if copy.function.lines}
    callees = {name for copy in copies for _, name in copy.function.inlinees}
    votes: dict[int, Counter[tuple[int, int]]] = {}
    for build in definition.builds:
        if (probes := build.binary.probes) and (guid := _guid(build, probes, checksums)):
            for index, probe, depth in _probes(probes, guid, callees):
                places = votes.setdefault(index, Counter())
                if places.total() < _COPIES_CONSULTED:
                    places.update(_place(program, definition, build, probe, depth))
            break
    else:
        return Lines(mismatch="its checksum differs")
    lines = Lines()
    for index, places in votes.items():
        if places:
            lines.note(index, *min(places, key=lambda place: (-places[place], place)))
    return lines


def _guid(build: Build, probes: Probes, checksums: set[int]) -> int | None:
    symbol = build.declaration.symbol
    for guid in (guid_of(symbol), guid_of(canonical(symbol, keep_unique=False))):
        if (descriptor := probes.descriptor(guid)) and checksums <= {descriptor.checksum}:
            return guid
    return None


def _probes(probes: Probes, guid: int, callees: set[str]) -> Iterator[tuple[int, Probe, int]]:
    """An id, a probe at its place, and how deeply the function is inlined there."""
    own = probes.probes_of(guid)
    # A duplicated block's count is that of all its duplicates. So where one was merged
    # into a block that exists only once, the code is taken to be that block's.
    duplicates = Counter((probe.callers, probe.id) for probe in own)
    claimed = {probe.address for probe in own if duplicates[probe.callers, probe.id] == 1}
    for probe in own:
        is_duplicate = probe.kind == BLOCK and duplicates[probe.callers, probe.id] > 1
        if not (is_duplicate and probe.address in claimed):
            yield probe.id, probe, len(probe.callers)
    # An inlined call has no probe left, but its callee's probes name it.
    for callee in sorted(callees):
        for probe in probes.probes_of(hash_of(key_of(callee))):
            if probe.callers and probe.callers[-1][0] == guid:
                yield probe.callers[-1][1], probe, len(probe.callers) - 1


def _place(
    program: Program, definition: Definition, build: Build, probe: Probe, depth: int
) -> Iterator[tuple[int, int]]:
    """A probe marks the next instruction, which may be another function's or have no line."""
    frames = build.dwarf.frames(probe.address)[::-1]
    called = depth < len(probe.callers)
    if depth + called < len(frames):
        frame = frames[depth]
        own = frame.symbol == build.declaration.symbol
        if own and frame.line and program.path_of(frame.file) == definition.path:
            yield frame.line, frame.column
