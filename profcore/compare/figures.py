"""Which figures are compared, how much a change in each weighs, and which changes are noise."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from profcore.compare.codes import NOT_COMPARED, UNLIKE_SAMPLING, CannotCompare
from profcore.compare.columns import Columns
from profcore.compare.side import Summary, Totals
from profcore.kinds.formats import KindName
from profcore.problems import Problem
from profcore.report.model import Change

KIND_NOUNS = {"instr": "counts", "heap": "allocations", "sample": "samples"}
# Sampling alone moves a figure by more standard deviations about 3 times in 1,000.
_DEVIATIONS = 3
# At a fixed frequency, the period of `cycles` follows the clock speed, so it differs a little.
_DOUBTFUL_PERIOD_RATIO, _REFUSED_PERIOD_RATIO = 1.1, 1.5


class Figure(NamedTuple):
    key: str  # In the JSON of a report.
    kind: KindName
    total: str  # The field of `Totals` that it is a part of.
    # In ranking. A cost that callers inherit must not bury the place that it comes from.
    weight: float = 1


_TOTAL_SAMPLES = Figure("totalSamples", "sample", "samples", 0.25)
_RAN = Figure("ran", "instr", "count")
SITE_FIGURES = (Figure("bytes", "heap", "bytes"), Figure("blocks", "heap", "blocks", 0.25))
LINE_FIGURES = (
    Figure("samples", "sample", "samples"),
    Figure("inclusiveSamples", "sample", "samples", 0.75),
    _TOTAL_SAMPLES,
    *SITE_FIGURES,
    Figure("count", "instr", "count"),
    _RAN,
)
FUNCTION_FIGURES = (
    Figure("samples", "sample", "samples"),
    _TOTAL_SAMPLES,
    Figure("calls", "instr", "calls"),
    Figure("maxCount", "instr", "count", 0.25),
    _RAN,
)
TOTAL_FIGURES = (
    Figure("samples", "sample", "samples"),
    *SITE_FIGURES,
    Figure("calls", "instr", "calls"),
    Figure("count", "instr", "count"),
)


def column_of(columns: Columns, figure: Figure) -> list[Any] | None:
    if figure.kind == "heap" and "heap" in columns:
        return [heap and heap.get(figure.key) for heap in columns["heap"]]
    return columns.get(figure.key)


class Rules:
    """How the figures of two sides are compared. Sides that cannot be raise CannotCompare."""

    def __init__(
        self,
        before: Summary,
        after: Summary,
        totals: tuple[Totals, Totals] = (Totals(), Totals()),
        shares: bool = False,
    ) -> None:
        self.kinds = tuple(kind for kind in after.kinds if kind in before.kinds)
        if not self.kinds:
            raise CannotCompare(
                f"the sides have no kind of profile in common: the baseline has "
                f"{_nouns(before.kinds)}, and the new side has {_nouns(after.kinds)}"
            )
        if before.event and after.event and _plain(before.event) != _plain(after.event):
            raise CannotCompare(
                f"the sides sampled different events: {before.event} in the baseline, "
                f"and {after.event} in the new side"
            )
        self._totals, self._shares = totals, shares
        # A line's samples in an LLVM profile are those of its busiest block, as its count is.
        self._adding = {"heap", "sample"} if before.event and after.event else {"heap"}
        self.problems = [
            NOT_COMPARED.problem(None, f"only the {name} has {_nouns(alone)}")
            for name, side in (("baseline", before), ("new side", after))
            if (alone := [kind for kind in side.kinds if kind not in self.kinds])
        ]
        if "sample" in self.kinds and not shares:
            self.problems += _unlike_sampling(before, after)

    def combine(self, figure: Figure, values: list[int]) -> int:
        """The figure of several lines that are one line on the other side."""
        return sum(values) if figure.kind in self._adding else max(values)

    def weigh(self, figure: Figure, before: int | None, after: int | None) -> float:
        old_factor, new_factor, unit = self._scale(figure)
        return abs((after or 0) * new_factor - (before or 0) * old_factor) / unit

    def rows_above(
        self, figure: Figure, before: list[int | None], after: list[int | None], floor: float
    ) -> list[int]:
        """Where `weigh` is over `floor`, for two whole columns."""
        old_factor, new_factor, unit = self._scale(figure)
        least = int(floor * unit)
        return [
            row
            for row, (old, new) in enumerate(zip(before, after, strict=True))
            if abs((new or 0) * new_factor - (old or 0) * old_factor) > least
        ]

    def change(self, figure: Figure, before: int | None, after: int | None) -> Change:
        old, new = before or 0, after or 0
        totals = self._totals_of(figure) if self._by_shares(figure) else None
        noise = figure.kind == "sample" and is_noise(old, new, totals)
        shares = (old / totals[0], new / totals[1]) if totals else ()
        return Change(figure.key, before, after, noise or None, *shares)

    def total_change(self, figure: Figure) -> Change | None:
        """None unless both sides have that total. Totals are never compared as shares."""
        before, after = (getattr(totals, figure.total) for totals in self._totals)
        if before is None or after is None:
            return None
        noise = figure.kind == "sample" and before != after and is_noise(before, after)
        return Change(figure.key, before, after, noise or None)

    def _scale(self, figure: Figure) -> tuple[int, int, float]:
        """A whole factor for each side, so that equal shares cancel exactly, and a divisor."""
        before, after = self._totals_of(figure)
        if self._by_shares(figure):
            return after, before, before * after / figure.weight
        return 1, 1, max(before, after) / figure.weight

    def _by_shares(self, figure: Figure) -> bool:
        return self._shares and figure != _RAN

    def _totals_of(self, figure: Figure) -> tuple[int, int]:
        before, after = (getattr(totals, figure.total) or 1 for totals in self._totals)
        return before, after


def is_noise(before: int, after: int, totals: tuple[int, int] | None = None) -> bool:
    """Whether two sample counts, or their shares of `totals`, differ no more than chance allows.

    Counts are taken to follow Poisson distributions. Shares get the two-proportion z-test.
    """
    if not totals:
        return (after - before) ** 2 <= _DEVIATIONS**2 * (before + after)
    pooled = min(1, (before + after) / sum(totals))
    variance = pooled * (1 - pooled) * (1 / totals[0] + 1 / totals[1])
    return (after / totals[1] - before / totals[0]) ** 2 <= _DEVIATIONS**2 * variance


def _unlike_sampling(before: Summary, after: Summary) -> Iterator[Problem]:
    if bool(before.event) != bool(after.event):
        message = "only one side is a perf recording, so their samples may count different things"
        yield UNLIKE_SAMPLING.problem(None, message)
    elif before.event != after.event:
        message = f"the baseline sampled {before.event}, and the new side {after.event}"
        yield UNLIKE_SAMPLING.problem(None, message)
    if (old := before.period) and (new := after.period):
        message = (
            f"the sides were sampled at different rates: the average period is {old:,.0f} "
            f"in the baseline, and {new:,.0f} in the new side"
        )
        if (ratio := max(old, new) / min(old, new)) > _REFUSED_PERIOD_RATIO:
            raise CannotCompare(message, remedy=UNLIKE_SAMPLING.remedy)
        if ratio > _DOUBTFUL_PERIOD_RATIO:
            yield UNLIKE_SAMPLING.problem(None, message)


def _plain(event: str) -> str:
    """Without perf's modifiers. It adds `:u` by itself where it may not sample the kernel."""
    return re.sub(r":[ukhIGHpPSDW]+$", "", event)


def _nouns(kinds: Iterable[KindName]) -> str:
    return " and ".join(KIND_NOUNS[kind] for kind in kinds) or "none"
