"""The top of the whole program in words, for the editor's views and for the terminal."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from profcore.report.heap.model import Caller, HeapSite
from profcore.report.model import FunctionReport, LineReport
from profcore.wire.text import split_lines
from profcore.workspace.overview import Entry, Top
from proflens.present.numbers import counted, percent, short, size
from proflens.present.plain import printable

_VERDICTS = {"notcold": "not cold"}


@dataclass(frozen=True)
class Rank:
    """A place and its figures. Each of one list has as many figures, some perhaps empty."""

    label: str
    figures: tuple[str, ...]
    path: Path | None
    line: int | None
    callers: tuple[Rank, ...] = ()


def ranks(top: Top, texts: Mapping[Path, str]) -> dict[str, list[Rank]]:
    """By the name of each view."""
    sources = {path: split_lines(text) for path, text in texts.items()}

    def of_line(entry: Entry[LineReport]) -> Rank:
        text = "".join(sources[entry.path][entry.line - 1 : entry.line])
        label = printable(" ".join(text.split())) or f"line {entry.line}"
        return Rank(label, _line_figures(entry.item), entry.path, entry.line)

    return {
        "hotFunctions": list(map(_of_function, top.functions)),
        "hotLines": list(map(of_line, top.lines)),
        "coldAllocations": list(map(_of_site, top.allocations)),
        "hotUntested": list(map(of_line, top.untested)),
    }


def _line_figures(line: LineReport) -> tuple[str, ...]:
    samples = line.samples.samples if line.samples else None
    share = line.samples.sample_share if line.samples else None
    count = line.counts.count if line.counts else None
    return (
        "" if share is None else percent(share),
        "" if samples is None else _short(samples, "sample"),
        "" if count is None else f"{short(count)}×",
    )


def _of_function(entry: Entry[FunctionReport]) -> Rank:
    samples, counts = entry.item.samples, entry.item.counts
    busier = counts and counts.max_count and counts.max_count > (counts.calls or 0)
    figures = (
        f"{percent(samples.sample_share)} of samples" if samples and samples.sample_share else "",
        _short(counts.calls, "call") if counts and counts.calls is not None else "",
        f"up to {short(counts.max_count)}×" if counts and counts.max_count and busier else "",
    )
    return Rank(printable(entry.item.name), figures, entry.path, entry.line)


def _of_site(entry: Entry[HeapSite]) -> Rank:
    site = entry.item
    amount = f"{size(site.cold_bytes)} cold" if site.cold_bytes else f"{size(site.bytes)} idle"
    whole = f" of {size(site.bytes)}" if 0 < site.cold_bytes < site.bytes else ""
    figures = (amount, whole.strip(), counted(site.blocks, "block"))
    callers = tuple(map(_of_caller, site.callers))
    return Rank(printable(site.function), figures, entry.path, entry.line, callers)


def _of_caller(caller: Caller) -> Rank:
    amount = f"{size(caller.bytes)} {_VERDICTS.get(caller.verdict, caller.verdict)}"
    figures = (amount, "", counted(caller.blocks, "block"))
    callers = tuple(map(_of_caller, caller.callers))
    return Rank(printable(caller.name), figures, caller.path, caller.line, callers)


def _short(count: int, noun: str) -> str:
    return f"{short(count)} {noun}{'' if count == 1 else 's'}"
