"""A profile of counts as `llvm-profdata show` prints it."""

from __future__ import annotations

import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from profcore.instr.model import (
    CONTEXT_HASH_BIT,
    PSEUDO_HOT,
    Flags,
    Record,
    Site,
    Summary,
    ValueKind,
)
from profcore.instr.profile import InstrProfile
from profcore.instr.text import record_lines
from profcore.wire.cutoffs import HOT, SCALE, SHARES, threshold

# For each kind of value: the title of a function's values, and the subject of its statistics.
_TITLES = {
    ValueKind.CALL_TARGET: ("Indirect Target Results", "indirect call sites"),
    ValueKind.VTABLE: ("VTable Results", "vtable"),
    ValueKind.OPERATION_SIZE: ("Memory Intrinsic Size Results", "memory intrinsic calls sizes"),
}


@dataclass(frozen=True)
class ShowOptions:
    all_functions: bool = False
    function: str | None = None
    counts: bool = False
    topn: int = 0
    hot_func_list: bool = False
    value_cutoff: int = 0
    list_below_cutoff: bool = False
    ic_targets: bool = False
    memop_sizes: bool = False
    show_vtables: bool = False
    detailed_summary: bool = False
    detailed_summary_cutoffs: tuple[int, ...] = ()
    showcs: bool = False
    covered: bool = False
    text: bool = False
    binary_ids: bool = False
    temporal_profile_traces: bool = False
    profile_version: bool = False

    def selects(self, record: Record) -> bool:
        return self.all_functions or bool(self.function and self.function in record.name)

    @property
    def value_kinds(self) -> list[ValueKind]:
        wanted = (self.ic_targets, self.show_vtables, self.memop_sizes)
        return [kind for kind, is_wanted in zip(_TITLES, wanted, strict=True) if is_wanted]


def show(profile: InstrProfile, options: ShowOptions) -> Iterator[str]:
    for line in _lines(profile, options):
        yield line + "\n"


def _lines(profile: InstrProfile, options: ShowOptions) -> Iterator[str]:
    is_ir = Flags.IR in profile.flags
    if options.list_below_cutoff and not options.text:
        yield f"The list of functions with the maximum counter less than {options.value_cutoff}:"
    if options.text and is_ir:
        yield ":ir"
    shown: list[Record] = []
    peaks: list[tuple[str, int]] = []
    below = 0
    for record in profile:
        if is_ir and bool(record.hash & CONTEXT_HASH_BIT) != options.showcs:
            continue
        peak = max(record.counts)
        if options.text and options.selects(record):
            yield from record_lines(record, profile.name_of)
        elif options.covered:
            yield from [record.name] if peak else ()
        elif peak < options.value_cutoff and not record.is_pseudo:
            below += 1
            if options.list_below_cutoff:
                yield f"  {record.name}: (Max = {peak} Sum = {sum(record.counts)})"
        elif record.is_pseudo or not options.list_below_cutoff:
            peaks += [] if record.is_pseudo else [(record.name, peak)]
            if options.selects(record):
                yield from () if shown else ["Counters:"]
                yield from _function(record, profile, options)
                shown.append(record)
    if not (options.text or options.covered):
        yield from _totals(profile, options, shown, peaks, below)
        yield from _extras(profile, options)


def _function(record: Record, profile: InstrProfile, options: ShowOptions) -> Iterator[str]:
    yield f"  {record.name}:"
    yield f"    Hash: {record.hash:#018x}"
    if record.is_pseudo:
        heat = "Hot" if record.counts[0] == PSEUDO_HOT else "Warm"
        yield f"    Counters: {len(record.counts)}    <Pseudo{heat}>"
        return
    yield f"    Counters: {len(record.counts)}"
    blocks = record.counts
    if Flags.IR not in profile.flags:
        yield f"    Function count: {blocks[0]}"
        blocks = blocks[1:]
    calls, sizes, vtables = record.sites
    if options.ic_targets:
        yield f"    Indirect Call Site Count: {len(calls)}"
    if options.show_vtables:
        yield f"    Number of instrumented vtables: {len(vtables)}"
    if options.memop_sizes and sizes:
        yield f"    Number of Memory Intrinsics Calls: {len(sizes)}"
    if options.counts:
        yield f"    Block counts: {list(blocks)}"
    for kind in options.value_kinds:
        if kind != ValueKind.OPERATION_SIZE or sizes:
            yield f"    {_TITLES[kind][0]}:"
            yield from _values(record.sites[kind], kind, profile)


