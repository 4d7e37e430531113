"""Allocations as a report holds them."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from profcore.heap.classify import Thresholds
from profcore.report.serialize import ALWAYS, HIDDEN

Verdict = Literal["cold", "notcold", "hot", "mixed"]
# "allocates": the innermost frame in the workspace. "decides": the caller that settles a mixed
# site's verdict. "passes": any other caller.
Role = Literal["allocates", "decides", "passes"]


@dataclass(frozen=True, slots=True)
class Caller:
    """A call that leads to a site, with the part of the site's allocations that it explains."""

    name: str  # Of the function that makes the call.
    path: Path | None
    line: int | None
    verdict: Verdict
    blocks: int
    bytes: int
    cold_bytes: int = 0
    column: int | None = None
    callers: tuple[Caller, ...] = ()
    more_callers: int | None = None  # Smaller ones, which are not listed.
    idle_bytes: int | None = None


@dataclass(frozen=True, slots=True)
class HeapSite:
    """Every context that passes through one column of a line."""

    column: int
    role: Role
    function: str
    verdict: Verdict
    blocks: int
    bytes: int
    cold_bytes: int
    idle: bool | None = None  # Whether all of it is.
    idle_bytes: int | None = None
    lifetime: float | None = None  # The blocks' average, in seconds.
    density: float | None = None  # Their average accesses per byte per second.
    histogram: tuple[int, ...] = ()  # Accesses to each 8 bytes of a block.
    # At a mixed site, up to where the verdict is decided. Also above a cold or idle one.
    callers: tuple[Caller, ...] = ()
    more_callers: int | None = None


@dataclass(frozen=True, slots=True)
class LineHeap:
    verdict: Verdict
    blocks: int
    bytes: int
    idle: bool | None = None
    sites: tuple[HeapSite, ...] = field(default=(), metadata=ALWAYS)
    thresholds: Thresholds = field(default_factory=Thresholds, metadata=HIDDEN)
