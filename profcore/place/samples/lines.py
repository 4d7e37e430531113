"""Turn a function's line offsets or pseudo probe ids into line numbers.

Both ways check that the records were made from the code that the binary has. If they were not,
`changes` says where the offsets went.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from profcore.binary.probes import BLOCK, Descriptor, Probe, Probes
from profcore.place.base import SourceText
from profcore.place.samples.changes import Mismatch, compare_lines, compare_probes, misplaced_calls
from profcore.place.samples.functions import (
    Definition,
    FunctionIndex,
    Subprogram,
    key_of,
    plain_symbol,
)
from profcore.place.samples.outlines import (
    Outline,
    add_calls_by_line,
    has_copies_with,
    probe_outline,
    profiled_outline,
    units_of,
)
from profcore.place.samples.records import InlineInstance
from profcore.sample.model import MAX_OFFSET
from profcore.sample.names import hash_of
from profcore.source.old_text import FileEdit
from profcore.wire.names import guid_of
from profcore.wire.text import decode_text

# Inlining and unrolling give a probe many addresses. Its line is the commonest among this many.
_MAX_ADDRESSES_PER_PROBE = 16


class Position(NamedTuple):
    path: Path | None  # None if the file is not on this machine.
    line: int
    column: int


@dataclass
class LineMap:
    """The positions at which a function has code, by the profile's offset or probe id."""

    positions: dict[int, list[Position]] = field(default_factory=dict)
    # An offset names no file, so a function's line and an included one can have the same. These
    # are such offsets that have samples.
    ambiguous: set[int] = field(default_factory=set)
    mismatch: str | None = None  # Why the records do not fit the binary, if they do not.
    # Only for a function that has changed: where the offsets went, other than those that are lost.
    new_offsets: dict[int, int] | None = None
    new_checksum: int | None = None
    is_renamed: bool = False

    @property
    def is_matched(self) -> bool:
        return self.is_renamed or self.new_offsets is not None

    def new_offset(self, offset: int) -> int | None:
        return offset if self.new_offsets is None else self.new_offsets.get(offset)

    def lines_in(self, path: Path) -> dict[int, int]:
        """The line of each offset or probe id that has code in `path`."""
        return {
            offset: position.line
            for offset, positions in self.positions.items()
            for position in positions
            if position.path == path
        }


def map_lines(
    index: FunctionIndex,
    definition: Definition,
    instances: Sequence[InlineInstance],
    edit: FileEdit | None = None,
) -> LineMap:
    """`edit` leads from the profiled text of the function's file to the compiled one."""
    if index.profile.traits.probe_based:
        line_map = _map_probes(index, definition, instances)
    else:
        line_map = _map_offsets(index, definition, instances, edit)
    line_map.is_renamed = key_of(instances[0].name) in index.renamed
    return line_map


def share_between_instantiations(index: FunctionIndex, line_maps: Collection[LineMap]) -> None:
    """Give a template's changed instantiations the lines that its others have found.

    They have one text, and a line's sum over only some of them would be too low.
    """
    if index.profile.traits.probe_based or not any(each.new_offsets for each in line_maps):
        return
    found = {
        offset: (each.new_offset(offset), positions)
        for each in line_maps
        for offset, positions in each.positions.items()
    }
    for line_map in line_maps:
        for offset, (new_offset, positions) in found.items():
            if line_map.new_offsets is not None and new_offset is not None:
                line_map.new_offsets.setdefault(offset, new_offset)
                line_map.positions.setdefault(offset, positions)


def edit_since_profile(
    index: FunctionIndex, definition: Definition, source: SourceText
) -> FileEdit | None:
    """From the text at `profile-revision`, or else the one that we saw, to the compiled one."""
    revisions = index.pairing.revisions
    seen = source.profiled_text(definition.subprograms[0].binary)
    if definition.path != source.path or not (revisions or seen):
        return None
    if (key := (FileEdit, revisions, seen)) not in source.kept:
        text = decode_text(b"\n".join(source.lines))
        edit = FileEdit(decode_text(seen), text) if seen else None
        source.kept[key] = FileEdit.since(revisions, source.path, text) or edit
    kept: FileEdit | None = source.kept[key]
    return kept


