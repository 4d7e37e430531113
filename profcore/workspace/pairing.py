"""Group profiles into sets, and give each its binaries: by build id, else by names and hashes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from profcore.binary import Binary
from profcore.errors import BinaryNeeded
from profcore.problems import Problem
from profcore.profiles.sniff import Kind
from profcore.wire.files import InputFile
from profcore.workspace import runs
from profcore.workspace.kinds import matching_binaries
from profcore.workspace.loading import Loaded, OpenProfile
from profcore.workspace.memo import Memo
from profcore.workspace.pools import pools_from_before
from profcore.workspace.sets import ProfileSet

if TYPE_CHECKING:
    from profcore.heap.raw import RawHeapProfile
    from profcore.instr.raw import RawPart

T = TypeVar("T")
Binaries = tuple[Binary, ...]


class Pairer:
    def __init__(self, loaded: Loaded, roots: Sequence[Path], memo: Memo) -> None:
        self._loaded = loaded
        self._roots = roots
        self._memo = memo
        self._by_id = {b.build_id: b for b in loaded.binaries if b.build_id}
        self._counting = tuple(b for b in loaded.binaries if b.has_counters)
        self._named = {profile.file for profile in loaded.profiles if profile.named}
        self.problems: list[Problem] = []

    def sets(self, kind: Kind) -> list[ProfileSet]:
        profiles = [p for p in self._loaded.profiles if kind in p.contents]
        sets = [self._file_set(kind, p) for p in profiles if p.info.format != "raw"]
        # Runs that a setting names stay apart from the rest of their build's.
        for named in (True, False):
            raw = [
                p.contents[kind] for p in profiles if p.info.format == "raw" and p.named == named
            ]
            if kind == "heap":
                sets += self._heap_sets(raw)
            else:
                sets += self._count_sets([part for parts in raw for part in parts])
        return _with_distinct_ids(sets)

    def _file_set(self, kind: Kind, opened: OpenProfile) -> ProfileSet:
        profile = opened.contents[kind]
        ids = frozenset(profile.binary_ids if kind == "instr" else ())
        binaries: Binaries = ()
        for candidates in filter(None, (self._loaded.named_binaries, self._loaded.binaries)):
            binaries = binaries or self._or(
                (), self._memo.call(matching_binaries, kind, profile, candidates)
            )
        if not binaries:
            self._unpaired([opened.file], ids)
        older = bool(ids) and any(b.build_id and b.build_id not in ids for b in binaries)
        name = f"{kind}:{self._short(opened.file.path)}"
        return ProfileSet(
            name, kind, (opened.file,), binaries, lambda: [profile], ids, False, opened.named, older
        )

    def _count_sets(self, parts: Sequence[RawPart]) -> Iterator[ProfileSet]:
        layouts: dict[object, list[RawPart]] = defaultdict(list)
        for part in parts:
            layouts[part.layout].append(part)
        current: dict[Binaries, list[RawPart]] = defaultdict(list)
        for group in layouts.values():
            first = group[0]
            older: list[RawPart] = []
            if writer := next(filter(None, map(self._by_id.get, first.binary_ids)), None):
                current[(writer,)] += group
                continue
            writers = self._or((), self._memo.call(runs.writers, first, self._counting))
            for part in group:
                (current[writers] if runs.follows(part.file, writers) else older).append(part)
            if older:
                heirs = self._or((), self._memo.call(runs.heirs, first, self._counting))
                yield self._count_set(older, writers or heirs, older_build=True)
        for binaries, group in current.items():
            self.problems += pools_from_before(binaries[0], (part.file for part in group))
            yield self._count_set(group, binaries, older_build=False)

    def _count_set(self, parts: list[RawPart], binaries: Binaries, older_build: bool) -> ProfileSet:
        return self._raw_set(
            "instr",
            [part.file for part in parts],
            binaries,
            lambda: runs.add_up(parts, binaries[0], self._memo),
            frozenset(parts[0].binary_ids),
            older_build,
        )

    def _heap_sets(self, heap_runs: Sequence[RawHeapProfile]) -> Iterator[ProfileSet]:
        builds: dict[tuple[bytes | None, Binaries], list[RawHeapProfile]] = defaultdict(list)
        for run in heap_runs:
            binaries = tuple(filter(None, map(self._by_id.get, run.build_ids)))
            if run.main_build_id is None:
                # A run that has room for build ids, yet none, is checked against these in detail.
                nameless = self._nameless_heap_builds if run.has_build_ids else ()
                offered = self._loaded.named_binaries + binaries + nameless
                binaries = self._or((), self._memo.call(_fitting_modules, run, offered))
            builds[run.main_build_id, binaries].append(run)
        for (build_id, binaries), group in builds.items():
            yield self._heap_set(tuple(group), binaries, build_id)

    @cached_property
    def _nameless_heap_builds(self) -> Binaries:
        return tuple(
            binary
            for binary in self._loaded.binaries
            if not binary.build_id and self._or(False, self._memo.call(_uses_memprof, binary))
        )

    def _heap_set(
        self, group: tuple[RawHeapProfile, ...], binaries: Binaries, build_id: bytes | None
    ) -> ProfileSet:
        from profcore.symbolize.heap import symbolize

        return self._raw_set(
            "heap",
            [run.file for run in group],
            binaries,
            lambda: [self._memo.call(symbolize, group, binaries)],
            frozenset([build_id] if build_id else ()),
            older_build=False,
        )

    def _raw_set(
        self,
        kind: Kind,
        files: Sequence[InputFile],
        binaries: Binaries,
        load: Callable[[], list[Any]],
        ids: frozenset[bytes],
        older_build: bool,
    ) -> ProfileSet:
        files = tuple(dict.fromkeys(files))
        if not binaries and (ids or kind == "instr"):  # `_fitting_modules` has told the rest.
            self._unpaired(files, ids)
        older_build = older_build and bool(binaries)
        place = self._short(binaries[0].path if binaries else files[0].path)
        name = f"{kind}:{'older-runs' if older_build else 'runs'}:{place}"
        named = files[0] in self._named
        return ProfileSet(name, kind, files, binaries, load, ids, True, named, older_build)

    def _unpaired(self, files: Sequence[InputFile], ids: frozenset[bytes]) -> None:
        more = f" and {len(files) - 1:,} more of its build" if len(files) > 1 else ""
        wanted = " or ".join(sorted(build_id.hex() for build_id in ids)[:3])
        cause = f"no binary in the workspace fits this profile{more}: " + (
            f"the wanted build id is {wanted}" if ids else "it names no build id"
        )
        self.problems.append(BinaryNeeded(cause, files[0].path).problem)

    def _or(self, default: T, result: T | Problem) -> T:
        if not isinstance(result, Problem):
            return result
        self.problems.append(result)
        return default

    def _short(self, path: Path) -> str:
        inside = len(self._roots) == 1 and path.is_relative_to(self._roots[0])
        return (path.relative_to(self._roots[0]) if inside else path).as_posix()


def _fitting_modules(run: RawHeapProfile, offered: Binaries) -> Binaries:
    from profcore.symbolize.modules import modules_of

    return tuple(dict.fromkeys(module.binary for module in modules_of(run, offered)))


def _uses_memprof(binary: Binary) -> bool:
    return binary.uses_memprof


def _with_distinct_ids(sets: Sequence[ProfileSet]) -> list[ProfileSet]:
    named: dict[str, ProfileSet] = {}
    for each in sets:
        name, number = each.id, 1
        while name in named:
            number += 1
            name = f"{each.id}#{number}"
        named[name] = replace(each, id=name)
    return list(named.values())
