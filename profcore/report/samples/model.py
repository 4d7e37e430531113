"""Samples as a report holds them.

A line's samples are those of its busiest block. Shares are of the samples of all blocks, so they
count all of a line's blocks too, and the shares of a function's lines add up to its own.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from profcore.report.target import Target
from profcore.wire.cutoffs import Heat


@dataclass(frozen=True, slots=True)
class SampleCopy:
    """A line's samples in one inlined copy or calling context."""

    samples: int
    callers: tuple[str, ...]  # The nearest first. Empty for the function's own code.
    inlined: bool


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


@dataclass(frozen=True, slots=True)
class FunctionSamples:
    samples: int | None = None  # With its inlined callees.
    sample_share: float | None = None
    sample_heat: Heat | None = None
    # Known only with a symbol list: was the function in the binary that was profiled?
    unsampled: Literal["never-sampled", "new"] | None = None
