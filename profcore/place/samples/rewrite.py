"""Rewrite an old profile for a new build, so that any compiler can apply it: `merge --match-to`."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from profcore.place.base import Pairing
from profcore.place.samples import codes
from profcore.place.samples.functions import Definition, FunctionIndex, key_of
from profcore.place.samples.lines import LineMap, map_lines
from profcore.place.samples.records import inclusive_samples, instances_in, own_samples
from profcore.place.samples.renames import apply_renames
from profcore.problems import Problem, listed
from profcore.sample.combine import add, settle
from profcore.sample.model import (
    COPIED_TO_BASE,
    Context,
    Function,
    Functions,
    Location,
    base_context,
    discriminator_of,
    location,
    offset_of,
)
from profcore.sample.profile import DecodedProfile, SampleProfile
from profcore.sample.summary import estimate_head
from profcore.source.history import has_checksum
from profcore.source.old_text import FileEdit
from profcore.wire.files import InputFile
from profcore.wire.text import decode_text

Value = TypeVar("Value")


class RecordedSources:
    """Implements `place.base.Sources`, without a workspace: files are where they were compiled."""

    def locate(self, recorded: str) -> Path | None:
        return path.resolve() if (path := Path(recorded)).is_file() else None

    def in_workspace(self, path: Path) -> bool:
        return True


def rewritten(pairing: Pairing[SampleProfile]) -> tuple[SampleProfile, list[Problem]]:
    """The profile with the binaries' names and offsets, less what cannot be placed."""
    index = FunctionIndex(pairing, RecordedSources())
    apply_renames(index)
    rewriter = _Rewriter(index)
    profile = DecodedProfile(rewriter.functions, index.profile.traits, index.profile.symbols)
    return profile, [*index.binary_errors, *rewriter.problems()]


class _Rewriter:
    def __init__(self, index: FunctionIndex) -> None:
        self._index = index
        self._edits: dict[Path, FileEdit | None] = {}
        self._lost: Counter[str] = Counter()
        by_definition = defaultdict(list)
        for instance in instances_in(index.profile.functions):
            if len(found := index.candidates(instance.name, instance.caller, {})) == 1:
                by_definition[found[0]].append(instance)
        self._maps = {
            definition: map_lines(index, definition, instances, self._edit_of(definition))
            for definition, instances in by_definition.items()
        }
        self.functions: Functions = {}
        for context, record in index.profile.functions.items():
            self._add_top_level(context, record)
        settle(self.functions)

    def problems(self) -> Iterator[Problem]:
        if lost := +self._lost:
            total = sum(own_samples(i.record) for i in instances_in(self._index.profile.functions))
            names = listed([self._index.display_name(name) for name, _ in lost.most_common()])
            message = f"{lost.total():,} of {total:,} samples have no place in it, those of {names}"
            yield codes.SAMPLES_LEFT_OUT.problem(self._index.pairing.binaries[0].path, message)

    def _add_top_level(self, context: Context, record: Function) -> None:
        """A context loses the callers beyond a call that is gone."""
        names = [name for name, _ in context]
        *callers, line_map = map(self._map_of, names, [None, *names])
        frames = [(names[-1], 0)]
        for (name, place), caller in zip(context[-2::-1], reversed(callers), strict=True):
            if (moved := _moved(place, caller)) is None:
                break
            frames.insert(0, (name, moved))
        if copy := self._copy(names[-1], record, line_map):
            add(self.functions, tuple(frames), copy)

    def _copy(self, name: str, record: Function, line_map: LineMap | None) -> Function | None:
        """An inlinee whose call is gone becomes a top-level record, and so keeps its samples."""
        copy = Function(
            head=record.head,
            lines=_at_new_places(record.lines, line_map),
            targets=_at_new_places(record.targets, line_map),
            vtables=_at_new_places(record.vtables, line_map),
            checksum=(line_map and line_map.new_checksum) or record.checksum,
            attributes=record.attributes,
        )
        if not record.attributes & COPIED_TO_BASE:
            self._lost[name] += own_samples(record) - own_samples(copy)
        for (place, callee), inlinee in record.inlinees.items():
            moved = _moved(place, line_map)
            if moved is not None:
                if inlined := self._copy(callee, inlinee, self._map_of(callee, name)):
                    copy.inlinees[moved, callee] = inlined
            elif not inlinee.attributes & COPIED_TO_BASE:
                entered = replace(inlinee, head=estimate_head(inlinee))
                if outlined := self._copy(callee, entered, self._map_of(callee, name)):
                    add(self.functions, base_context(callee), outlined)
        # A total need not be the sum of the lines, so it is scaled.
        before, after = inclusive_samples(record), inclusive_samples(copy)
        copy.total = record.total * after // before if before else record.total
        return copy if line_map else None

    def _map_of(self, name: str, caller: str | None) -> LineMap | None:
        """None for a function that is gone or not recognised. One that we cannot check is kept."""
        found = self._index.candidates(name, caller, {})
        if not found:
            key = key_of(name)
            return (
                LineMap() if key in self._index.symbols or self._index.has_probes_of(key) else None
            )
        line_map = self._maps.get(found[0], LineMap()) if len(found) == 1 else LineMap()
        return None if line_map.mismatch else line_map

    def _edit_of(self, definition: Definition) -> FileEdit | None:
        """None too if the file is not the one that was compiled."""
        path, revisions = definition.path, self._index.pairing.revisions
        if not (path and revisions):
            return None
        if path not in self._edits:
            _, dwarf, declaration = definition.subprograms[0]
            text, checksum = InputFile.at(path).read(), dwarf.checksum(declaration.file)
            is_compiled = not checksum or has_checksum(text, checksum)
            edit = FileEdit.since(revisions, path, decode_text(text)) if is_compiled else None
            self._edits[path] = edit
        return self._edits[path]


def _moved(place: Location, line_map: LineMap | None) -> Location | None:
    offset = line_map.new_offset(offset_of(place)) if line_map else None
    return None if offset is None else location(offset, discriminator_of(place))


def _at_new_places(
    values: Mapping[Location, Value], line_map: LineMap | None
) -> dict[Location, Value]:
    moved = ((_moved(place, line_map), value) for place, value in values.items())
    return {place: value for place, value in moved if place is not None}
