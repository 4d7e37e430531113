"""The top of the whole program in words, for the editor's views and for the terminal."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from profcore.report.model import (
    Caller,
    FunctionReport,
    FunctionSamples,
    HeapSite,
    LineReport,
    LineSamples,
)
from profcore.wire.text import split_lines
from profcore.workspace.overview import Branch, Entry, IndirectCall, Loop, Top
from proflens.present import perf
from proflens.present.lists import TOPICS
from proflens.present.names import brief, told_apart
from proflens.present.numbers import counted, percent, short, size
from proflens.present.plain import printable
from proflens.present.samples import mark
from proflens.present.words import MATCHED_MARK

_VERDICTS = {"notcold": "not cold"}


@dataclass(frozen=True)
class Rank:
    """A place and its figures, of which some may be empty. The first is what ranks it."""

    label: str
    figures: tuple[str, ...]
    path: Path | None
    line: int | None
    callers: tuple[Rank, ...] = ()
    name: str | None = None  # In full, where the label is a function's.


def ranks(
    top: Top, texts: Mapping[Path, str], names: Iterable[str] = TOPICS
) -> dict[str, list[Rank]]:
    """The rows of these lists."""
    source_of = cache(lambda path: split_lines(texts[path]))

    def lines(
        entries: Iterable[Entry[Any]], figures: Callable[[Any], tuple[str, ...]]
    ) -> list[Rank]:
        return [
            Rank(text_at(entry), figures(entry.item), entry.path, entry.line) for entry in entries
        ]

    def text_at(entry: Entry[Any]) -> str:
        text = "".join(source_of(entry.path)[entry.line - 1 : entry.line])
        return printable(" ".join(text.split())) or f"line {entry.line}"

    def indirect_call(entry: Entry[IndirectCall]) -> Rank:
        label = printable(brief(entry.item.name)) if entry.item.name else text_at(entry)
        return Rank(label, _call_figures(entry.item), entry.path, entry.line)

    makers: dict[str, Callable[[], list[Rank]]] = {
        "hotFunctions": partial(_functions, top.functions, _function_figures),
        "totalFunctions": partial(_functions, top.functions_by_total, _total_figures),
        "hotLines": partial(lines, top.lines, _line_figures),
        "hotCalls": partial(lines, top.calls, lambda line: (perf.inline_label(line.samples),)),
        "hotLoops": partial(lines, top.loops, _loop_figures),
        "hotBranches": partial(lines, top.branches, _branch_figures),
        "indirectCalls": lambda: list(map(indirect_call, top.indirect_calls)),
        "coldAllocations": partial(_sites, top.allocations, None),
        "mostBytes": partial(_sites, top.allocations_by_bytes, "bytes"),
        "mostBlocks": partial(_sites, top.allocations_by_blocks, "blocks"),
        "shortLived": partial(_sites, top.short_lived, "short-lived"),
        "untouched": partial(_sites, top.untouched, "untouched"),
        "hotUntested": partial(lines, top.untested, _line_figures),
    }
    return {name: makers[name]() for name in names}


def _loop_figures(loop: Loop) -> tuple[str, ...]:
    samples, counts = loop.whole.samples or LineSamples(), loop.whole.counts
    roughly = "~" if samples.samples_approximate else ""
    total, own = samples.total_share or 0, samples.sample_share or 0
    return (
        roughly + perf.share_of_event(samples) if samples.samples else "",
        f"{percent(total, '≥')} with callees" if total > own else "",
        f"{_short(loop.body_count, 'line')} run" if loop.body_count else "",
        f"up to {short(counts.count)}×" if counts and counts.count else "",
    )


def _branch_figures(branch: Branch) -> tuple[str, ...]:
    total, side = branch.true + branch.false, "true" if branch.true >= branch.false else "false"
    which = f"condition {branch.condition}" if branch.condition else ""
    return f"{percent(max(branch.true, branch.false) / total)} {side}", f"{short(total)}×", which


def _call_figures(call: IndirectCall) -> tuple[str, ...]:
    names = told_apart([target.name for target in call.targets])
    at_most, at_least = ("≤", "≥") if call.targets_partial else ("", "")
    share = percent(call.targets[0].count / call.calls, at_most)
    return (
        f"{share} to {printable(names[0])}",
        _short(call.calls, "sample" if call.sampled else "call", at_least),
        counted(len(call.targets), "target"),
    )


def _line_figures(line: LineReport) -> tuple[str, ...]:
    samples = line.samples.samples if line.samples else None
    roughly = mark(line.samples) if line.samples else ""
    count = line.counts.count if line.counts else None
    if line.samples and line.samples.sample_event:
        sampled = roughly + perf.share_of_event(line.samples)
    else:
        sampled = "" if samples is None else roughly + _short(samples, "sample")
    return sampled, "" if count is None else f"{short(count)}×"


def _functions(
    entries: Iterable[Entry[FunctionReport]], figures: Callable[[FunctionReport], tuple[str, ...]]
) -> list[Rank]:
    return _labelled([_named(e.item.name, figures(e.item), e.path, e.line, ()) for e in entries])


def _total_figures(function: FunctionReport) -> tuple[str, ...]:
    samples = function.samples or FunctionSamples()
    if samples.sample_event:
        total = perf.costs(samples)[0]
        callees = "callees" if samples.total_samples else "inlined"
        return f"{total.percent} with {callees}", f"{percent(samples.own_share or 0)} own"
    own = "" if samples.own_share is None else f"{percent(samples.own_share)} own"
    matched = MATCHED_MARK if samples.samples_matched else ""
    return f"{matched}{percent(samples.sample_share or 0)} with inlined", own


def _function_figures(function: FunctionReport) -> tuple[str, ...]:
    samples, counts = function.samples, function.counts
    busier = counts and counts.max_count and counts.max_count > (counts.calls or 0)
    at_least = "≥" if counts and counts.at_least else ""
    return (
        *_shares(samples),
        _short(counts.calls, "call", at_least) if counts and counts.calls is not None else "",
        f"up to {short(counts.max_count)}×" if counts and counts.max_count and busier else "",
    )


def _shares(samples: FunctionSamples | None) -> tuple[str, str, str]:
    """The function's own share, and beside it the share with inlined callees if that is more."""
    if not samples or not samples.sample_share:
        return "", "", ""
    if samples.sample_event:
        return perf.function_shares(samples)
    inclusive = percent(samples.sample_share)
    own = inclusive if samples.own_share is None else percent(samples.own_share)
    matched = MATCHED_MARK if samples.samples_matched else ""
    return f"{matched}{own} of samples", "" if own == inclusive else f"{inclusive} with inlined", ""


