"""How hot each line of a file is, beside the file's hottest."""

from __future__ import annotations

import math

from profcore.report.model import FileReport, LineReport
from proflens.present import perf

NEVER_RAN = 0
HOTTEST = 8
HOT = HOTTEST - 1


def heat_levels(report: FileReport) -> dict[int, int]:
    """NEVER_RAN, or 1 to HOTTEST on a log scale, for each line that has a figure.

    Samples measure time, so they decide wherever the file has any.
    """
    measured = report.lines + report.edited
    figure = _samples if any(map(_samples, measured)) else count_of
    largest = max(map(figure, measured), default=0)
    levels = {}
    for line in report.lines:
        if value := figure(line):
            levels[line.line] = heat_level(value, largest)
        elif line.counts and (line.counts.count or line.counts.ran):
            levels[line.line] = 1
        elif line.counts and (line.counts.count == 0 or line.counts.ran is False):
            levels[line.line] = NEVER_RAN
    return levels


def heat_level(value: int, largest: int) -> int:
    if not value:
        return NEVER_RAN
    return 1 + math.floor((HOTTEST - 1) * (math.log(value) / math.log(max(2, largest))) + 0.5)


def allocates_cold(line: LineReport) -> bool:
    """Whether its own allocations, or those whose verdict it decides, have cold or idle blocks."""
    sites = line.heap.sites if line.heap else ()
    return any(site.role != "passes" and (site.cold_bytes or site.idle_bytes) for site in sites)


def _samples(line: LineReport) -> int:
    if line.samples and line.samples.sample_event:  # In tenths of a percent.
        return math.ceil(1000 * perf.total_share(line))
    return (line.samples and (line.samples.inclusive_samples or line.samples.samples)) or 0


def count_of(line: LineReport) -> int:
    return (line.counts and line.counts.count) or 0
