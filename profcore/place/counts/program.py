"""The index of every file at once, kept in the cache for as long as the binaries stay the same."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from profcore.binary.coverage.mapping import KnownBlocks
from profcore.binary.coverage.tables import Array
from profcore.place.base import SourceText
from profcore.place.counts.catalog import Catalog, read_catalog
from profcore.place.counts.figures import Figures, NameLines
from profcore.place.counts.index import FileBodies, Index, build_index, needless_dummies
from profcore.place.counts.profiles import CountsProfile
from profcore.place.counts.records import Records
from profcore.source.check import Text
from profcore.store import Key, digest
from profcore.wire.steps import Job, finish

if TYPE_CHECKING:
    from profcore.binary import Binary

_BYTES_PER_SLOT = 40  # Roughly what a whole index takes.


class Verdict(NamedTuple):
    """How one file's text fits its functions."""

    name_lines: NameLines | None  # Only if all of it does, so that the index can serve it as it is.
    misfits: dict[Binary, Array]
    doctests: Array


class Program:
    """`located` has the file of each recorded path, and `files` are those to index."""

    def __init__(
        self,
        profiles: Sequence[CountsProfile],
        files: Sequence[Path],
        located: Mapping[str, Path | None],
        name_in_profile: Callable[[int], str | None],
        holders_of: Callable[[Path], Sequence[Binary]],
    ) -> None:
        self._holders_of = holders_of
        self.profiles = profiles
        self.paired = {b: p.paired[b] for p in profiles for b in p.binaries if p.maps_lines(b)}
        self.binaries = sorted(self.paired, key=repr)
        self.files, self._located, self._name_in_profile = files, located, name_in_profile
        # A rebuilt program's index takes the old one's place on disk, so that they do not pile up.
        self.place_on_disk = digest([(b.path, b.architecture) for b in self.binaries])
        self.identity = digest(self.binaries, [*map(str, files)], sorted(map(str, located.items())))
        self._shown: FileBodies | None = None
        self._figures: Figures | None = None

    def index(self) -> Job[Index]:
        store = self.binaries[0].store
        key = Key("index of counts", tuple(self.paired.values()), self.identity)
        if (index := store.peek(key)) is None:
            on_disk = Key(key.name, (), self.place_on_disk)
            if (index := store.load_arrays(on_disk, self.identity)) is None:
                index = yield from build_index((yield from self.decode()))
                store.save_arrays(on_disk, self.identity, index)
        found: Index = store.get(key, lambda: index, _BYTES_PER_SLOT * index.catalog.slots)
        return found

    def catalog(self) -> Catalog:
        return finish(self.decode()).catalog

    def figures(self, index: Index) -> Figures:
        """They assume that every function fits its text."""
        if self._figures is None:
            records = Records(index.catalog, self.binaries)
            for profile in self.profiles:
                records.add(profile)
            self._figures = Figures(index, records)
        return self._figures

    def files_apart(self, figures: Figures) -> set[Path]:
        """Those that need an index of their own, since these profiles leave a copy in them out."""
        users, records = figures.index.users, figures.records
        rows = np.flatnonzero((records.outranked() | records.has_moved)[users.table.function])
        return {self.files[file] for file in set(users.bounds.searchsorted(rows, "right") - 1)}

    def check(self, source: SourceText) -> Verdict:
        from profcore.place.counts.fitting import TextFit

        shown = finish(self.decode())
        holders = self._holders_of(source.path)
        is_verified = all(map(source.is_verified, holders))
        fit = TextFit(shown, shown.files[source.path], Text(source.lines), holders[0], is_verified)
        misfits = fit.misfits(source, self.held(shown.catalog.held))
        by_slice = {b: found for b, found in zip(self.binaries, misfits, strict=True) if len(found)}
        is_whole = not (by_slice or source.changed_lines or len(fit.doctests))
        return Verdict(fit.name_lines if is_whole else None, by_slice, fit.doctests)

    def held(self, functions: Sequence[Array]) -> Iterable[tuple[Binary, Array]]:
        return zip(map(self.paired.__getitem__, self.binaries), functions, strict=True)

    @property
    def is_decoded(self) -> bool:
        """Whether `check` is quick. The stored index lacks the regions, which are large."""
        return self._shown is not None

    def free_regions(self) -> None:
        self._shown = None

    def decode(self) -> Job[FileBodies]:
        """Every region. They stay in memory until `free_regions`."""
        if self._shown is None:
            known: KnownBlocks | None = {} if len(self.binaries) > 1 else None
            blocks = {binary: binary.coverage.blocks(known) for binary in self.binaries}
            tables = yield from read_catalog(blocks, self._located.get, self._name_in_profile)
            self._shown = FileBodies(*tables, self.files, needless_dummies(tables[0]))
        return self._shown
