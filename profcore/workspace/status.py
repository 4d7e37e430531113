"""What was found, how it was paired, and what was skipped."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from profcore.kinds.formats import KindName
from profcore.perf.events import EventTotal
from profcore.problems import Problem
from profcore.report.serialize import ALWAYS, pickled_by_fields, to_json
from profcore.source.paths import PathMapping
from profcore.wire.files import FileState


@pickled_by_fields
@dataclass(slots=True, unsafe_hash=True)  # Never changed, but freezing triples its cost.
class ProfileStatus:
    path: Path
    kinds: tuple[str, ...]
    format: str
    version: int | None
    events: tuple[EventTotal, ...] = ()  # Of a perf recording.


@dataclass(frozen=True, slots=True)
class BinaryStatus:
    path: Path
    format: str
    build_id: str | None


@dataclass(frozen=True, slots=True)
class Withheld:
    reason: str  # A problem's code, "no-line" or "source-not-found".
    amount: int
    share: float | None


@dataclass(frozen=True, slots=True)
class LostFunction:
    name: str
    amount: int
    share: float


@dataclass(frozen=True, slots=True)
class Staleness:
    """How well an old profile fits the code. Shares are of the set's total."""

    exact_share: float  # Placed in functions that have not changed.
    matched_share: float  # Placed in functions that were edited or renamed.
    lost_share: float  # Of lines and functions that are gone, or that were not recognised.
    hottest_lost: tuple[LostFunction, ...] = field(metadata=ALWAYS)


@dataclass(frozen=True, slots=True)
class SetAccount:
    """Where a set's figures went. The parts add up to `total`, the profile's own sum."""

    unit: str  # "counts", "samples" or "bytes".
    total: int
    placed: int
    placed_share: float | None  # Shares are None if the total is 0.
    outside: int
    outside_share: float | None
    withheld: tuple[Withheld, ...] = field(metadata=ALWAYS)  # Largest first.
    staleness: Staleness | None = None  # Only if something was matched or lost.


@dataclass(frozen=True, slots=True)
class SetStatus:
    """Profiles that are shown together: the raw runs of one build, or one other file."""

    id: str
    kind: KindName
    binary: Path | None
    binaries: tuple[Path, ...]
    profiles: tuple[Path, ...]
    active: bool
    raw: bool
    older_build: bool
    account: SetAccount | None = None  # Only from `Snapshot.status_with_accounts`.
    event: EventTotal | None = None  # For a perf recording, the one that is shown.


@dataclass(frozen=True, slots=True)
class Status:
    state: Literal["loading", "ready"] = "loading"
    profiles: tuple[ProfileStatus, ...] = field(default=(), metadata=ALWAYS)
    binaries: tuple[BinaryStatus, ...] = field(default=(), metadata=ALWAYS)
    sets: tuple[SetStatus, ...] = field(default=(), metadata=ALWAYS)
    path_map: tuple[PathMapping, ...] = field(default=(), metadata=ALWAYS)
    problems: tuple[Problem, ...] = field(default=(), metadata=ALWAYS)
    baseline: str | None = None  # The setting, while there is one.

    def to_json(self) -> dict[str, Any]:
        return dict(to_json(self))


@dataclass(frozen=True, slots=True)
class SetSummary:
    id: str
    kind: KindName
    figures: tuple[tuple[str, int], ...]


class Accounts(NamedTuple):
    by_set: dict[str, SetAccount]
    problems: list[Problem]  # Why any are missing.
    sources: set[FileState]  # The source files that they depend on.
