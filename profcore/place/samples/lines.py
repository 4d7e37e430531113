"""Turn a function's line offsets or pseudo probe ids into line numbers.

Both ways also check that the records were made from the code that the binary has.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from profcore.binary.probes import BLOCK, Probe, Probes
from profcore.place.samples.functions import (
    Definition,
    FunctionIndex,
    Subprogram,
    key_of,
    plain_symbol,
)
from profcore.place.samples.records import InlineInstance, inclusive_samples
from profcore.sample.model import MAX_OFFSET, offset_of
from profcore.sample.names import hash_of
from profcore.wire.names import guid_of

# Inlining and unrolling give a probe many addresses. Its line is the commonest among this many.
_MAX_ADDRESSES_PER_PROBE = 16


class Position(NamedTuple):
    path: Path | None  # None if the file is not on this machine.
    line: int
    column: int


@dataclass
class LineMap:
    """The positions at which a function has code, by offset or probe id."""

    positions: dict[int, list[Position]] = field(default_factory=dict)
    # An offset names no file, so a function's line and an included one can have the same. These
    # are such offsets that have samples.
    ambiguous: set[int] = field(default_factory=set)
    mismatch: str | None = None  # Why the records do not fit the binary, if they do not.

    def lines_in(self, path: Path) -> dict[int, int]:
        """The line of each offset or probe id that has code in `path`."""
        return {
            offset: position.line
            for offset, positions in self.positions.items()
            for position in positions
            if position.path == path
        }


def map_lines(
    index: FunctionIndex, definition: Definition, instances: Sequence[InlineInstance]
) -> LineMap:
    if index.profile.traits.probe_based:
        return _map_probes(index, definition, instances)
    return _map_offsets(index, definition, instances)


def _map_offsets(
    index: FunctionIndex, definition: Definition, instances: Sequence[InlineInstance]
) -> LineMap:
    """Invert `FunctionSamples::getOffset` (SampleProf.cpp): (line - declaration line) & 0xffff.

    These profiles have no checksum. The only sign of a stale one is an offset with samples at which
    the function has no code.
    """
    decl_line = definition.declaration.decl_line
    has_samples: dict[int, bool] = {}
    for instance in instances:
        record = instance.record
        counts = [*record.lines.items()]
        counts += ((call, inclusive_samples(f)) for (call, _), f in record.inlinees.items())
        for location, count in counts:
            offset = offset_of(location)
            has_samples[offset] = has_samples.get(offset, False) or count > 0
    has_samples.pop(-decl_line & MAX_OFFSET, None)  # Code that the compiler gave line 0.

    line_map = LineMap()
    for _, dwarf, declaration in definition.subprograms:
        for unit in dwarf.units_naming([declaration.file]):
            for file, line, column in dwarf.places_in(unit, declaration):
                if (offset := (line - decl_line) & MAX_OFFSET) in has_samples:
                    position = Position(index.path_of(file), line, column)
                    same_offset = line_map.positions.setdefault(offset, [])
                    same_offset.append(position)
                    if has_samples[offset] and position.path != same_offset[0].path:
                        line_map.ambiguous.add(offset)
            if len(line_map.positions) == len(has_samples):  # Spare the decoding of other units.
                return line_map
    for offset in sorted(has_samples.keys() - line_map.positions.keys()):
        # A negative offset is no sign of change: it may be line 0, from before the function moved.
        if has_samples[offset] and offset <= MAX_OFFSET // 2:
            return LineMap(mismatch=f"line {decl_line + offset} has samples, but none of its code")
    return line_map


def _map_probes(
    index: FunctionIndex, definition: Definition, instances: Sequence[InlineInstance]
) -> LineMap:
    """Look each probe's address up in the line table of the first binary whose checksum agrees."""
    checksums = {each.record.checksum for each in instances if each.record.lines}
    callees = {name for each in instances for _, name in each.record.inlinees}
    positions_by_id: dict[int, Counter[Position]] = {}
    for subprogram in definition.subprograms:
        probes = subprogram.binary.probes
        if probes and (guid := _guid_with_checksum(subprogram, probes, checksums)):
            for probe_id, probe, depth in _probes_by_id(probes, guid, callees):
                positions = positions_by_id.setdefault(probe_id, Counter())
                if positions.total() < _MAX_ADDRESSES_PER_PROBE and (
                    position := _position_of(index, subprogram, probe, depth)
                ):
                    positions[position] += 1
            break
    else:
        return LineMap(mismatch="its checksum differs")
    line_map = LineMap()
    for probe_id, positions in positions_by_id.items():
        if positions:
            commonest = min(positions, key=lambda each: (-positions[each], each[1:]))
            line_map.positions[probe_id] = [commonest]
    return line_map


def _guid_with_checksum(subprogram: Subprogram, probes: Probes, checksums: set[int]) -> int | None:
    """The GUID of the function's probes, if the records have its control-flow checksum.

    The compiler makes the same test in `PseudoProbeManager::profileIsValid`.
    """
    symbol = subprogram.declaration.symbol
    for guid in map(guid_of, (key_of(symbol), plain_symbol(symbol), symbol)):
        if (descriptor := probes.descriptor(guid)) and checksums <= {descriptor.checksum}:
            return guid
    return None


def _probes_by_id(probes: Probes, guid: int, callees: set[str]) -> Iterator[tuple[int, Probe, int]]:
    """Yield a probe id of the function, a probe at its address, and the function's inline depth."""
    own = probes.probes_of(guid)
    # The optimiser may duplicate a block and merge one duplicate into another block, which leaves
    # two probes at one address. The line there belongs to the probe that has no other address.
    addresses = Counter((probe.callers, probe.id) for probe in own)
    taken = {probe.address for probe in own if addresses[probe.callers, probe.id] == 1}
    for probe in own:
        is_duplicate = probe.kind == BLOCK and addresses[probe.callers, probe.id] > 1
        if not (is_duplicate and probe.address in taken):
            yield probe.id, probe, len(probe.callers)
    # Inlining removes a call's probe, but the callee's probes record its id in their inline stack.
    for callee in sorted(callees):
        for probe in probes.probes_of(hash_of(key_of(callee))):
            if probe.callers and probe.callers[-1][0] == guid:
                yield probe.callers[-1][1], probe, len(probe.callers) - 1


def _position_of(
    index: FunctionIndex, subprogram: Subprogram, probe: Probe, depth: int
) -> Position | None:
    """The position of the frame at `depth` in the inline stack of the probe's address.

    A probe has the address of the next instruction, which may have no line or be another
    function's. Then there is no position.
    """
    frames = subprogram.dwarf.frames(probe.address)[::-1]
    is_callees_probe = depth < len(probe.callers)
    if depth + is_callees_probe >= len(frames):
        return None
    frame = frames[depth]
    if frame.line and key_of(frame.symbol or "") == key_of(subprogram.declaration.symbol):
        return Position(index.path_of(frame.file), frame.line, frame.column)
    return None
