"""What the workspace and the merge ask of a raw format: one that a single run leaves behind."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from profcore.binary import Binary
from profcore.binary.locate import BinaryFinder
from profcore.errors import BinaryNeeded, ProfileError
from profcore.problems import Problem
from profcore.store import Key, Store
from profcore.wire.files import FileState, InputFile

P = TypeVar("P")
Run = TypeVar("Run")
Binaries = tuple[Binary, ...]


@dataclass(frozen=True)
class RunGroup(Generic[P]):
    """Runs of one build, which are added up and shown together."""

    files: Sequence[InputFile]
    binaries: Binaries  # The program first. Empty if none was found.
    build_ids: frozenset[bytes]  # As the runs record them.
    add_up: Callable[[], list[P]]  # Called only if the group is shown.
    older_build: bool = False  # The binaries were rebuilt after these runs.


class Builds:
    """The workspace's binaries, one for each build, and what pairing profiles with them found."""

    def __init__(self, binaries: Binaries, named: Binaries, store: Store) -> None:
        self.all = binaries  # The named ones first, then the newest.
        self.named = named  # By the `binaries` setting.
        self.by_id = {binary.build_id: binary for binary in binaries if binary.build_id}
        self.store = store
        self.problems: list[Problem] = []
        # Inputs that discovery does not watch. When one changes, the workspace loads again.
        self.watched: set[FileState] = set()

    def find(self, key: Key, compute: Callable[[], Binaries]) -> Binaries:
        """The binaries that a search finds, or found before. An error becomes a problem."""
        try:
            return self.store.get(key, compute)
        except ProfileError as error:
            self.problems.append(error.problem)
            return ()

    def report_unpaired(self, files: Sequence[InputFile], build_ids: Collection[bytes]) -> None:
        others = len(set(files)) - 1
        more = f" and {others:,} more of its build" if others else ""
        wanted = " or ".join(sorted(build_id.hex() for build_id in build_ids)[:3])
        cause = f"no binary in the workspace fits this profile{more}: " + (
            f"the wanted build id is {wanted}" if build_ids else "it names no build id"
        )
        self.problems.append(BinaryNeeded(cause, files[0].path).problem)


class RawFormat(ABC, Generic[Run, P]):
    @abstractmethod
    def read(self, file: InputFile, finder: BinaryFinder, cores: int) -> P:
        """One file as a profile, for `show` and `merge`. `finder` supplies its binaries."""

    @abstractmethod
    def scan(self, file: InputFile) -> Run:
        """Check a file, and read as much as `group` needs."""

    @abstractmethod
    def group(self, runs: Sequence[Run], builds: Builds) -> Iterable[RunGroup[P]]:
        """Sort a workspace's runs by build, and find their binaries."""

    def add_quickly(self, merger: Any, file: InputFile, weight: int) -> bool:
        """Add a file to its kind's merger without `read`, if there is a quicker way."""
        return False

    def quick_seconds_per_mb(self, files: Sequence[tuple[str, int]]) -> float | None:
        """The cost of merging these paths of these sizes, if most can be added quickly."""
        return None
