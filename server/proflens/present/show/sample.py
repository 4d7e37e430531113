"""A sample profile as `llvm-profdata show --sample` prints it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from profcore.sample.extbinary.reader import ExtBinaryProfile
from profcore.sample.extbinary.sections import flag_bits
from profcore.sample.model import Function, Location, Summary, discriminator_of, offset_of
from profcore.sample.names import Order, hash_of
from profcore.sample.profile import SampleProfile
from profcore.sample.summary import estimate_head, largest_count
from profcore.sample.text import format_context, format_location
from profcore.wire.cutoffs import HOT, SCALE, threshold

_COLUMN_STARTS = (1, 24, 42, 58)


@dataclass(frozen=True)
class ShowOptions:
    function: str | None = None
    detailed_summary: bool = False
    hot_func_list: bool = False
    topn: int = 0
    show_prof_sym_list: bool = False
    show_sec_info_only: bool = False
    show_format: Literal["text", "json"] = "text"


def show(profile: SampleProfile, options: ShowOptions) -> Iterator[str]:
    for line in _lines(profile, options):
        yield line + "\n"


def _lines(profile: SampleProfile, options: ShowOptions) -> Iterator[str]:
    if options.show_sec_info_only:
        yield from _sections(profile)
        return
    yield from _functions(profile, options)
    if options.show_prof_sym_list:
        yield "======== Dump profile symbol list ========"
        yield from sorted(profile.symbols)
    if options.detailed_summary:
        yield from _summary(profile.summary)
    if options.hot_func_list or options.topn:
        yield from _hot_functions(profile, options.topn)


def _functions(profile: SampleProfile, options: ShowOptions) -> Iterator[str]:
    order = Order(profile.names)
    if options.function:
        wanted = {options.function.strip("[]"), options.function, str(hash_of(options.function))}
        functions = {
            context: function
            for context, function in profile.functions.items()
            if context[-1][0] in wanted or format_context(context) in wanted
        }
    else:
        functions = profile.functions
    chosen = order.functions(functions)
    if options.show_format == "json":
        records = [_json(context[-1][0], f, order, f.head) for context, f in chosen]
        yield json.dumps(records, indent=2, ensure_ascii=False)
        return
    if options.function and not chosen:
        yield f"Function: {options.function}: no top-level record"
    for context, function in chosen:
        yield from _function(f"Function: {format_context(context)}: ", function, "", order)


def _function(title: str, function: Function, indent: str, order: Order) -> Iterator[str]:
    def vtables(place: Location) -> Iterator[str]:
        if counts := function.vtables.get(place):
            pairs = "".join(f"{name}:{count} " for name, count in order.vtables(counts))
            yield f"{indent}  {format_location(place)}: vtables: {pairs}"

    if function.checksum:
        yield f"{title}CFG checksum {function.checksum}"
        title = ""
    yield f"{title}{function.total}, {function.head}, {len(function.lines)} sampled lines"
    if function.lines:
        yield f"{indent}Samples collected in the function's body {{"
        for place, count in sorted(function.lines.items()):
            targets = order.targets(function.targets.get(place, {}))
            calls = "".join(f" {name}:{times}" for name, times in targets)
            yield f"{indent}  {format_location(place)}: {count}{', calls:' if calls else ''}{calls}"
            yield from vtables(place)
        yield f"{indent}}}"
    else:
        yield f"{indent}No samples collected in the function's body"
    if function.inlinees:
        yield f"{indent}Samples collected in inlined callsites {{"
        for place, callees in order.call_sites(function):
            for name, inlinee in callees:
                title = f"{indent}  {format_location(place)}: inlined callee: {name}: "
                yield from _function(title, inlinee, indent + "    ", order)
            yield from vtables(place)
        yield f"{indent}}}"
    else:
        yield f"{indent}No inlined callsites in this function"


def _json(name: str, function: Function, order: Order, head: int | None = None) -> dict[str, Any]:
    def where(place: Location) -> dict[str, Any]:
        discriminator = discriminator_of(place)
        return _present(line=offset_of(place), discriminator=discriminator or None)

    def calls(place: Location) -> list[dict[str, Any]]:
        targets = order.targets(function.targets.get(place, {}))
        return [{"function": callee, "samples": count} for callee, count in targets]

    body = [
        where(place) | _present(samples=count, calls=calls(place))
        for place, count in sorted(function.lines.items())
    ]
    callsites = [
        where(place) | {"samples": [_json(callee, inlinee, order)]}
        for (place, callee), inlinee in order.inlinees(function)
    ]
    return _present(name=name, total=function.total, head=head, body=body, callsites=callsites)


def _present(**fields: Any) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value not in (None, [])}


def _summary(summary: Summary) -> Iterator[str]:
    yield f"Total functions: {summary.functions}"
    yield f"Maximum function count: {summary.max_head}"
    yield "Maximum internal block count: 0"  # Only instrumentation has one.
    yield f"Total number of blocks: {summary.counts}"
    yield f"Total count: {summary.total}"
    yield "Detailed summary:"
    for share, min_count, counts in summary.cutoffs:
        yield (
            f"{counts} blocks ({_percent(counts, summary.counts)}) with count >= {min_count} "
            f"account for {100 * share / SCALE:g}% of the total counts."
        )


def _hot_functions(profile: SampleProfile, limit: int) -> Iterator[str]:
    least = threshold(profile.summary.cutoffs, HOT) or 0
    # LLVM lists ties as its hash table does, which for a small profile is backwards.
    ranked = sorted(profile.functions.items(), key=lambda item: item[1].total)[::-1]
    hot = [(c, f, largest) for c, f in ranked if (largest := largest_count(f)) >= least]
    total, hot_total = sum(f.total for _, f in ranked), sum(f.total for _, f, _ in hot)
    yield (
        f"{len(hot)} out of {len(ranked)} functions with profile "
        f"({_percent(len(hot), len(ranked))}) are considered hot functions (max sample >= {least})."
    )
    yield (
        f"{hot_total} out of {total} profile counts ({_percent(hot_total, total)}) "
        "are from hot functions."
    )
    yield _columns("Total sample (%)", "Max sample", "Entry sample", "Function name")
    for context, function, largest in hot[: limit or None]:
        yield _columns(
            f"{function.total} ({_percent(function.total, total)})",
            str(largest),
            str(estimate_head(function, context_sensitive=profile.traits.context_sensitive)),
            format_context(context),
        )


def _columns(*cells: str) -> str:
    line = ""
    for cell, start in zip(cells, _COLUMN_STARTS, strict=True):
        line = f"{line} ".ljust(start) + cell
    return line


def _percent(part: int, whole: int) -> str:
    return f"{100 * part / whole if whole else 0:.2f}%"


def _sections(profile: SampleProfile) -> Iterator[str]:
    if not isinstance(profile, ExtBinaryProfile):
        yield "Only the extbinary format has sections."
        return
    for section in profile.sections:
        flags = [flag for flag in flag_bits(section.kind) if section.has(flag)]
        unsaid = {"vtables", "md5"} if "fixlenmd5" in flags else {"vtables"}
        yield (
            f"{section.title} - Offset: {section.offset}, Size: {section.size}, "
            f"Flags: {{{','.join(flag for flag in flags if flag not in unsaid)}}}"
        )
    yield f"Header Size: {profile.sections[0].offset}"
    yield f"Total Sections Size: {sum(section.size for section in profile.sections)}"
    yield f"File Size: {max(section.offset + section.size for section in profile.sections)}"