def _sites(entries: Iterable[Entry[HeapSite]], leading: str | None) -> list[Rank]:
    """With no `leading` figure, cold or idle bytes lead, and the sites name their callers."""
    rows = []
    for entry in entries:
        site = entry.item
        short_lived, untouched = site.short_lived_blocks, site.untouched_bytes
        at_least = "≥" if untouched != site.bytes else ""
        figures = {
            "bytes": size(site.bytes) if leading else _amounts(site)[0],
            "blocks": _short(site.blocks, "block"),
            "short-lived": f"{short(short_lived)} short-lived" if short_lived else "",
            "untouched": f"{size(untouched, at_least)} untouched" if untouched else "",
        }
        first = (MATCHED_MARK if site.matched else "") + figures.pop(leading or "bytes")
        callers = () if leading else _of_callers(site)
        rows.append(
            _named(site.function, (first, *figures.values()), entry.path, entry.line, callers)
        )
    return _labelled(rows)


def _of_callers(part: HeapSite | Caller) -> tuple[Rank, ...]:
    """Straight to the calls that decide a verdict, which a library buries under its own frames."""
    callers = _joined(_deciders(part.callers))
    found = tuple(_labelled(list(map(_of_caller, callers))))
    rest = part.bytes - sum(caller.bytes for caller in callers)
    others = Rank("by other ways", (size(rest), ""), None, None)
    return (*found, others) if found and rest > 0 else found


def _deciders(callers: Iterable[Caller]) -> Iterator[Caller]:
    for caller in callers:
        if caller.callers and _leading_bytes(caller)[0] < caller.bytes:
            yield from _deciders(caller.callers)
        else:
            yield caller


def _joined(callers: Iterable[Caller]) -> list[Caller]:
    """One for each call and verdict, however many ways lead to it. The coldest come first."""
    joined: dict[object, Caller] = {}
    for new in callers:
        key = new.name, new.path, new.line, _leading_bytes(new)[1]
        if old := joined.get(key):
            new = replace(
                old,
                blocks=old.blocks + new.blocks,
                bytes=old.bytes + new.bytes,
                cold_bytes=old.cold_bytes + new.cold_bytes,
                idle_bytes=(old.idle_bytes or 0) + (new.idle_bytes or 0),
                callers=old.callers + new.callers,
            )
        joined[key] = new
    return sorted(joined.values(), key=lambda c: (-c.cold_bytes, -(c.idle_bytes or 0), -c.bytes))


def _of_caller(caller: Caller) -> Rank:
    return _named(caller.name, _amounts(caller), caller.path, caller.line, _of_callers(caller))


def _amounts(part: HeapSite | Caller) -> tuple[str, ...]:
    amount, word = _leading_bytes(part)
    whole = f" of {size(part.bytes)}" if amount < part.bytes else ""
    return f"{size(amount)} {word}{whole}", counted(part.blocks, "block")


def _leading_bytes(part: HeapSite | Caller) -> tuple[int, str]:
    """The cold ones, or else the idle ones, or else all of them."""
    if part.cold_bytes:
        return part.cold_bytes, "cold"
    if part.idle_bytes:
        return part.idle_bytes, "idle"
    return part.bytes, _VERDICTS.get(part.verdict, part.verdict)


def _named(
    name: str,
    figures: tuple[str, ...],
    path: Path | None,
    line: int | None,
    callers: tuple[Rank, ...],
) -> Rank:
    return Rank(printable(brief(name)), figures, path, line, callers, printable(name))


def _labelled(rows: Sequence[Rank]) -> list[Rank]:
    labels = told_apart([row.name or row.label for row in rows])
    return [replace(row, label=label) for row, label in zip(rows, labels, strict=True)]


def _short(count: int, noun: str, bound: str = "") -> str:
    return f"{short(count, bound)} {noun}{'' if count == 1 else 's'}"
