"""Allocations in words: a short hover for the line, and a hint that explains each site."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from math import ceil

from profcore.heap.classify import Thresholds
from profcore.report.model import Caller, HeapSite, LineHeap, LineReport
from profcore.source.names import outline
from proflens.present.names import brief
from proflens.present.numbers import counted, size
from proflens.present.plain import dotted, printable
from proflens.present.words import MATCHED, MATCHED_MARK, Hint, Link, Name, Row, Span, Strong

# The runtime's last walk over live blocks misses those that it mapped one by one.
LARGE_BLOCK_NOTE = (
    "LLVM does not record a block of 128 KiB or more that is still alive at exit. "
    "To see one, free it before the program ends."
)

_WORDS = {"notcold": "not cold"}
_SITES_IN_HOVER = 3
_CALLERS_IN_HOVER = 4
_CALLERS_IN_HINT = 12
_LINKS_PER_CHAIN = 4
_BUCKET_BYTES = 8
_FULL_BUCKET = 255
_BARS = "▁▂▃▄▅▆▇█"
_MOST_BARS = 32


def line_rows(line: LineReport) -> list[Row]:
    if not (heap := line.heap):
        return []
    own = all(site.role == "allocates" for site in heap.sites)
    amount = f"{counted(heap.bytes, 'byte')} in {counted(heap.blocks, 'block')}"
    opening = f"Allocated {amount}" if own else f"Allocated {amount} through this line"
    rows: list[Row] = [(f"{opening}: ", Strong(_word(heap)))]
    rows += [MATCHED] * bool(heap.matched)
    if len(heap.sites) == 1:
        return [*rows, *_reasons(heap.sites[0], heap.thresholds, _CALLERS_IN_HOVER)]
    for site in heap.sites[:_SITES_IN_HOVER]:
        rows.append((f"Column {site.column}: ", Strong(_word(site)), f" · {_in_brief(site)}"))
    if (rest := len(heap.sites) - _SITES_IN_HOVER) > 0:
        rows.append((f"and {counted(rest, 'more site')}",))
    return [*rows, *_idle_note(heap.sites, heap.thresholds)]


def hints(line: LineReport) -> list[Hint]:
    """One for each site that allocates or that decides a verdict, from left to right."""
    if not (heap := line.heap):
        return []
    return [_hint(site, heap) for site in heap.sites if site.role != "passes"]


def _hint(site: HeapSite, heap: LineHeap) -> Hint:
    amount = f"{counted(site.bytes, 'byte')} in {counted(site.blocks, 'block')}"
    column = f", at column {site.column}" if len(heap.sites) > 1 else ""
    rows: list[Row] = [(Strong(_word(site)), f": {amount}{column}")]
    if site.role == "decides":
        rows.append(("This call decides the verdict of a mixed allocation further in",))
    rows += _reasons(site, heap.thresholds, _CALLERS_IN_HINT)
    rows += [MATCHED] * bool(heap.matched)
    label = f"{MATCHED_MARK} {_label(site)}" if heap.matched else _label(site)
    return Hint(label, "idle" if site.idle else site.verdict, tuple(rows))


def _word(heap: LineHeap | HeapSite | Caller) -> str:
    is_idle = not isinstance(heap, Caller) and heap.idle
    return "idle" if is_idle else _WORDS.get(heap.verdict, heap.verdict)


def _label(site: HeapSite) -> str:
    if site.verdict != "mixed":
        if site.idle_bytes and not site.idle:
            return f"{_word(site)} · idle {size(site.idle_bytes)} of {size(site.bytes)}"
        blocks = f" in {counted(site.blocks, 'block')}" if site.blocks > 1 else ""
        return f"{_word(site)} · {size(site.bytes)}{blocks}"
    # The name must not claim the cold bytes of other callers.
    deciders = [chain[-1] for chain in _chains(site.callers) if chain[-1].verdict == "cold"]
    label = f"mixed · cold {size(site.cold_bytes)}"
    if not deciders:
        return f"{label} of {size(site.bytes)}"
    name = max(deciders, key=lambda caller: caller.bytes).name
    named = sum(caller.bytes for caller in deciders if caller.name == name)
    others = "" if named == site.cold_bytes else " and others"
    return f"{label} via {printable(_short_name(name))}{others}"


def _reasons(site: HeapSite, thresholds: Thresholds, most_callers: int) -> Iterator[Row]:
    cold_lifetime, cold_density = thresholds.cold_lifetime, thresholds.cold_density
    if site.lifetime is not None:
        limit = f"cold from {_figure(cold_lifetime)} s"
        yield (f"Average lifetime: {_seconds(site.lifetime)} ({limit})",)
    if site.density is not None:
        limits = f"cold under {_figure(cold_density)}, hot over {_figure(thresholds.hot_density)}"
        yield (f"Access density: {_figure(site.density)} per byte per second ({limits})",)
    if site.histogram:
        yield _histogram_row(site.histogram)
        if max(site.histogram) >= _FULL_BUCKET:
            yield (f"Accesses may be too low: a block's bucket stops at {_FULL_BUCKET}",)
    yield from _idle_note([site], thresholds)
    if site.verdict == "mixed":
        yield from _caller_rows(site, most_callers)
    elif site.callers:
        others = len(site.callers) - 1 + (site.more_callers or 0)
        rest = f" and {counted(others, 'other')}" if others else ""
        yield "Called from ", *_links(site.callers[:1]), *filter(None, [rest])


def _in_brief(site: HeapSite) -> str:
    lifetime = None if site.lifetime is None else f"lives {_seconds(site.lifetime)}"
    density = None if site.density is None else f"{_figure(site.density)} accesses/byte/s"
    return dotted((size(site.bytes), lifetime, density))


def _seconds(lifetime: float) -> str:
    return f"{_figure(lifetime)} s" if lifetime >= 0.001 else "under 1 ms"


def _figure(value: float) -> str:
    """Precise enough not to round onto a threshold: the runtime keeps milliseconds."""
    if 0 < value < 0.001:
        return f"{value:.2g}"
    return f"{value:,.3f}".rstrip("0").rstrip(".")


def _idle_note(sites: Sequence[HeapSite], thresholds: Thresholds) -> Iterator[Row]:
    if all(site.idle for site in sites):
        subject = "Long-lived"
    elif any(site.idle_bytes for site in sites):
        # One context may pass several sites of a line, so their bytes do not add up.
        part = size(sites[0].idle_bytes or 0) if len(sites) == 1 else "Some"
        subject = f"{part} of it is idle: long-lived"
    else:
        return
    yield (
        f"{subject} and barely touched, but the compiler would not call it cold: the run was "
        f"shorter than the {_figure(thresholds.cold_lifetime)} s that a cold block must live. "
        "To judge a short run, lower ",
        Name("cold-lifetime"),
    )


def _histogram_row(buckets: Sequence[int]) -> Row:
    step = ceil(len(buckets) / _MOST_BARS)
    sums = [sum(buckets[start : start + step]) for start in range(0, len(buckets), step)]
    peak = max(sums)
    bars = "".join(_BARS[(count * len(_BARS) - 1) // peak] if count else "·" for count in sums)
    return f"Accesses to each {size(step * _BUCKET_BYTES)}: ", Name(bars), f" (peak {peak:,})"


def _caller_rows(site: HeapSite, most: int) -> Iterator[Row]:
    chains = list(_chains(site.callers))
    if all(chain[-1].verdict == "mixed" for chain in chains) and not site.more_callers:
        cold = f"{size(site.cold_bytes)} of it is cold"
        yield (f"{cold}, but no caller in the workspace tells those blocks apart",)
        return
    cold_chains = sorted((c for c in chains if c[-1].cold_bytes), key=lambda c: -c[-1].cold_bytes)
    warm_chains = sorted((c for c in chains if not c[-1].cold_bytes), key=lambda c: -c[-1].bytes)
    shown = cold_chains[: max(most // 2, most - len(warm_chains))]
    shown += islice(warm_chains, most - len(shown))
    for chain in shown:
        yield Strong(_word(chain[-1])), f" {size(chain[-1].bytes)} via ", *_links(chain)
    if rest := site.bytes - sum(chain[-1].bytes for chain in shown):
        yield (f"and {size(rest)} by other ways",)


def _chains(callers: Sequence[Caller]) -> Iterator[tuple[Caller, ...]]:
    """Each way out from a site, up to the caller that decides."""
    for caller in callers:
        if caller.callers:
            yield from ((caller, *outer) for outer in _chains(caller.callers))
        else:
            yield (caller,)


def _links(chain: Sequence[Caller]) -> list[Span]:
    spans: list[Span] = []
    skipped = len(chain) > _LINKS_PER_CHAIN
    for caller in (chain[0], *chain[1 - _LINKS_PER_CHAIN :]) if skipped else chain:
        if spans:
            spans.append(" ← … ← " if skipped and len(spans) == 1 else " ← ")
        name = _short_name(caller.name)
        if caller.path and caller.line:
            place = ":".join(map(str, filter(None, (caller.path.name, caller.line, caller.column))))
            spans.append(Link(f"{name} ({place})", caller.path, caller.line))
        else:
            spans.append(Name(name))
    return spans


def _short_name(name: str) -> str:
    return brief(outline(name))
