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
        rows.append(
            (
                f"Column {site.column}: ",
                Strong(_word(site)),
                f" · {_in_brief(site, heap.thresholds)}",
            )
        )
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
    is_idle = heap.idle_bytes == heap.bytes if isinstance(heap, Caller) else heap.idle
    return "idle" if is_idle else _WORDS.get(heap.verdict, heap.verdict)


def _label(site: HeapSite) -> str:
    if site.verdict != "mixed" and (site.idle or not site.idle_bytes):
        blocks = f" in {counted(site.blocks, 'block')}" if site.blocks > 1 else ""
        return f"{_word(site)} · {size(site.bytes)}{blocks}"
    word, amount = _underused(site)
    label = f"{_word(site)} · {word} {size(amount)}"
    # The name must not claim the bytes of other callers.
    deciders = [chain[-1] for chain in _chains(site.callers) if _word(chain[-1]) == word]
    if not deciders:
        return f"{label} of {size(site.bytes)}"
    name = max(deciders, key=lambda caller: caller.bytes).name
    named = sum(caller.bytes for caller in deciders if caller.name == name)
    others = "" if named == amount else " and others"
    return f"{label} via {printable(_short_name(name))}{others}"


def _underused(part: HeapSite | Caller) -> tuple[str, int]:
    """Its cold bytes, or else its idle ones."""
    return ("cold", part.cold_bytes) if part.cold_bytes else ("idle", part.idle_bytes or 0)


def _is_divided(part: HeapSite | Caller) -> bool:
    """Whether only some of it is cold or idle."""
    return part.verdict == "mixed" or 0 < _underused(part)[1] < part.bytes


def _averages_explain(site: HeapSite, thresholds: Thresholds) -> bool:
    """The verdict is of each context. The site's average over them may point another way."""
    if site.lifetime is None or site.density is None or _is_divided(site):
        return False
    if site.density < thresholds.cold_density and site.lifetime >= thresholds.cold_lifetime:
        return site.verdict == "cold"
    return site.verdict == ("hot" if site.density > thresholds.hot_density else "notcold")


def _reasons(site: HeapSite, thresholds: Thresholds, most_callers: int) -> Iterator[Row]:
    explain = _averages_explain(site, thresholds)
    if site.lifetime is not None:
        limit = f" (cold from {_figure(thresholds.cold_lifetime)} s)" if explain else ""
        yield (f"Average lifetime: {_seconds(site.lifetime)}{limit}",)
    if explain and site.idle:  # A rate per second would look busy in a short run.
        yield ("Accesses: fewer than one for each byte, in all of that time",)
    elif explain and site.density is not None:
        cold, hot = _figure(thresholds.cold_density), _figure(thresholds.hot_density)
        limits = f"cold under {cold}, hot over {hot}"
        yield (f"Access density: {_figure(site.density)} per byte per second ({limits})",)
    if site.histogram:
        yield _histogram_row(site.histogram)
        if max(site.histogram) >= _FULL_BUCKET:
            yield (f"Accesses may be too low: a block's bucket stops at {_FULL_BUCKET}",)
    yield from _idle_note([site], thresholds)
    if _is_divided(site):
        yield from _caller_rows(site, most_callers)
    elif site.callers:
        others = len(site.callers) - 1 + (site.more_callers or 0)
        rest = f" and {counted(others, 'other')}" if others else ""
        yield "Called from ", *_links(site.callers[:1]), *filter(None, [rest])


def _in_brief(site: HeapSite, thresholds: Thresholds) -> str:
    lifetime = None if site.lifetime is None else f"lives {_seconds(site.lifetime)}"
    explain = _averages_explain(site, thresholds) and not site.idle
    density = f"{_figure(site.density or 0)} accesses/byte/s" if explain else None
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
        f"{subject} and barely touched, but the compiler would not call it cold. That takes "
        f"{_figure(thresholds.cold_lifetime)} s of life, with under "
        f"{_figure(thresholds.cold_density)} accesses per byte per second. "
        "To judge a short run, lower ",
        Name("cold-lifetime"),
        " and raise ",
        Name("cold-density"),
    )


def _histogram_row(buckets: Sequence[int]) -> Row:
    step = ceil(len(buckets) / _MOST_BARS)
    sums = [sum(buckets[start : start + step]) for start in range(0, len(buckets), step)]
    peak = max(sums)
    bars = "".join(_BARS[(count * len(_BARS) - 1) // peak] if count else "·" for count in sums)
    return f"Accesses to each {size(step * _BUCKET_BYTES)}: ", Name(bars), f" (peak {peak:,})"


def _caller_rows(site: HeapSite, most: int) -> Iterator[Row]:
    chains = list(_chains(site.callers))
    if all(_is_divided(chain[-1]) for chain in chains) and not site.more_callers:
        word, amount = _underused(site)
        yield (
            f"{size(amount)} of it is {word}, "
            "but no caller in the workspace tells those blocks apart",
        )
        return
    chains.sort(
        key=lambda chain: (-chain[-1].cold_bytes, -(chain[-1].idle_bytes or 0), -chain[-1].bytes)
    )
    cold_chains = [chain for chain in chains if _underused(chain[-1])[1]]
    warm_chains = [chain for chain in chains if not _underused(chain[-1])[1]]
    shown = cold_chains[: max(most // 2, most - len(warm_chains))]
    shown += islice(warm_chains, most - len(shown))
    for chain in shown:
        yield Strong(_word(chain[-1])), f" {size(chain[-1].bytes)} via ", *_links(chain)
    if rest := site.bytes - sum(chain[-1].bytes for chain in shown):
        yield (f"and {size(rest)} by other ways",)


def _chains(callers: Sequence[Caller]) -> Iterator[tuple[Caller, ...]]:
    """Each way out from a site, up to the caller that decides."""
    for caller in callers:
        if caller.callers and _is_divided(caller):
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
