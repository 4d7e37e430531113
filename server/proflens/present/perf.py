"""The figures of a perf recording in words. They lead with shares, which are weighted by period."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from profcore.report.model import FunctionSamples, LineReport, LineSamples, SampledCall
from proflens.present.names import brief
from proflens.present.numbers import counted, percent
from proflens.present.plain import printable
from proflens.present.words import Name, Row, Span, Strong

_SHOWN_CALLS = 3
_MEASURES_TIME = re.compile(r"\b(cycles|cpu-clock|task-clock)\b(?!-)")

Samples = LineSamples | FunctionSamples


class Cost(NamedTuple):
    samples: int
    share: float
    scope: str  # What it includes, if more than its own code.
    at_least: bool = False

    @property
    def percent(self) -> str:
        return percent(self.share, "≥" * self.at_least)


def costs(found: Samples) -> list[Cost]:
    """With all callees, with inlined callees, and its own. One that adds nothing is left out."""
    if isinstance(found, LineSamples):
        own = Cost(found.samples or 0, found.sample_share or 0, "")
        inlined = found.inclusive_samples, found.inclusive_share
    else:
        own = Cost(found.own_samples or 0, found.own_share or 0, "")
        inlined = found.samples, found.sample_share
    inclusive = Cost(inlined[0] or 0, inlined[1] or 0, "with inlined callees")
    total = Cost(
        found.total_samples or 0, found.total_share or 0, "with callees", bool(found.total_at_least)
    )
    kept = [own] if own.samples else []
    for wider in (inclusive, total):
        if wider.samples > (kept[0].samples if kept else 0):
            kept.insert(0, wider)
    return kept or [own]


def rows(found: Samples) -> list[Row]:
    widest, *narrower = costs(found)
    where = "in the function" if isinstance(found, FunctionSamples) else ""
    scope = "".join(f" {words}" for words in (where, widest.scope) if words)
    amount = Strong("≥" * widest.at_least + counted(widest.samples, "sample"))
    result: list[Row] = [
        (amount, f"{scope} · {widest.percent} of ", Name(found.sample_event or ""))
    ]
    if narrower:
        parts = (f"{c.samples:,} {c.scope or 'in its own code'} ({c.percent})" for c in narrower)
        result.append((" · ".join(parts),))
    for label, calls in (("Calls ", found.sample_callees), ("Called from ", found.sample_callers)):
        if calls:
            result.append((label, *_calls(calls)))
    if found.total_at_least:
        result.append(("Many stacks lack callers, so totals may be too low",))
    return result


def inline_label(found: LineSamples) -> str:
    """What the line costs in all, which is what the heat bar shows."""
    widest = costs(found)[0]
    return f"{widest.percent} with callees" if is_mostly_callees(found) else widest.percent


def total_share(line: LineReport) -> float:
    """With all the callees that are known."""
    return costs(line.samples)[0].share if line.samples else 0


def with_callees(found: Samples) -> str:
    """`50% with callees`, or nothing if that is what `sample_share` rounds to as well."""
    widest = costs(found)[0]
    differs = percent(widest.share) != percent(found.sample_share or 0)
    return f"{widest.percent} with callees" if differs else ""


def lens_parts(found: FunctionSamples) -> list[str]:
    if not found.samples:
        return [f"{_of_event(costs(found)[0].percent, found)} with callees"]
    return [share_of_event(found), *filter(None, [with_callees(found)])]


def function_shares(found: FunctionSamples) -> tuple[str, str, str]:
    """For a list: with inlined callees, and where they differ, its own and with all callees."""
    own = percent(found.own_share or 0)
    differs = own != percent(found.sample_share or 0)
    return share_of_event(found), f"{own} own" if differs else "", with_callees(found)


def share_of_event(found: Samples) -> str:
    """`60% of samples`, or `92% of page-faults` if the event is not time."""
    return _of_event(percent(found.sample_share or 0), found)


def _of_event(figure: str, found: Samples) -> str:
    event = found.sample_event
    return f"{figure} of {printable(event) if event and not measures_time(event) else 'samples'}"


def measures_time(event: str) -> bool:
    return bool(_MEASURES_TIME.search(event))


def is_mostly_callees(found: LineSamples) -> bool:
    """A few timer interrupts must not make a hot loop look like a call."""
    return (found.sample_share or 0) < 0.9 * costs(found)[0].share


def _calls(calls: Sequence[SampledCall]) -> Iterator[Span]:
    for index, call in enumerate(calls[:_SHOWN_CALLS]):
        yield from (", " if index else "", Name(brief(call.name)), f" {percent(call.share)}")
    if len(calls) > _SHOWN_CALLS:
        yield " and others"
