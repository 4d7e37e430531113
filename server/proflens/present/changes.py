"""Changes from a baseline in words. Less is a gain, and an arrow says so without colour too."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from profcore.report.model import Change, FunctionReport, LineReport
from proflens.present.numbers import percent, short, size
from proflens.present.plain import dotted
from proflens.present.words import Row, Strong

_ARROWS = {"gain": "▼ ", "loss": "▲ "}
_SIMILAR_GROWTH = 0.25  # Blocks are left out where they changed about as much as bytes.


class _Wording(NamedTuple):
    kind: str
    title: str  # In hovers.
    unit: str = ""
    abbreviate: Callable[[int], str] = short


_WORDINGS = {
    "samples": _Wording("sample", "Samples", " samples"),
    "inclusiveSamples": _Wording("sample", "Samples with inlined callees", " samples incl."),
    "totalSamples": _Wording("sample", "Samples with callees", " samples with callees"),
    "bytes": _Wording("heap", "Bytes allocated", "", size),
    "blocks": _Wording("heap", "Blocks allocated", " blocks"),
    "count": _Wording("instr", "Executions", "", lambda count: f"{short(count)}×"),
    "calls": _Wording("instr", "Calls", " calls"),
    "maxCount": _Wording(
        "instr", "Largest count", " at its busiest", lambda count: f"{short(count)}×"
    ),
    "ran": _Wording("instr", "Coverage", "", lambda ran: "ran" if ran else "never ran"),
}
# Each figure that only refines another of the same row.
_DETAILS = {"inclusiveSamples": "samples", "totalSamples": "samples", "maxCount": "calls"}


def tone(change: Change) -> str:
    """`gain`, `loss`, `noise`, or `neutral` for what has no cost."""
    before, after = _compared(change)
    if change.noise:
        return "noise"
    if change.figure == "ran" or before == after:
        return "neutral"
    return "gain" if after < before else "loss"


def leading(changes: Sequence[Change]) -> Change:
    """The one that gives a row its colour. They come with time first, then memory, then counts."""
    return next((change for change in changes if not change.noise), changes[0])


def main_changes(changes: Sequence[Change]) -> list[Change]:
    """One for each thing that was measured, for where there is little room."""
    groups: dict[str, list[Change]] = {}
    for change in changes:
        groups.setdefault(_DETAILS.get(change.figure, change.figure), []).append(change)
    if "bytes" in groups and "blocks" in groups:
        by_size, by_number = _growth(groups["bytes"][0]), _growth(groups["blocks"][0])
        if abs(by_size - by_number) < _SIMILAR_GROWTH:
            del groups["blocks"]
    return [leading(group) for group in groups.values()]


def from_to(change: Change) -> str:
    """`1,000× → 1×`, `4,000 → 2,480 samples`, `new: 4 KiB`."""
    _, _, unit, abbreviate = _WORDINGS[change.figure]
    if change.before_share is not None and change.after_share is not None:
        before, after = percent(change.before_share), percent(change.after_share)
        if before == after:
            before, after = f"{change.before_share:.3%}", f"{change.after_share:.3%}"
        unit = f" of {_WORDINGS[change.figure].title.lower()}"
    else:
        before, after = abbreviate(change.before or 0), abbreviate(change.after or 0)
        if before == after and change.before != change.after:  # Rounding hid the change.
            suffix = " B" if change.figure == "bytes" else "×" * after.endswith("×")
            before, after = (f"{n or 0:,}{suffix}" for n in (change.before, change.after))
    if change.before is None or change.after is None:
        word, figure = ("new", after) if change.before is None else ("gone", before)
        return f"{word}: {figure}{_singular(unit) if figure == '1' else unit}"
    return f"{before} → {after}{unit}"


def relative(change: Change) -> str:
    """`−38%`, `+4.5%`, `12× as much`, or `noise`. Empty where there is nothing to divide by."""
    before, after = _compared(change)
    if change.noise:
        return "noise"
    if not before or change.after is None or change.figure == "ran" or before == after:
        return ""
    if after >= 10 * before:
        return f"{short(round(after / before))}× as much"
    part, sign = abs(after - before) / before, "+" if after > before else "−"
    if part < 0.001:
        return "under 0.1%"
    if after < before and 0.99 < part < 1:  # Rounding must not say that nothing is left.
        return f"−{min(part, 0.999):.1%}"
    return f"{sign}{part:.0%}" if part >= 0.0995 else f"{sign}{part:.1%}"


def label(change: Change) -> str:
    """`▼ 1,000× → 1×`. Samples are estimates, so theirs also gives the percentage."""
    note = relative(change) if _WORDINGS[change.figure].kind == "sample" else ""
    return f"{arrow(change)}{from_to(change)}{f' ({note})' if note else ''}"


def arrow(change: Change) -> str:
    return _ARROWS.get(tone(change), "")


def changed_kinds(entry: LineReport | FunctionReport) -> dict[str, list[Change]]:
    kinds: dict[str, list[Change]] = {}
    for change in entry.changes:
        kinds.setdefault(_WORDINGS[change.figure].kind, []).append(change)
    return kinds


def line_label(line: LineReport) -> str:
    return dotted(label for label, _ in line_labels(line))


def line_labels(line: LineReport) -> list[tuple[str, str]]:
    """Each with its tone. New code says so once."""
    shown = main_changes(line.changes)
    texts = [
        label(each).replace("▲ new: ", "") if n else label(each) for n, each in enumerate(shown)
    ]
    return [*zip(texts, map(tone, shown), strict=True)]


def lens_parts(function: FunctionReport) -> list[str]:
    """Counts first, as in a lens with no baseline."""
    parts = []
    for change in reversed(main_changes(function.changes)):
        parts.append(label(change))
        old, new = function.before and function.before.samples, function.samples
        if change.figure == "samples" and old and old.sample_share is not None:
            share = (new and new.sample_share) or 0
            parts.append(f"{percent(old.sample_share)} → {percent(share)} of samples")
    return parts


def hover_rows(entry: LineReport | FunctionReport) -> list[Row]:
    return [exact_row(change) for change in entry.changes]


def exact_row(change: Change) -> Row:
    title = _WORDINGS[change.figure].title
    if change.figure == "ran":
        return f"{title}: ", Strong(from_to(change))
    if change.before is None:
        return f"{title}: ", Strong(f"{change.after:,}"), ", in code that is new since the baseline"
    if change.after is None:
        return f"{title}: ", Strong(f"{change.before:,}"), ", in code that is gone"
    note = "noise: sampling alone could explain it" if change.noise else relative(change)
    figures = Strong(f"{change.before:,} → {change.after:,}")
    return f"{title}: ", figures, f" since the baseline{f' ({note})' if note else ''}"


def _compared(change: Change) -> tuple[float, float]:
    if change.before_share is not None and change.after_share is not None:
        return change.before_share, change.after_share
    return change.before or 0, change.after or 0


def _growth(change: Change) -> float:
    """From -1 to 1."""
    before, after = _compared(change)
    return (after - before) / (max(before, after) or 1)


def _singular(unit: str) -> str:
    noun, blank, rest = unit[1:].partition(" ")
    return f" {noun.removesuffix('s')}{blank}{rest}" if unit else ""
