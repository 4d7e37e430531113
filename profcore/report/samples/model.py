"""Samples as a report holds them. Shares are fractions of all samples."""

from __future__ import annotations

from dataclasses import dataclass

from profcore.report.target import Target
from profcore.wire.cutoffs import Heat


@dataclass(frozen=True, slots=True)
class LineSamples:
    samples: int | None = None
    inclusive_samples: int | None = None
    sample_share: float | None = None
    sample_heat: Heat | None = None
    sample_targets: tuple[Target, ...] = ()


@dataclass(frozen=True, slots=True)
class FunctionSamples:
    samples: int | None = None
    sample_share: float | None = None
    sample_heat: Heat | None = None
