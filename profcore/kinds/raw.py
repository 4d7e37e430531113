"""What the workspace and the merge ask of a raw format: one that a single run leaves behind."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from profcore.binary import Binary, open_binary
from profcore.binary.locate import BinaryFinder
from profcore.errors import BinaryNeeded, ProfileError
from profcore.problems import Problem
from profcore.store import Key, Store
from profcore.wire.files import AbsentFile, FileState, InputFile

if TYPE_CHECKING:
    from profcore.perf.events import EventTotal

P = TypeVar("P")
Run = TypeVar("Run")
Binaries = tuple[Binary, ...]


class RecordingInfo(NamedTuple):
    """What decides whether a perf recording is shown, and with which others."""

    path: Path
    event: EventTotal | None  # The one to show. None if it has no samples of that.
    programs: Mapping[str, Binary]  # By their recorded names.
    problems: Sequence[Problem]  # Why it cannot be shown, if so.

    @property
    def is_previous(self) -> bool:
        """perf renames the last recording when it makes a new one."""
        return self.path.name.endswith(".old")


class RunGroup(NamedTuple, Generic[P]):
    """Runs of one build, which are added up and shown together."""

    files: Sequence[InputFile]
    binaries: Binaries  # The program first. Empty if none was found.
    build_ids: frozenset[bytes]  # As the runs record them.
    add_up: Callable[[], list[P]]  # Called only if the group is shown.
    older_build: bool = False  # The binaries were rebuilt after these runs.
    recording: RecordingInfo | None = None


class Builds:
    """The workspace's binaries, one for each build, and what pairing profiles with them found."""

    def __init__(
        self, binaries: Binaries, named: Binaries, store: Store, event: str | None = None
    ) -> None:
        self.all = binaries  # The named ones first, then the newest.
        self.named = named  # By the `binaries` setting.
        self.by_id = {binary.build_id: binary for binary in binaries if binary.build_id}
        self.store = store
        self.event = event  # The `event` setting.
        self.problems: list[Problem] = []
        # Inputs that discovery does not watch. When one changes, the workspace loads again.
        self.watched: set[FileState] = set()
        self.opened: dict[Path, Binary | None] = {}
        # The runs of builds that were made from another text than the one on screen.
        self.outdated_runs: set[InputFile] = set()

    def open(self, path: Path) -> Binary | None:
        """The binary at a path that a profile names, which may lie outside the workspace."""
        if path not in self.opened:
            self.opened[path] = next((b for b in self.all if b.path == path), None)
            if not os.path.isfile(path):
                self.watched.add(AbsentFile.at(str(path)))
            elif not self.opened[path]:
                with suppress(ProfileError):  # The caller reports that it found none.
                    self.watched.add(file := InputFile.at(path))
                    self.opened[path] = self.store.get(
                        Key("binary", (file,)),
                        lambda: open_binary(file, self.store),
                        is_current=_has_same_debug_files,
                    )
        return self.opened[path]

    def find(self, key: Key, compute: Callable[[], Binaries]) -> Binaries:
        """The binaries that a search finds, or found before. An error becomes a problem."""
        try:
            return self.store.get(key, compute)
        except ProfileError as error:
            self.problems.append(error.problem)
            return ()

    def report_unpaired(
        self, files: Sequence[InputFile], build_ids: Collection[bytes], remedy: str = ""
    ) -> None:
        others = len(set(files)) - 1
        more = f" and {others:,} more of its build" if others else ""
        wanted = " or ".join(sorted(build_id.hex() for build_id in build_ids)[:3])
        cause = f"no binary in the workspace fits this profile{more}: " + (
            f"the wanted build id is {wanted}" if build_ids else "it names no build id"
        )
        self.problems.append(BinaryNeeded(cause, files[0].path, remedy=remedy).problem)


def _has_same_debug_files(binary: Binary | None) -> bool:
    return binary is None or all(state.is_current() for state in binary.debug_files.states)


class RawFormat(ABC, Generic[Run, P]):
    @abstractmethod
    def read(self, file: InputFile, finder: BinaryFinder, cores: int, event: str | None) -> P:
        """One file as a profile, for `show` and `merge`. `finder` supplies its binaries."""

    @abstractmethod
    def scan(self, file: InputFile) -> Run:
        """Check a file, and read as much as `group` needs."""

    @abstractmethod
    def group(self, runs: Sequence[Run], builds: Builds) -> Iterable[RunGroup[P]]:
        """Sort a workspace's runs by build, and find their binaries."""

    def events(self, run: Run) -> tuple[EventTotal, ...]:
        """What the run measured, in a format that can hold several things."""
        return ()

    def add_quickly(self, merger: Any, file: InputFile, weight: int) -> bool:
        """Add a file to its kind's merger without `read`, if there is a quicker way."""
        return False

    def quick_seconds_per_mb(self, files: Sequence[tuple[str, int]]) -> float | None:
        """The cost of merging these paths of these sizes, if most can be added quickly."""
        return None
