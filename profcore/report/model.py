"""The figures of one source file, as `annotate --json` gives them. This module holds only data.

Lines start at 1, and None means unknown, never 0. Nothing is changed once it is in a report. The
classes of which a file has thousands are not frozen all the same, since that triples their cost.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from profcore.heap.classify import Thresholds
from profcore.problems import Problem
from profcore.report.serialize import ALWAYS, FLATTEN, HIDDEN, pickled_by_fields, to_json
from profcore.wire.cutoffs import Heat


@dataclass(frozen=True, slots=True)
class Target:
    name: str
    count: int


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
    unlisted_calls: int | None = None  # Indirect calls whose targets the runtime did not keep.
    targets_partial: bool | None = None  # True if there may be such calls, and no count of them.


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
    unlisted_calls: int | None = None  # These two are as on a line.
    targets_partial: bool | None = None


@dataclass(frozen=True, slots=True)
class SampleCopy:
    """A line's samples in one inlined copy or calling context."""

    samples: int
    callers: tuple[str, ...]  # The nearest first. Empty for the function's own code.
    inlined: bool


@dataclass(frozen=True, slots=True)
class SampledCall:
    """A caller or a callee, with the samples whose stacks hold that call."""

    name: str
    samples: int
    share: float


@dataclass(frozen=True, slots=True)
class LineSamples:
    samples: int | None = None  # None on a line that has only inlined callees.
    inclusive_samples: int | None = None
    sample_share: float | None = None
    inclusive_share: float | None = None
    sample_heat: Heat | None = None
    sample_targets: tuple[Target, ...] = ()
    sample_copies: tuple[SampleCopy, ...] = ()  # The largest, if any has callers.
    samples_approximate: Literal[True] | None = None  # Placed through pseudo probes.
    block_samples: int | None = None  # Of all its blocks, where that is more than `samples`.
    # Only from a perf recording, whose shares are weighted by the samples' periods.
    sample_event: str | None = None
    total_samples: int | None = None  # With all callees. Known only where there are stacks.
    total_share: float | None = None
    total_at_least: Literal[True] | None = None  # Many stacks lack callers, so it may be too low.
    sample_callers: tuple[SampledCall, ...] = ()  # The largest.
    sample_callees: tuple[SampledCall, ...] = ()
    samples_matched: Literal[True] | None = None  # An old profile was matched to changed code.


@dataclass(frozen=True, slots=True)
class FunctionSamples:
    samples: int | None = None  # With its inlined callees.
    sample_share: float | None = None
    sample_heat: Heat | None = None
    # Known only with a symbol list: was the function in the binary that was profiled?
    unsampled: Literal["never-sampled", "new"] | None = None
    own_samples: int | None = None  # Without any callee, so no sample is in two functions.
    own_share: float | None = None
    # Only from a perf recording, and as on a line.
    sample_event: str | None = None
    total_samples: int | None = None
    total_share: float | None = None
    total_at_least: Literal[True] | None = None
    sample_callers: tuple[SampledCall, ...] = ()
    sample_callees: tuple[SampledCall, ...] = ()
    samples_matched: Literal[True] | None = None  # As on a line.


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
    matched: Literal[True] | None = None  # As on its line.
    short_lived_blocks: int | None = None
    untouched_bytes: int | None = None  # At least this many. None without access counts.


@dataclass(frozen=True, slots=True)
class LineHeap:
    verdict: Verdict
    blocks: int
    bytes: int
    idle: bool | None = None
    sites: tuple[HeapSite, ...] = field(default=(), metadata=ALWAYS)
    thresholds: Thresholds = field(default_factory=Thresholds, metadata=HIDDEN)
    matched: Literal[True] | None = None  # An old profile was matched to changed code.


@dataclass(frozen=True, slots=True)
class Change:
    """How one figure differs from the baseline's."""

    figure: str  # Its key in the JSON, such as "count" or "bytes".
    before: int | None  # None for new code.
    after: int | None  # None for code that is gone.
    noise: Literal[True] | None = None  # Sampling alone could explain it.
    # Of each side's total, where shares are compared.
    before_share: float | None = None
    after_share: float | None = None


SourceState = Literal["verified", "assumed", "changed"]


@dataclass(slots=True, unsafe_hash=True)  # Never changed, but freezing triples its cost.
class LineReport:
    line: int
    counts: LineCounts | None = field(default=None, metadata=FLATTEN)
    samples: LineSamples | None = field(default=None, metadata=FLATTEN)
    heap: LineHeap | None = None
    before: LineReport | None = None  # Its entry in the baseline.
    changes: tuple[Change, ...] = ()


@pickled_by_fields
@dataclass(slots=True, unsafe_hash=True)
class FunctionReport:
    """One function as written, with its instantiations and copies added up."""

    name: str
    line: int  # The line of its name.
    counts: FunctionCounts | None = field(default=None, metadata=FLATTEN)
    samples: FunctionSamples | None = field(default=None, metadata=FLATTEN)
    before: FunctionReport | None = None  # Its entry in the baseline.
    changes: tuple[Change, ...] = ()


@dataclass(frozen=True, slots=True)
class FileReport:
    """Lines and functions are in line order."""

    path: Path
    source: SourceState | None = None
    lines: tuple[LineReport, ...] = ()
    functions: tuple[FunctionReport, ...] = ()
    problems: tuple[Problem, ...] = ()
    # The lines that lost their figures to edits, by their old numbers. They keep heat to scale.
    edited: tuple[LineReport, ...] = field(default=(), metadata=HIDDEN)

    def to_json(self) -> dict[str, Any]:
        return {"lines": [], "functions": [], "problems": [], **to_json(self)}
