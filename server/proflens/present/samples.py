"""Samples in words. They estimate cost, so they are never called executions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from profcore.report.model import FunctionReport, LineReport, LineSamples, SampleCopy, Target
from profcore.wire.cutoffs import Heat
from proflens.present import perf
from proflens.present.counts import HEAT_WORDS
from proflens.present.names import brief
from proflens.present.numbers import counted, percent, short
from proflens.present.words import MATCHED, MATCHED_MARK, Name, Row, Span, Strong

_SHOWN = 3  # Of targets, of copies and of each copy's callers.
_LEAST_HOT_SHARE = 0.001
_UNSAMPLED = {
    "never-sampled": ("never sampled", "it was in the profiled binary, and no sample fell in it"),
    "new": ("new since the profile", "it was not in the profiled binary"),
}


def line_rows(line: LineReport) -> list[Row]:
    if not (found := line.samples):
        return []
    if found.sample_event:
        return perf.rows(found)
    rows: list[Row] = []
    if found.samples is not None:
        rows.append(_figure(found.samples, "", found.sample_share, found.sample_heat))
    if found.block_samples and found.sample_share is not None:
        rows.append((f"The share counts all blocks of the line: {found.block_samples:,} samples",))
    if found.inclusive_samples is not None and found.inclusive_samples != found.samples:
        where = " in inlined callees" if found.samples is None else " with inlined callees"
        rows.append(_figure(found.inclusive_samples, where, found.inclusive_share))
    if found.sample_targets:
        rows.append(("Sampled calls: ", *_targets(found.sample_targets)))
    rows += _split(found)
    if found.samples_approximate:
        rows.append(("Approximate: a pseudo probe marks a block, not a line",))
    return rows + [MATCHED] * bool(found.samples_matched)


def function_rows(function: FunctionReport) -> list[Row]:
    if not (found := function.samples):
        return []
    if found.sample_event:
        return perf.rows(found)
    if found.unsampled:
        label, reason = _UNSAMPLED[found.unsampled]
        return [(Strong(label.capitalize()), f": {reason}")]
    if found.samples is None:
        return []
    where = " in the function and its inlined callees"
    rows = [_figure(found.samples, where, found.sample_share, found.sample_heat)]
    if found.own_samples is not None and found.own_samples != found.samples:
        rows.append(_figure(found.own_samples, " in its own code", found.own_share))
    return rows + [MATCHED] * bool(found.samples_matched)


def lens_parts(function: FunctionReport) -> list[str]:
    if not (found := function.samples):
        return []
    if found.sample_event:
        return perf.lens_parts(found)
    if found.unsampled:
        return [_UNSAMPLED[found.unsampled][0]]
    parts = _heat_words(found.sample_heat, found.sample_share)
    if found.sample_share is not None:
        parts.append(f"{percent(found.sample_share)} of samples")
    elif found.samples is not None:
        parts.append(_abbreviated(found.samples))
    return parts + ["matched from an older profile"] * bool(found.samples_matched)


def inline_label(line: LineReport) -> str | None:
    """What the line costs with its inlined callees, which is what the heat bar shows."""
    if not (found := line.samples) or found.inclusive_samples is None:
        return None
    if found.sample_event:
        return perf.inline_label(found)
    own = found.inclusive_samples == found.samples
    label = _abbreviated(found.inclusive_samples)
    return f"{mark(found)}{label}{'' if own else ' incl.'}"


def mark(found: LineSamples) -> str:
    """What goes before a figure that is not exact."""
    return MATCHED_MARK if found.samples_matched else "~" * bool(found.samples_approximate)


def _abbreviated(samples: int) -> str:
    return f"{short(samples)} sample{'' if samples == 1 else 's'}"


def _figure(samples: int, where: str, share: float | None, heat: Heat | None = None) -> Row:
    notes = [where]
    if share is not None and samples:
        notes.append(f"{percent(share)} of all")
    notes += _heat_words(heat, share)
    return Strong(counted(samples, "sample")), " · ".join(notes)


def _heat_words(heat: Heat | None, share: float | None) -> list[str]:
    """In a flat profile LLVM calls nearly everything hot, also what has next to no share."""
    if heat == "hot" and share is not None and share < _LEAST_HOT_SHARE:
        return []
    return [HEAT_WORDS[heat]] if heat in HEAT_WORDS else []


def _targets(targets: Sequence[Target]) -> Iterator[Span]:
    for index, target in enumerate(targets[:_SHOWN]):
        yield from (", " if index else "", Name(brief(target.name)), f" {target.count:,}")
    if len(targets) > _SHOWN:
        yield f" and {len(targets) - _SHOWN:,} more"


def _split(found: LineSamples) -> Iterator[Row]:
    shown = found.sample_copies[:_SHOWN]
    for copy in shown:
        yield (f"{copy.samples:,} ", *_origin(copy))
    if shown and (rest := (found.samples or 0) - sum(copy.samples for copy in shown)):
        yield (f"{rest:,} in other copies and contexts",)


def _origin(copy: SampleCopy) -> Iterator[Span]:
    if not copy.callers:
        yield "with no recorded caller"
        return
    yield "inlined into " if copy.inlined else "called from "
    for index, caller in enumerate(copy.callers[:_SHOWN]):
        yield from (" ← " if index else "", Name(brief(caller)))
    if len(copy.callers) > _SHOWN:
        yield " ← …"
