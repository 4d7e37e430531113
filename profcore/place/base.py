"""What the workspace asks of each kind of profile, and what it lends in return."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence, Set
from dataclasses import dataclass, field, fields
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar

from profcore.errors import FileChanged, ProfileError
from profcore.problems import Problem
from profcore.report.model import FunctionReport, LineReport
from profcore.source.check import ExpectedFunction

if TYPE_CHECKING:
    from profcore.binary import Binary
    from profcore.source.git import Revision

Profile = TypeVar("Profile", covariant=True)


@dataclass(frozen=True)
class Pairing(Generic[Profile]):
    """One active set, already added up, and the binaries that it was measured on."""

    profile: Profile
    binaries: tuple[Binary, ...]
    path: Path  # The set's file, or its newest run: what a problem names.
    older_build: bool = False
    predates_build: bool = False  # It names no build, and was written before a binary was linked.
    revisions: tuple[Revision, ...] = ()  # Those that the `profile-revision` setting names.


class Sources(Protocol):
    """Turns the paths that a compiler recorded into files on this machine."""

    def locate(self, recorded: str) -> Path | None:
        """The file that `recorded` means, wherever it lies. Several may mean one file."""

    def in_workspace(self, path: Path) -> bool:
        """Only such files may be shown or linked to without the user opening them."""


class SourceText(Protocol):
    """The file being reported on, as we believe it was compiled."""

    @property
    def path(self) -> Path: ...

    @property
    def lines(self) -> Sequence[bytes]:
        """Without line ends. Line 1 is `lines[0]`."""

    @property
    def brief(self) -> bool:
        """Whether only the counts of lines, conditions and calls are wanted."""

    @property
    def kept(self) -> dict[Hashable, Any]:
        """For work that no profile affects. It may be here again for this text and these builds."""

    @property
    def changed_lines(self) -> Set[int]:
        """Lines that differ in functions that `matches_source` accepted. They are left off."""

    def is_verified(self, binary: Binary) -> bool:
        """Whether the binary's checksum is that of this text, so that every position fits."""

    def has_other_text(self, binary: Binary) -> bool:
        """Whether `binary` may be of another text, so that a function may fit and yet not match."""

    def profiled_text(self, binary: Binary) -> bytes | None:
        """The file as we saw it when the profile was written, if `binary` was built later."""

    def matches_source(self, anchor: ExpectedFunction) -> bool:
        """Ask before placing a function. If not, leave it off: the problem is already noted."""


@dataclass
class Placement:
    """One kind's numbers for one file."""

    lines: list[LineReport] = field(default_factory=list)
    functions: list[FunctionReport] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def __reduce__(self) -> tuple[object, ...]:
        """Lines are many, and quicker to pickle as columns."""
        columns = [[*map(attrgetter(each.name), self.lines)] for each in fields(LineReport)]
        return _of_columns, (columns, self.functions, self.problems)


def _of_columns(
    columns: list[list[Any]], functions: list[FunctionReport], problems: list[Problem]
) -> Placement:
    return Placement([*map(LineReport, *columns)], functions, problems)


class StackFrame(NamedTuple):
    name: str
    path: Path | None = None  # Only where the file is in the workspace.
    line: int | None = None


class Stack(NamedTuple):
    """Samples or bytes that belong to exactly this chain of calls, outermost first."""

    frames: tuple[StackFrame, ...]
    weight: int
    cold: bool = False
    samples: int | None = None  # From perf, where `weight` may be the sum of their periods.
    blocks: int | None = None  # Where the weight is in bytes.


# The text that `Placer.place` is given for a file: one object, however often it is asked for.
# Raises ProfileError if the file cannot be read.
SourceOf = Callable[[Path], SourceText]

# Reasons to withhold a figure that all kinds share. Any other reason is the code of its problem.
SOURCE_CHANGED = "source-changed"  # `SourceText.matches_source` said no.
SOURCE_NOT_FOUND = "source-not-found"  # `Sources.locate` found no file for the recorded path.
NO_LINE = "no-line"  # The binary gives the code no line.


@dataclass
class Account:
    """Where one pairing's counts, samples or bytes went.

    `total` is computed from the profile alone, and each part where its fate is decided. No part is
    ever computed as the remainder, so a figure that is dropped by mistake breaks the sum.
    """

    total: int = 0
    placed: int = 0  # On the lines or functions of the workspace's files.
    outside: int = 0  # In files or libraries outside the workspace.
    withheld: Counter[str] = field(default_factory=Counter)  # By reason.
    matched: int = 0  # The part of `placed` that is in changed or renamed functions.
    lost: Counter[str] = field(default_factory=Counter)  # Withheld as out of date, by function.

    def source_for(
        self, path: Path | None, amount: int, sources: Sources, source_of: SourceOf
    ) -> SourceText | None:
        """The text on which to place `amount`. If there is none, `amount` is accounted for here."""
        if path is None:
            self.withheld[SOURCE_NOT_FOUND] += amount
        elif not sources.in_workspace(path):
            self.outside += amount
        else:
            try:
                return source_of(path)
            except FileChanged:
                raise
            except ProfileError as error:
                self.withheld[error.problem.code] += amount
        return None


class Placer(Protocol):
    """Puts one kind's active sets on lines. Making one is cheap: it decodes on demand."""

    def files(self) -> set[Path]:
        """Every located file that may have numbers."""

    def binaries_of(self, path: Path) -> Sequence[Binary]:
        """The paired binaries that hold code from `path`."""

    def place(self, source: SourceText) -> Placement: ...

    def accounts(self, source_of: SourceOf) -> Sequence[Account]:
        """One for each pairing, in order. It works on the whole program, so it may be slow."""

    def stacks(self) -> Iterator[Stack]:
        """For flame graphs. Empty where the kind has no stacks."""

    def problems(self) -> Sequence[Problem]:
        """What is wrong with the sets as a whole, such as a missing compiler flag. Cheap."""
