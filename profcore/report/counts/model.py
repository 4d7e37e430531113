"""Execution counts as a report holds them."""

from __future__ import annotations

from dataclasses import dataclass

from profcore.report.target import Target
from profcore.wire.cutoffs import Heat


@dataclass(frozen=True, slots=True)
class LineCounts:
    count: int | None = None
    ran: bool | None = None  # In place of `count`, from single-byte profiles.
    branches: tuple[tuple[int, int], ...] = ()
    targets: tuple[Target, ...] = ()


@dataclass(frozen=True, slots=True)
class FunctionCounts:
    calls: int | None = None
    ran: bool | None = None
    heat: Heat | None = None
    max_count: int | None = None  # Its largest counter, by which `heat` is judged.
    targets: tuple[Target, ...] = ()