def _map_offsets(
    index: FunctionIndex,
    definition: Definition,
    instances: Sequence[InlineInstance],
    edit: FileEdit | None,
) -> LineMap:
    """Invert `FunctionSamples::getOffset` (SampleProf.cpp): (line - declaration line) & 0xffff."""
    decl_line = definition.declaration.decl_line
    old = profiled_outline(instances)
    new = Outline(is_only_inlined=not definition.declaration.ranges, first_line=decl_line)
    old.remove(-decl_line & MAX_OFFSET)  # Code that the compiler gave line 0.
    positions: dict[int, list[Position]] = {}
    for subprogram, unit in units_of(definition.subprograms):
        for file, line, column in subprogram.dwarf.places_in(unit, subprogram.declaration):
            position = Position(index.path_of(file), line, column)
            positions.setdefault((line - decl_line) & MAX_OFFSET, []).append(position)
        new.offsets.update(positions)
        if old.calls:
            add_calls_by_line(new, index, subprogram, unit)
        if old.offsets <= new.offsets and not misplaced_calls(old, new):
            break  # Spare the decoding of other units.

    has_more_code = index.pairing.predates_build and old.offsets < new.offsets
    if has_more_code and has_copies_with(definition, old.offsets):
        new.offsets = set(old.offsets)  # The rest is in copies that the profile does not list.

    function_edit = None
    # An offset names no file, so a diff is no help to a function with lines from several.
    if edit and all(each.path == definition.path for same in positions.values() for each in same):
        name = definition.source_function.name
        function_edit = edit.of_function(decl_line, name, old.last_offset, new.last_offset)
    match = compare_lines(index, old, new, function_edit)
    if isinstance(match, Mismatch):
        return LineMap(mismatch=match.reason)
    line_map = LineMap(new_offsets=match.offsets if match else None)
    for offset in old.offsets:
        if (new_offset := line_map.new_offset(offset)) in positions:
            line_map.positions[offset] = positions[new_offset]
            if offset in old.sampled and len({each.path for each in positions[new_offset]}) > 1:
                line_map.ambiguous.add(offset)
        elif match and new_offset is not None:  # The diff found a line that now has no code.
            line_map.positions[offset] = [Position(definition.path, decl_line + new_offset, 0)]
    return line_map


def _map_probes(
    index: FunctionIndex, definition: Definition, instances: Sequence[InlineInstance]
) -> LineMap:
    """Use the first binary whose checksum agrees, or else match the records to the first of all.

    The compiler makes the same test in `PseudoProbeManager::profileIsValid`.
    """
    checksums = {each.record.checksum for each in instances if each.record.lines}
    descriptors = list(_descriptors(definition))
    for subprogram, descriptor in descriptors:
        if checksums <= {descriptor.checksum}:
            callees = {name for each in instances for _, name in each.record.inlinees}
            guids = {hash_of(key_of(name)) for name in callees}
            return LineMap(_probe_positions(index, subprogram, descriptor.guid, guids))
    if not descriptors or len(checksums) > 1:
        return LineMap(mismatch="its checksum differs")

    subprogram, (guid, checksum, _) = descriptors[0]
    new = probe_outline(index, subprogram, guid)
    match = compare_probes(index, profiled_outline(instances), new)
    if isinstance(match, Mismatch):
        return LineMap(mismatch=match.reason)
    positions = _probe_positions(index, subprogram, guid, set(map(hash_of, new.callees)))
    moved = {old: positions[to] for old, to in match.offsets.items() if to in positions}
    return LineMap(moved, new_offsets=match.offsets, new_checksum=checksum)


def _descriptors(definition: Definition) -> Iterator[tuple[Subprogram, Descriptor]]:
    for subprogram in definition.subprograms:
        symbol, probes = subprogram.declaration.symbol, subprogram.binary.probes
        for guid in map(guid_of, (key_of(symbol), plain_symbol(symbol), symbol)):
            if probes and (descriptor := probes.descriptor(guid)):
                yield subprogram, descriptor


def _probe_positions(
    index: FunctionIndex, subprogram: Subprogram, guid: int, callees: set[int]
) -> dict[int, list[Position]]:
    """Look each probe's address up in the line table. `callees` are GUIDs."""
    assert subprogram.binary.probes
    positions_by_id: dict[int, Counter[Position]] = {}
    for probe_id, probe, depth in _probes_by_id(subprogram.binary.probes, guid, callees):
        positions = positions_by_id.setdefault(probe_id, Counter())
        if positions.total() < _MAX_ADDRESSES_PER_PROBE and (
            position := _position_of(index, subprogram, probe, depth)
        ):
            positions[position] += 1
    return {
        probe_id: [min(positions, key=lambda each: (-positions[each], each[1:]))]
        for probe_id, positions in positions_by_id.items()
        if positions
    }


def _probes_by_id(probes: Probes, guid: int, callees: set[int]) -> Iterator[tuple[int, Probe, int]]:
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
        for probe in probes.probes_of(callee):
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
