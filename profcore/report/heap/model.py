"""Allocations as a report holds them."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from profcore.report.serialize import ALWAYS

Verdict = Literal["cold", "notcold", "hot", "mixed"]


@dataclass(frozen=True, slots=True)
class Caller:
    """A call that leads to a site, with the part of the site's allocations that it explains."""

    name: str
    path: Path | None
    line: int | None
    verdict: Verdict
    blocks: int
    bytes: int
    callers: tuple[Caller, ...] = ()


@dataclass(frozen=True, slots=True)
class HeapSite:
    column: int
    # "allocates": the innermost frame in the workspace. "decides": the caller that settles a
    # mixed site's verdict. "passes": any other caller.
    role: Literal["allocates", "decides", "passes"]
    function: str
    verdict: Verdict
    blocks: int
    bytes: int
    cold_bytes: int
    idle: bool | None = None
    callers: tuple[Caller, ...] = ()


@dataclass(frozen=True, slots=True)
class LineHeap:
    verdict: Verdict
    blocks: int
    bytes: int
    idle: bool | None = None
    sites: tuple[HeapSite, ...] = field(default=(), metadata=ALWAYS)
