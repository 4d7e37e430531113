"""Say where each sample of a profile went: onto a line, outside the workspace, or withheld."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from profcore.errors import UnreadableFile
from profcore.place.base import NO_LINE, SOURCE_CHANGED, SOURCE_NOT_FOUND, Account, SourceOf
from profcore.place.samples import codes
from profcore.place.samples.file import FileSamples
from profcore.place.samples.functions import Definition, FunctionIndex, SourceFunction, key_of
from profcore.place.samples.lines import (
    LineMap,
    edit_since_profile,
    map_lines,
    share_between_instantiations,
)
from profcore.place.samples.outlines import is_below_declaration
from profcore.place.samples.records import InstancesByDefinition, instances_in, own_samples
from profcore.sample.model import COPIED_TO_BASE, MAX_COUNT, offset_of
from profcore.sample.profile import SampleProfile
from profcore.source.inference import is_toolchain
from profcore.source.old_text import FileEdit


class _Samples(NamedTuple):
    """One function's samples at one offset of one profile."""

    functions: FunctionIndex
    function: SourceFunction
    line: int | None
    amount: int
    name: str
    is_matched: bool
    is_lost: bool  # Its function was matched, but not its line.


def accounts_of(indexes: Sequence[FunctionIndex], source_of: SourceOf) -> list[Account]:
    accounts = {index: Account(_total(index.profile)) for index in indexes}
    by_file: defaultdict[Path | None, list[_Samples]] = defaultdict(list)
    for index, account in accounts.items():
        for path, samples in _by_position(index, _by_definition(index, account), source_of):
            by_file[path].append(samples)
    for path, in_file in by_file.items():
        file = None
        for index, function, line, amount, name, is_matched, is_lost in in_file:
            account = accounts[index]
            if not (source := account.source_for(path, amount, index.sources, source_of)):
                continue
            file = file or FileSamples(source, indexes)
            if (index, function) not in file.verdicts:
                errors = index.binary_errors
                account.withheld[errors[0].code if errors else codes.MISSING_FLAG.name] += amount
            elif reason := file.verdicts[index, function] or (is_lost and codes.OUT_OF_DATE.name):
                account.withheld[reason] += amount
                account.lost[name] += amount if reason == codes.OUT_OF_DATE.name else 0
            elif line is None:
                account.withheld[NO_LINE] += amount
            elif line in file.ambiguous_lines:
                account.withheld[codes.AMBIGUOUS_OFFSET.name] += amount
            elif line in source.changed_lines:
                account.withheld[SOURCE_CHANGED] += amount
            else:
                account.placed += amount
                account.matched += amount if is_matched else 0
    return list(accounts.values())


def _total(profile: SampleProfile) -> int:
    """A stored summary will not do: it may include unknown counts, or records since removed."""
    records = list(profile.functions.values())
    for record in records:  # The list grows as we go.
        records += (f for f in record.inlinees.values() if not f.attributes & COPIED_TO_BASE)
    return sum(map(own_samples, records))


def _by_definition(index: FunctionIndex, account: Account) -> InstancesByDefinition:
    """The records whose names mean one function. The others' samples go into `account`."""
    by_definition: InstancesByDefinition = defaultdict(list)
    for instance in instances_in(index.profile.functions):
        candidates = index.candidates(instance.name, instance.caller, {})
        amount = own_samples(instance.record)
        # A single function is followed to its lines, since some may be in another file.
        if len(candidates) == 1 and candidates[0].path:
            by_definition[candidates[0]].append(instance)
        elif not candidates:
            key = key_of(instance.name)
            is_known = key in index.symbols or index.has_probes_of(key)
            account.withheld[NO_LINE if is_known else codes.UNKNOWN_FUNCTIONS.name] += amount
            account.lost[index.display_name(instance.name)] += 0 if is_known else amount
        elif all(_is_outside(index, definition) for definition in candidates):
            account.outside += amount
        else:
            reason = codes.AMBIGUOUS.name if len(candidates) > 1 else SOURCE_NOT_FOUND
            account.withheld[reason] += amount
    return by_definition


def _is_outside(index: FunctionIndex, definition: Definition) -> bool:
    if definition.path is None:
        return is_toolchain(definition.declaration.file)
    return not index.sources.in_workspace(definition.path)


def _by_position(
    index: FunctionIndex, by_definition: InstancesByDefinition, source_of: SourceOf
) -> Iterator[tuple[Path | None, _Samples]]:
    """Samples with the file that would show them. Those without a line go by their function's."""
    line_maps = _line_maps(index, by_definition, source_of)
    for definition, instances in by_definition.items():
        by_offset: Counter[int] = Counter()
        for instance in instances:
            for location, count in instance.record.lines.items():
                if 0 < count < MAX_COUNT:
                    by_offset[offset_of(location)] += count
        function = definition.source_function
        line_map = line_maps[function].get(definition, LineMap())
        for offset, amount in by_offset.items():
            path, line = definition.path, None
            if positions := line_map.positions.get(offset):
                path, line, _ = next((p for p in positions if p.path == path), positions[0])
            is_lost = is_below_declaration(offset) and line_map.new_offset(offset) is None
            name = definition.display_name
            yield path, _Samples(index, function, line, amount, name, line_map.is_matched, is_lost)


def _line_maps(
    index: FunctionIndex, by_definition: InstancesByDefinition, source_of: SourceOf
) -> dict[SourceFunction, dict[Definition, LineMap]]:
    line_maps: dict[SourceFunction, dict[Definition, LineMap]] = {}
    for definition, instances in by_definition.items():
        instantiations = line_maps.setdefault(definition.source_function, {})
        with index.reading(definition.subprograms[0].binary):
            edit = _edit_of(index, definition, source_of)
            instantiations[definition] = map_lines(index, definition, instances, edit)
    for instantiations in line_maps.values():
        share_between_instantiations(index, instantiations.values())
    return line_maps


def _edit_of(index: FunctionIndex, definition: Definition, source_of: SourceOf) -> FileEdit | None:
    with suppress(UnreadableFile):  # That is accounted for with the file's samples.
        if definition.path and index.sources.in_workspace(definition.path):
            return edit_since_profile(index, definition, source_of(definition.path))
    return None