def _values(sites: Sequence[Site], kind: ValueKind, profile: InstrProfile) -> Iterator[str]:
    for number, site in enumerate(sites):
        total = sum(count for _, count in site) or 1
        for value, count in site:
            is_size = kind == ValueKind.OPERATION_SIZE
            label = f"{value:4}" if is_size else profile.name_of(value) or ""
            yield f"\t[ {number:2}, {label}, {count:10} ] ({count * 100.0 / total:.2f}%)"


def _totals(
    profile: InstrProfile,
    options: ShowOptions,
    shown: Sequence[Record],
    peaks: list[tuple[str, int]],
    below: int,
) -> Iterator[str]:
    # Counted afresh, as LLVM does, whatever summary the file stores.
    shares = options.detailed_summary_cutoffs or SHARES
    summary = InstrProfile.summary(profile, options.showcs, shares)
    yield f"Instrumentation level: {_level(profile.flags)}"
    if options.all_functions or options.function:
        yield f"Functions shown: {len(shown)}"
    yield f"Total functions: {summary.functions}"
    yield f"Maximum function count: {summary.max_function_count}"
    yield f"Maximum internal block count: {summary.max_internal_count}"
    yield f"Total number of blocks: {summary.counters}"
    yield f"Total count: {summary.total}"
    if cutoff := options.value_cutoff:
        yield f"Number of functions with maximum count (< {cutoff}): {below}"
        yield f"Number of functions with maximum count (>= {cutoff}): {summary.functions - below}"
    peaks.sort(key=lambda entry: -entry[1])
    if options.topn:
        yield f"Top {options.topn} functions with the largest internal block counts: "
        yield from (f"  {name}, max count = {peak}" for name, peak in peaks[: options.topn])
    if options.hot_func_list and (hot := threshold(summary.cutoffs, HOT)) is not None:
        yield f"# Hot count threshold: {hot}"
        yield from (name for name, peak in peaks if peak >= hot)
    for kind in options.value_kinds if shown else ():
        yield f"Statistics for {_TITLES[kind][1]} profile:"
        yield from _statistics([s for r in shown if not r.is_pseudo for s in r.sites[kind]])
    if options.detailed_summary:
        yield from _cutoffs(summary)


def _level(flags: Flags) -> str:
    if Flags.IR not in flags:
        return "Front-end"
    return (
        f"IR  entry_first = {Flags.ENTRY_FIRST in flags:d}"
        f"  instrument_loop_entries = {Flags.LOOP_ENTRIES in flags:d}"
    )


def _statistics(sites: Sequence[Site]) -> Iterator[str]:
    histogram = Counter(len(site) for site in sites if site)
    yield f"  Total number of sites: {len(sites)}"
    yield f"  Total number of sites with values: {histogram.total()}"
    yield f"  Total number of profiled values: {sum(map(len, sites))}"
    yield "  Value sites histogram:"
    yield "\tNumTargets, SiteCount"
    yield from (f"\t{targets}, {count}" for targets, count in sorted(histogram.items()))


def _cutoffs(summary: Summary) -> Iterator[str]:
    yield "Detailed summary:"
    for share, min_count, blocks in summary.cutoffs:
        percent = _single(_single(100.0 * blocks) / summary.counters) if summary.counters else 0
        yield (
            f"{blocks} blocks ({percent:.2f}%) with count >= {min_count} account for "
            f"{_single(_single(share / SCALE) * 100):.6g}% of the total counts."
        )


def _single(number: float) -> float:
    """Rounded to 32 bits, in which LLVM works these figures out."""
    return float(struct.unpack("f", struct.pack("f", number))[0])


def _extras(profile: InstrProfile, options: ShowOptions) -> Iterator[str]:
    if options.binary_ids and (profile.binary_ids or profile.indexed_version):
        yield "Binary IDs: "
        yield from (build_id.hex() for build_id in profile.binary_ids)
    if options.profile_version:
        yield f"Profile version: {_version(profile)}"
    if options.temporal_profile_traces:
        traces = profile.traces
        yield f"Temporal Profile Traces (samples={len(traces)} seen={profile.traces_seen}):"
        for number, (weight, guids) in enumerate(traces):
            yield f"  Temporal Profile Trace {number} (weight={weight} count={len(guids)}):"
            yield from (f"    {profile.name_of(guid) or ''}" for guid in guids)


def _version(profile: InstrProfile) -> int:
    """LLVM prints a raw file's whole version word, flags and all, and 0 for text."""
    if profile.raw_version:
        return profile.raw_version | profile.flags.value
    return profile.indexed_version or 0
