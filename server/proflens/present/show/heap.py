"""`show --memory`: what llvm-profdata 22 prints, which for a raw file has a form of its own."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from profcore.heap import yaml
from profcore.heap.classify import ThresholdFlags
from profcore.heap.model import Frame, HeapProfile, canonical_name
from profcore.heap.stats import FIELD_NAMES
from proflens.present.plain import printable

if TYPE_CHECKING:
    from profcore.symbolize.heap import SymbolizedProfile

_SUMMARY_LABELS = (
    "Total contexts",
    "Total cold contexts",
    "Total hot contexts",
    "Maximum cold context total size",
    "Maximum warm context total size",
    "Maximum hot context total size",
)


@dataclass(frozen=True, slots=True)
class ShowOptions(ThresholdFlags):
    """They apply where the summary is computed. Version 4 stores its own."""


def show(profile: HeapProfile, options: ShowOptions) -> Iterator[str]:
    from profcore.symbolize.heap import SymbolizedProfile

    body = _raw_form(profile) if isinstance(profile, SymbolizedProfile) else yaml.lines(profile)
    for lines in (_summary(profile, options), body):
        yield from (f"{line}\n" for line in lines)


def _summary(profile: HeapProfile, options: ShowOptions) -> Iterator[str]:
    summary = profile.stored_summary or profile.summary(options.thresholds)
    figures = dict(zip(_SUMMARY_LABELS, summary, strict=True))
    if accesses := profile.data_accesses:
        figures["Num hot symbols and string literals"] = len(accesses.sampled)
        figures["Num known cold symbols"] = len(accesses.cold_symbols)
        figures["Num known cold string literals"] = len(accesses.cold_literals)
    yield "---"
    yield "# MemProfSummary:"
    yield from (f"#   {label}: {figure}" for label, figure in figures.items())


def _raw_form(profile: SymbolizedProfile) -> Iterator[str]:
    raw = profile.raws[0]
    allocating = [record.allocations for record in profile.records.values() if record.allocations]
    yield "MemprofProfile:"
    yield "  Summary:"
    yield f"    Version: {raw.version}"
    yield f"    NumSegments: {len(raw.segments)}"
    yield f"    NumMibInfo: {sum(map(len, allocating))}"
    yield f"    NumAllocFunctions: {len(allocating)}"
    # The records of an inlined allocation share one object.
    yield f"    NumStackOffsets: {len({id(each) for group in allocating for each in group})}"
    yield "  Segments:"
    for segment in raw.segments:
        yield "  -"
        yield f"    BuildId: {segment.build_id.hex() if segment.build_id else '<None>'}"
        yield f"    Start: 0x{segment.start:X}"
        yield f"    End: 0x{segment.end:X}"
        yield f"    Offset: 0x{segment.offset:X}"
    yield "  Records:"
    yield from _raw_records(profile)


def _raw_records(profile: SymbolizedProfile) -> Iterator[str]:
    names = profile.names()
    fields = sorted(profile.stored_fields)

    @cache
    def frame_lines(frame: Frame) -> tuple[str, ...]:
        return (
            "      -",
            f"        Function: {frame.function}",
            f"        SymbolName: {printable(canonical_name(names[frame.function]))}",
            f"        LineOffset: {frame.line_offset}",
            f"        Column: {frame.column}",
            f"        Inline: {frame.inlined:d}",
        )

    for guid, record in profile.records.items():
        yield from ("  -", f"    FunctionGUID: {guid}")
        if record.allocations:
            yield "    AllocSites:"
        for stack, stats in record.allocations:
            yield from ("    -", "      Callstack:")
            yield from (line for frame in stack for line in frame_lines(frame))
            yield "      MemInfoBlock:"
            yield from (f"        {FIELD_NAMES[field]}: {stats[field]}" for field in fields)
            if stats.histogram:
                yield f"        AccessHistogramValues: {' '.join(map(str, stats.histogram))}"
        if record.call_sites:
            yield "    CallSites:"
        for frame in (frame for site in record.call_sites for frame in site.frames):
            yield from ("    -", *frame_lines(frame))
