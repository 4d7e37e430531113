"""The records of a sample profile, whatever its encoding."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from profcore.wire.cutoffs import Cutoff

MAX_COUNT = (1 << 64) - 1
MAX_OFFSET = 0xFFFF
MAX_DISCRIMINATOR = 0xFFFFFFFF

WAS_INLINED = 1
SHOULD_BE_INLINED = 2
COPIED_TO_BASE = 4  # The same samples are also in the function's top-level record.

# `offset << 32 | discriminator`: sorts as LLVM's pair does, in a fraction of a tuple's memory.
Location = int
# A function and the place of its call to the next frame. The last frame's location is 0.
Frame = tuple[str, Location]
# Outermost caller first. Outside context-sensitive profiles there is one frame.
Context = tuple[Frame, ...]


def location(offset: int, discriminator: int = 0) -> Location:
    return offset << 32 | discriminator


def offset_of(place: Location) -> int:
    """Lines below the function's declaration, or in a probe profile the probe's id."""
    return place >> 32


def discriminator_of(place: Location) -> int:
    return place & MAX_DISCRIMINATOR


def base_context(name: str) -> Context:
    return ((name, 0),)


@dataclass(slots=True)
class Function:
    """The samples of one function, in one context or one inlined copy."""

    total: int = 0  # Includes the inlinees, and need not be the sum of the lines.
    head: int = 0  # Entries. Stored for top-level functions only.
    lines: dict[Location, int] = field(default_factory=dict)
    targets: dict[Location, dict[str, int]] = field(default_factory=dict)  # Keys are in `lines`.
    inlinees: dict[tuple[Location, str], Function] = field(default_factory=dict)
    vtables: dict[Location, dict[str, int]] = field(default_factory=dict)
    checksum: int = 0
    attributes: int = 0
    rivals: tuple[Function, ...] = ()  # While merging: the same function with other checksums.


Functions = dict[Context, Function]


def with_inlinees(functions: Iterable[Function]) -> list[Function]:
    """Every record at any depth, rivals too."""
    records = list(functions)
    for record in records:
        if record.inlinees:
            records += record.inlinees.values()
        if record.rivals:
            records += record.rivals
    return records


@dataclass(frozen=True, slots=True)
class Traits:
    context_sensitive: bool = False
    probe_based: bool = False  # Offsets are probe ids, not lines.
    flow_sensitive: bool = False
    preinlined: bool = False
    partial: bool = False  # A function without samples is not known to be cold.
    unique_suffixes: bool = False  # Some names end in `.__uniq.N`, which their MD5s cannot show.


class Summary(NamedTuple):
    total: int  # Of the counts at locations, not of the functions' totals.
    max_count: int
    max_head: int
    counts: int
    functions: int
    cutoffs: tuple[Cutoff, ...]
