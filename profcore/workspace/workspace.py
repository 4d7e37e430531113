"""Watch folders, and make a new snapshot whenever something in them has changed."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from profcore.store import Disk, Store
from profcore.workspace.discovery import Discovery, Inputs
from profcore.workspace.last_good import LastGood
from profcore.workspace.settings import load_settings
from profcore.workspace.snapshot import Snapshot


class Workspace:
    """`overrides` has the keys of proflens.toml. A wrong one becomes a problem in the status."""

    def __init__(
        self, roots: Iterable[str | os.PathLike[str]], overrides: Mapping[str, object] | None = None
    ) -> None:
        self.roots = tuple(dict.fromkeys(Path(os.path.realpath(root)) for root in roots))
        self._overrides = dict(overrides or {})
        self._chosen: tuple[str, ...] = ()
        self._discovery = Discovery(self.roots)
        self._disk = Disk()
        self._store = Store(self._disk)
        self._last_good = LastGood()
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
        """Show these sets. A kind that has none among them is chosen automatically.

        The id `none:KIND` hides a kind.
        """
        self._chosen = tuple(set_ids or ())

    def refresh(self, rescan: bool = False) -> bool:
        """Say whether there is a new snapshot. `rescan` trusts no folder to be unchanged."""
        inputs = self._discover(rescan)
        if self._snapshot and not rescan and self._snapshot.is_current(inputs):
            return False
        if self._store.has_failed:  # What it holds may lack parts that could not be read.
            self._store = Store(self._disk)
            inputs = self._discover(rescan)
        snapshot_class = Snapshot
        if inputs.settings.baseline:  # Imported only now, to keep other commands' start short.
            from profcore.workspace.baselines.snapshot import ComparingSnapshot

            snapshot_class = ComparingSnapshot
        self._snapshot = snapshot_class(inputs, self._store, self._last_good)
        return True

    def folders(self) -> set[str]:
        """The folders that `refresh` looks at, for a caller that wants to watch them."""
        inputs = self.snapshot.inputs
        return {*inputs.tree.folders, *(os.path.dirname(each.file.path) for each in inputs.found)}

    def _discover(self, rescan: bool) -> Inputs:
        settings = load_settings(self.roots, self._overrides)
        return self._discovery.find(settings, self._chosen, self._store, rescan)
