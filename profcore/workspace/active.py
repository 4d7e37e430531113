"""The shown sets of one kind, with their source paths resolved and their placer."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from profcore.binary import Binary
from profcore.errors import ProfileError, errors_as_problems
from profcore.kinds.base import Kind
from profcore.place.base import Pairing, Placer
from profcore.problems import Problem
from profcore.source.history import SourceHistory
from profcore.source.inference import SourceList
from profcore.source.paths import SourcePaths, resolve_paths
from profcore.store import Key, Store
from profcore.wire.files import InputFile
from profcore.workspace.codes import OLDER_BUILD
from profcore.workspace.discovery import Inputs
from profcore.workspace.sets import ProfileSet, source_list

_DECODED_BYTES_PER_BYTE_OF_TEXT = 200


class ActiveProfiles:
    def __init__(
        self, kind: Kind[Any], sums: dict[ProfileSet, list[Any]], inputs: Inputs, store: Store
    ) -> None:
        self.kind = kind
        self.sums = sums
        self.problems: list[Problem] = []
        self._inputs, self._store = inputs, store
        self.binaries = tuple(dict.fromkeys(b for each in sums for b in each.binaries))
        self._revisions = inputs.revisions if kind.uses_line_offsets else ()
        self._pairings = tuple(
            Pairing(
                profile,
                each.binaries,
                each.newest.path,
                each.older_build,
                any(map(each.predates, each.binaries)),
                self._revisions,
            )
            for each, profiles in sums.items()
            for profile in profiles
        )
        self._recorded: dict[Path, SourceList] = {}
        for binary in self.binaries:
            with errors_as_problems(self.problems, binary.path):
                self._recorded[binary.path] = source_list(kind, binary)
        self.paths = self._resolve_paths()
        self._located = frozenset(self.paths.located.items()), self.paths.excluded
        # While this is the same, so are the numbers on the same text.
        self.placed_from: Hashable = self._pairings, self._located, inputs.settings.thresholds
        self.placer = self.placer_without(frozenset())
        self.problems += (*self.paths.problems, *self.placer.problems())

    def paths_still_hold(self) -> bool:
        """Whether every recorded path would be found where it was."""
        return self.paths == self._resolve_paths()

    @property
    def texts_depend_on_builds_alone(self) -> bool:
        """Whether the profiles have no say in which text a file's numbers belong to."""
        return not any(map(self._profile_older_than, self.binaries))

    def sources_of(self, binary: Binary) -> set[Path]:
        """The workspace's files that a binary was built from."""
        located = map(self.paths.locate, self._recorded.get(binary.path, SourceList()).paths)
        return {path for path in located if path and self.paths.in_workspace(path)}

    def _resolve_paths(self) -> SourcePaths:
        return resolve_paths(self._recorded, self._inputs.tree, self._inputs.settings.path_map)

    def placer_without(self, stale: frozenset[Binary]) -> Placer:
        """The placer of the sets that describe none of these binaries.

        A later snapshot reuses it, with all that it has decoded, if only other kinds have changed.
        """

        def make() -> tuple[Hashable, Placer]:
            pairings = [each for each in self._pairings if stale.isdisjoint(each.binaries)]
            thresholds = self._inputs.settings.thresholds
            return self.placed_from, self.kind.placer(pairings, self.paths, thresholds)

        key = Key("placer", self.binaries, (self.kind.name, stale))
        return self._store.get(key, make, is_current=lambda made: made[0] == self.placed_from)[1]

    def kept_work(self, path: Path, text: bytes) -> dict[Hashable, Any]:
        """Where the placer may keep its work on this text, until the builds change."""
        key = Key("work on a text", self.binaries, (self.kind.name, self._located, path, text))
        return self._store.get(key, dict, size=_DECODED_BYTES_PER_BYTE_OF_TEXT * len(text))

    def checksum(self, path: Path, binary: Binary) -> bytes | None:
        """The file's MD5 in DWARF 5. Counts do not need DWARF, so damage to it costs only this."""
        with suppress(ProfileError):
            if dwarf := binary.dwarf:
                return next(filter(None, map(dwarf.checksum, self.paths.recorded_as(path))), None)
        return None

    def profiled_texts(
        self, path: Path, binaries: Iterable[Binary], history: SourceHistory
    ) -> tuple[dict[Binary, bytes], list[Problem]]:
        """For each binary that is newer than its profile: the file's text when it was profiled.

        Where we never saw that text, there is a warning instead.
        """
        texts: dict[Binary, bytes] = {}
        warnings: list[Problem] = []
        if any(revision.holds(path) for revision in self._revisions):
            return texts, warnings  # The placer reads that text from git.
        for binary in binaries:
            if not (profile := self._profile_older_than(binary)):
                continue
            if (text := history.text_at(profile.mtime_ns)) is not None:
                texts[binary] = text
            elif history.first_saved_after(profile.mtime_ns):
                message = (
                    f"was saved and built after {profile.path.name} was written, "
                    "so numbers in any function that was edited may be on the wrong lines"
                )
                warnings.append(OLDER_BUILD.problem(path, message, remedy="Profile this build."))
        return texts, warnings

    def _profile_older_than(self, binary: Binary) -> InputFile | None:
        return next((each.newest for each in self.sums if each.predates(binary)), None)
