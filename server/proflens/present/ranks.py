"""The top of the whole program in words, for the editor's views and for the terminal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from profcore.report.model import Caller, FunctionReport, FunctionSamples, HeapSite, LineReport
from profcore.wire.text import split_lines
from profcore.workspace.overview import Entry, Top
from proflens.present import perf
from proflens.present.candidates import loop_head
from proflens.present.names import brief
from proflens.present.numbers import counted, percent, short, size
from proflens.present.plain import printable
from proflens.present.samples import mark
from proflens.present.words import MATCHED_MARK

_VERDICTS = {"notcold": "not cold"}


@dataclass(frozen=True)
class Rank:
    """A place and its figures. Each of one list has as many figures, some perhaps empty."""

    label: str
    figures: tuple[str, ...]
    path: Path | None
    line: int | None
    callers: tuple[Rank, ...] = ()
    name: str | None = None  # In full, where the label is a function's.


def ranks(
    top: Top,
    loops: Iterable[Entry[LineReport]],
    texts: Mapping[Path, str],
    calls: Iterable[Entry[LineReport]] = (),
) -> dict[str, list[Rank]]:
    """By the name of each view."""
    sources = {path: split_lines(text) for path, text in texts.items()}

    def of_loop(entry: Entry[LineReport]) -> Rank:
        return of_line(entry, loop_head(sources[entry.path], entry.line))

    def of_line(entry: Entry[LineReport], first: int | None = None) -> Rank:
        text = " ".join(sources[entry.path][(first or entry.line) - 1 : entry.line])
        label = printable(" ".join(text.split())) or f"line {entry.line}"
        return Rank(label, _line_figures(entry.item), entry.path, entry.line)

    def of_call(entry: Entry[LineReport]) -> Rank:
        assert entry.item.samples
        return replace(of_line(entry), figures=(perf.inline_label(entry.item.samples),))

    return {
        "hotFunctions": list(map(_of_function, top.functions)),
        "hotLines": list(map(of_line, top.lines)),
        "hotCalls": list(map(of_call, calls)),
        "hotLoops": list(map(of_loop, loops)),
        "coldAllocations": list(map(_of_site, top.allocations)),
        "hotUntested": list(map(of_line, top.untested)),
    }


def _line_figures(line: LineReport) -> tuple[str, ...]:
    samples = line.samples.samples if line.samples else None
    roughly = mark(line.samples) if line.samples else ""
    count = line.counts.count if line.counts else None
    if line.samples and line.samples.sample_event:
        sampled = roughly + perf.share_of_event(line.samples)
    else:
        sampled = "" if samples is None else roughly + _short(samples, "sample")
    return sampled, "" if count is None else f"{short(count)}×"


def _of_function(entry: Entry[FunctionReport]) -> Rank:
    samples, counts = entry.item.samples, entry.item.counts
    busier = counts and counts.max_count and counts.max_count > (counts.calls or 0)
    at_least = "≥" if counts and counts.at_least else ""
    figures = (
        *_shares(samples),
        at_least + _short(counts.calls, "call") if counts and counts.calls is not None else "",
        f"up to {short(counts.max_count)}×" if counts and counts.max_count and busier else "",
    )
    return _named(entry.item.name, figures, entry.path, entry.line, ())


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


def _of_site(entry: Entry[HeapSite]) -> Rank:
    site = entry.item
    return _named(site.function, _amounts(site), entry.path, entry.line, _of_callers(site))


def _of_callers(part: HeapSite | Caller) -> tuple[Rank, ...]:
    """Straight to the calls that decide a verdict, which a library buries under its own frames."""
    callers = _joined(_deciders(part.callers))
    found = tuple(map(_of_caller, callers))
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
    matched = MATCHED_MARK if isinstance(part, HeapSite) and part.matched else ""
    return f"{matched}{size(amount)} {word}{whole}", counted(part.blocks, "block")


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


def _short(count: int, noun: str) -> str:
    return f"{short(count)} {noun}{'' if count == 1 else 's'}"
