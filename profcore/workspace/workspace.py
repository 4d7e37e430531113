"""Watch folders, and make a new snapshot whenever something in them has changed."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from profcore.errors import UnreadableFile
from profcore.wire.files import InputFile
from profcore.workspace.cache import Cache, digest
from profcore.workspace.discovery import Discovery
from profcore.workspace.memo import Memo
from profcore.workspace.settings import load_settings
from profcore.workspace.snapshot import Snapshot
from profcore.workspace.tree import Tree

if TYPE_CHECKING:
    from profcore.workspace.assembly import Assembly


class Workspace:
    """`overrides` has the keys of proflens.toml. A wrong one becomes a problem in the status."""

    def __init__(
        self, roots: Iterable[str | os.PathLike[str]], overrides: Mapping[str, object] | None = None
    ) -> None:
        self.roots = tuple(dict.fromkeys(Path(os.path.realpath(root)) for root in roots))
        self._overrides = dict(overrides or {})
        self._chosen: tuple[str, ...] = ()
        self._tree = Tree(self.roots, ())
        self._discovery = Discovery()
        self._memo = Memo()
        self._cache = Cache()
        self._inputs: object = None
        self._shape: int | None = None
        self._snapshot: Snapshot | None = None

    @property
    def snapshot(self) -> Snapshot:
        if self._snapshot is None:
            self.refresh()
        assert self._snapshot is not None
        return self._snapshot

    def configure(self, overrides: Mapping[str, object]) -> None:
        """Takes effect at the next `refresh`, as does `choose`."""
        self._overrides = dict(overrides)

    def choose(self, set_ids: Iterable[str] | None) -> None:
        """Show these sets. A kind that has none among them is chosen automatically."""
        self._chosen = tuple(set_ids or ())

    def refresh(self, rescan: bool = False) -> bool:
        """Say whether there is a new snapshot. `rescan` trusts no folder to be unchanged."""
        settings = load_settings(self.roots, self._overrides)
        if rescan or settings.exclude != self._tree.exclude:
            self._tree = Tree(self.roots, settings.exclude)
        tree, chosen = self._tree, self._chosen
        patient = self._snapshot is not None and not rescan
        found, problems = self._discovery.find(tree, settings, patient)
        problems += tuple(
            UnreadableFile("not a folder", root).problem for root in self.roots if not root.is_dir()
        )
        settings = replace(settings, problems=settings.problems + problems)

        inputs = (self.roots, settings, chosen, [(entry.file, entry.named) for entry in found])
        # A source file that came or went can change where recorded paths lead.
        unchanged = inputs == self._inputs and not rescan
        if unchanged and self._snapshot and tree.shape == self._shape:
            return False
        self._inputs, self._shape = inputs, tree.shape
        if unchanged and self._snapshot and self._snapshot.paths_still_hold():
            return False

        def assemble() -> Assembly:
            from profcore.workspace.assembly import Assembly

            return Assembly(found, tree, settings, chosen, self._memo)

        fingerprint = digest(_own_code(), inputs, tree.shape)
        self._snapshot = Snapshot(fingerprint, settings, self._cache, assemble)
        return True


@cache
def _own_code() -> str:
    """What another release of profcore cached is not an answer."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return digest([InputFile.at(file) for file in files])
