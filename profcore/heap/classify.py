"""Cold, not cold or hot, exactly as the compiler decides it in `memprof::getAllocType`."""

from __future__ import annotations

import math
from array import array
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from profcore.heap.stats import Stats

Class = Literal["cold", "notcold", "hot"]


@dataclass(frozen=True, slots=True)
class Thresholds:
    """The lifetime is in seconds, and densities are in accesses per byte per second."""

    cold_lifetime: float = 200.0
    cold_density: float = 0.05
    hot_density: float = 1000.0


@dataclass(frozen=True, slots=True)
class ThresholdFlags:
    """llvm-profdata's flags for the summary. Like LLVM 22, it calls nothing hot unless asked."""

    memprof_ave_lifetime_cold_threshold: float = Thresholds().cold_lifetime
    memprof_lifetime_access_density_cold_threshold: float = Thresholds().cold_density
    memprof_min_ave_lifetime_access_density_hot_threshold: float = Thresholds().hot_density
    memprof_use_hot_hints: bool = False

    @property
    def thresholds(self) -> Thresholds:
        hot = self.memprof_min_ave_lifetime_access_density_hot_threshold
        return Thresholds(
            self.memprof_ave_lifetime_cold_threshold,
            self.memprof_lifetime_access_density_cold_threshold,
            hot if self.memprof_use_hot_hints else math.inf,
        )


def classify(stats: Stats, thresholds: Thresholds) -> Class:
    if not stats.alloc_count:
        return "notcold"
    # The compiler rounds every step to 32 bits, which decides the cases on a threshold.
    blocks, density, lifetime, cold_density, cold_lifetime, hot_density = array(
        "f",
        (
            stats.alloc_count,
            stats.total_lifetime_access_density,
            stats.total_lifetime,
            thresholds.cold_density,
            thresholds.cold_lifetime * 1000,
            thresholds.hot_density,
        ),
    )
    averages = array("f", (density / blocks, lifetime / blocks))
    averages[0] /= 100
    density, lifetime = averages
    if density < cold_density and lifetime >= cold_lifetime:
        return "cold"
    return "hot" if density > hot_density else "notcold"
