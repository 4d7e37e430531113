"""What the workspace and the merge ask of a kind of profile."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Generic, Protocol, Self, TypeVar

from profcore.kinds.formats import KindName
from profcore.problems import Problem

if TYPE_CHECKING:
    from profcore.binary import Binary
    from profcore.binary.remapping import Remapping
    from profcore.heap.classify import Thresholds
    from profcore.kinds.options import WriteOptions
    from profcore.kinds.read import Profile
    from profcore.place.base import Pairing, Placer, Sources
    from profcore.source.inference import SourceList
    from profcore.wire.atomic import Chunk

P = TypeVar("P")  # A kind's profile: InstrProfile, HeapProfile or SampleProfile.
Encoded = tuple[Iterable["Chunk"], list[Problem]]  # A file's bytes, and what writing them lost.


class Merger(Protocol[P]):
    """A running sum. Neither the order nor the grouping of the inputs may change the result."""

    def add(self, profile: P, weight: int, path: Path) -> None: ...
    def absorb(self, other: Self) -> None: ...
    def finish(self) -> tuple[P, list[Problem]]: ...


class Kind(ABC, Generic[P]):
    name: KindName
    noun: str  # As in "the file holds counts".
    unit: str  # What its figures add up in.
    container: str  # Kinds with the same container can be merged into one file.
    written_formats: tuple[str, ...]
    in_brief_report = False
    uses_line_offsets = False  # Its merged profiles count lines from each function's start.

    # On source lines.

    def build_ids(self, profile: P) -> Collection[bytes]:
        """The build ids that a merged profile records."""
        return ()

    def remapped(self, profile: P, remapping: Remapping, binaries: Sequence[Binary]) -> P:
        """The profile, with the names that the `remap` setting finds for it in these binaries."""
        return profile

    @abstractmethod
    def match(self, profile: P, binaries: Sequence[Binary]) -> tuple[Binary, ...]:
        """Those of `binaries` that a merged profile was measured on."""

    def source_list(self, binary: Binary) -> SourceList:
        """The source files that the placer may meet, as the compiler recorded them."""
        from profcore.source.inference import SourceList

        dwarf = binary.dwarf
        return SourceList(dwarf.source_files(), dwarf.compiled_files) if dwarf else SourceList()

    def is_built_to_run(self, binary: Binary) -> bool:
        """Whether totals are incomplete without a profile of this binary."""
        return False

    @abstractmethod
    def placer(
        self, pairings: Sequence[Pairing[P]], sources: Sources, thresholds: Thresholds
    ) -> Placer: ...

    @abstractmethod
    def summary(self, profile: P, thresholds: Thresholds) -> dict[str, int]:
        """A few totals, by label."""

    # Merging and writing.

    @abstractmethod
    def merger(self, options: WriteOptions) -> Merger[P]: ...

    def unchecked_merger(self, options: WriteOptions) -> Merger[P]:
        """One that may leave slow checks to the merger that absorbs it."""
        return self.merger(options)

    def check_options(self, options: WriteOptions) -> None:
        """Raise WrongOption for what this kind cannot do."""
        options.refuse_sample_options()

    @abstractmethod
    def encode(self, profile: Profile, options: WriteOptions) -> Encoded:
        """The file for `profile`, whose first kind is this one."""
