"""The active sets of one kind, ready to be placed."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Set
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from profcore.binary import Binary
from profcore.errors import ProfileError
from profcore.heap.classify import Thresholds
from profcore.place.base import Pairing, Placer
from profcore.profiles.sniff import Kind
from profcore.wire.files import InputFile
from profcore.workspace.kinds import make_placer
from profcore.workspace.measured import Layer
from profcore.workspace.paths import Locator
from profcore.workspace.sets import ProfileSet

_LAYERS_KEPT = 32
_TEXTS_KEPT = 8


@dataclass
class Placing:
    """What stays true while the sets, the paths and the thresholds do."""

    kind: Kind
    pairings: tuple[Pairing[Any], ...]
    locator: Locator
    thresholds: Thresholds
    # The latest, for when a held file can no longer be read.
    layers: dict[Path, Layer] = field(default_factory=dict)
    _placers: dict[frozenset[Binary], Placer] = field(default_factory=dict)

    def placer(self, without: Set[Binary] = frozenset()) -> Placer:
        """Of the sets that describe none of these binaries."""
        if (key := frozenset(without)) not in self._placers:
            kept = [pairing for pairing in self.pairings if key.isdisjoint(pairing.binaries)]
            self._placers[key] = make_placer(self.kind, kept, self.locator, self.thresholds)
        return self._placers[key]

    def remember(self, path: Path, layer: Layer) -> None:
        self.layers.pop(path, None)
        self.layers[path] = layer
        if len(self.layers) > _LAYERS_KEPT:
            del self.layers[next(iter(self.layers))]


@dataclass
class KindView:
    placing: Placing
    locator: Locator
    profiles: dict[ProfileSet, list[Any]]
    recorded: dict[Path, Collection[str]]
    # By file and text, latest last. The next view gets it, if builds and paths stay the same.
    kept: dict[tuple[Path, bytes], dict[Hashable, Any]]

    @property
    def placer(self) -> Placer:
        return self.placing.placer()

    def groundwork(self, path: Path, text: bytes) -> dict[Hashable, Any]:
        """Where the placer keeps its work on this text."""
        work = self.kept[path, text] = self.kept.pop((path, text), {})
        if len(self.kept) > _TEXTS_KEPT:
            del self.kept[next(iter(self.kept))]
        return work

    def checksum(self, path: Path, binary: Binary) -> bytes | None:
        """Damaged debug information only costs the proof, where the numbers come from elsewhere."""
        with suppress(ProfileError):
            if dwarf := binary.dwarf:
                return next(filter(None, map(dwarf.checksum, self.locator.recorded_as(path))), None)
        return None

    def earlier_profile(self, binary: Binary) -> InputFile | None:
        """A profile of `binary` that names no build, and was written before it was linked."""
        for each in self.profiles:
            nameless = not each.raw and not each.build_ids and binary in each.binaries
            if nameless and each.newest.mtime_ns < binary.file.mtime_ns:
                return each.newest
        return None
