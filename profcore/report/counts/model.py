"""Execution counts as a report holds them.

Single-byte profiles know only what ran. They give `ran` in place of a count, and True or False
for each side of a condition.

Nothing is changed once it is in a report. What a file has many of is not frozen, since that
triples its cost.
"""

from __future__ import annotations

from dataclasses import dataclass

from profcore.report.serialize import pickled_by_fields
from profcore.report.target import Target
from profcore.wire.cutoffs import Heat


@pickled_by_fields
@dataclass(slots=True, unsafe_hash=True)
class Condition:
    """A side is None where the compiler does not count it: a constant, or a `case` not taken."""

    text: str
    true: int | None
    false: int | None


@pickled_by_fields
@dataclass(frozen=True, slots=True)
class Excerpt:
    text: str
    column: int  # In UTF-8 bytes, from 1.


@dataclass(frozen=True, slots=True)
class DecisionPart:
    text: str
    covered: bool | None  # Whether it was seen to decide the outcome alone. None for a constant.


@dataclass(frozen=True, slots=True)
class Decision:
    """A Boolean expression, under MC/DC."""

    conditions: tuple[DecisionPart, ...]


@pickled_by_fields
@dataclass(frozen=True, slots=True)
class Instance:
    """One instantiation's share of a line, or of a function's calls."""

    name: str
    count: int | None = None
    ran: bool | None = None
    branches: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True, slots=True)
class OperationSize:
    """How often memcpy and its kin were given from `low` to `high` bytes."""

    low: int
    high: int | None  # None: no upper bound.
    count: int


@pickled_by_fields
@dataclass(slots=True, unsafe_hash=True)
class LineCounts:
    count: int | None = None
    ran: bool | None = None
    branches: tuple[tuple[int, int], ...] = ()  # The counts of `conditions`.
    conditions: tuple[Condition, ...] = ()  # Those written on the line, from left to right.
    macro_conditions: tuple[Condition, ...] = ()  # Inside macros used here, by the macro's name.
    never_ran: tuple[Excerpt, ...] = ()  # Parts of a line that did run.
    decisions: tuple[Decision, ...] = ()
    instances: tuple[Instance, ...] = ()  # Largest first, where there are several.
    targets: tuple[Target, ...] = ()


@pickled_by_fields
@dataclass(slots=True, unsafe_hash=True)
class FunctionCounts:
    calls: int | None = None
    ran: bool | None = None  # Only where `calls` is unknown.
    heat: Heat | None = None
    max_count: int | None = None  # Its largest counter, by which `heat` is judged.
    targets: tuple[Target, ...] = ()
    sizes: tuple[OperationSize, ...] = ()
    instances: tuple[Instance, ...] = ()
    # True where calls may be missing: IR-level counters do not see those that were inlined early.
    at_least: bool | None = None
