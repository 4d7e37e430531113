"""A function in outline: the offsets at which it has code, and what it calls at each.

The profile gives one outline and the binary another. If they differ, the function has changed.
An offset is a number of lines below the declaration, or the id of a pseudo probe.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from profcore.binary.dwarf.units import Unit
from profcore.binary.probes import BLOCK
from profcore.place.samples.functions import Definition, FunctionIndex, Subprogram, key_of, keys_of
from profcore.place.samples.records import InlineInstance, inclusive_samples
from profcore.sample.model import MAX_OFFSET, offset_of

UNKNOWN_CALLEE = ""  # Of an indirect call.


@dataclass
class Outline:
    offsets: set[int] = field(default_factory=set)
    calls: defaultdict[int, set[str]] = field(default_factory=lambda: defaultdict(set))  # Keys.
    sampled: set[int] = field(default_factory=set)  # Only from a profile.
    is_only_inlined: bool = False  # If so, it lacks the lines of its prologue and its return.
    first_line: int = 0  # That of offset 0. Only from a binary.

    @property
    def callees(self) -> set[str]:
        return set().union(*self.calls.values()) - {UNKNOWN_CALLEE}

    @property
    def last_offset(self) -> int:
        return max(filter(is_below_declaration, self.offsets), default=0)

    def remove(self, offset: int) -> None:
        self.offsets.discard(offset)
        self.sampled.discard(offset)
        self.calls.pop(offset, None)

    def makes_call(self, offset: int | None, callees: set[str]) -> bool:
        """Whether it calls one of these by name at `offset`."""
        return offset is not None and not callees.isdisjoint(self.calls.get(offset, ()))

    def may_make_call(self, offset: int | None, callees: set[str]) -> bool:
        return self.makes_call(offset, callees | {UNKNOWN_CALLEE})


def is_below_declaration(offset: int) -> bool:
    """Others are negative: code that has line 0, or that is included from another file."""
    return offset <= MAX_OFFSET // 2


def profiled_outline(instances: Sequence[InlineInstance]) -> Outline:
    """Of all of a function's records together."""
    outline = Outline(is_only_inlined=all(each.is_inlined for each in instances))
    for instance in instances:
        record = instance.record
        outline.offsets.update(map(offset_of, record.lines))
        outline.sampled.update(offset_of(place) for place, count in record.lines.items() if count)
        for place, targets in record.targets.items():
            if targets:
                outline.calls[offset_of(place)].update(map(key_of, targets))
        for (place, name), inlinee in record.inlinees.items():
            outline.offsets.add(offset := offset_of(place))
            outline.calls[offset].add(key_of(name))
            if inclusive_samples(inlinee):
                outline.sampled.add(offset)
    for offset in [each for each in outline.calls if not is_below_declaration(each)]:
        del outline.calls[offset]
    return outline


def units_of(subprograms: Iterable[Subprogram]) -> Iterator[tuple[Subprogram, Unit]]:
    """The compile units that may hold a copy of a function."""
    for subprogram in subprograms:
        for unit in subprogram.dwarf.units_naming([subprogram.declaration.file]):
            yield subprogram, unit


def add_calls_by_line(
    outline: Outline, index: FunctionIndex, subprogram: Subprogram, unit: Unit
) -> None:
    """Add the calls of the function's copies in one unit, inlined or not."""
    binary, dwarf, declaration = subprogram
    for copy in dwarf.copies_in(unit, declaration):
        calls = [(line, [symbol]) for line, symbol in copy.inlined_calls]
        calls += ((dwarf.line_at(at), [*callees]) for at, callees in binary.calls.within(copy.code))
        if not binary.calls.are_known:
            calls += ((place.line, []) for place in dwarf.places_in(unit, declaration))
        for line, symbols in calls:
            if line:
                offset = (line - declaration.decl_line) & MAX_OFFSET
                outline.calls[offset].update(_keys(index, symbols))


def has_copies_with(definition: Definition, offsets: set[int]) -> bool:
    """Whether some of a function's copies together have code at just these offsets."""
    missing = set(offsets)
    for (_, dwarf, declaration), unit in units_of(definition.subprograms):
        for lines in dwarf.lines_of_copies(unit, declaration):
            if (own := {(line - declaration.decl_line) & MAX_OFFSET for line in lines}) <= offsets:
                missing -= own
        if not any(map(is_below_declaration, missing)):
            return True
    return False


def probe_outline(index: FunctionIndex, subprogram: Subprogram, guid: int) -> Outline:
    binary, outline = subprogram.binary, Outline(is_only_inlined=not subprogram.declaration.ranges)
    assert binary.probes
    for probe in binary.probes.probes_of(guid):
        outline.offsets.add(probe.id)
        if probe.kind != BLOCK:  # Its address is that of the call instruction.
            outline.calls[probe.id].update(_keys(index, binary.calls.callees_at(probe.address)))
    for probe_id, callee in binary.probes.inlined_calls(guid):
        outline.offsets.add(probe_id)
        descriptor = binary.probes.descriptor(callee)
        outline.calls[probe_id].update(_keys(index, [descriptor.name] if descriptor else ()))
    return outline


def _keys(index: FunctionIndex, symbols: Sequence[str]) -> list[str]:
    return [key for each in symbols for key in keys_of(each, index.profile)] or [UNKNOWN_CALLEE]
