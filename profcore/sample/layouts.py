"""Conversions between calling contexts, nested inlinees and flat functions. Each makes a copy."""

from __future__ import annotations

from dataclasses import dataclass, field

from profcore.sample.combine import add, add_counts
from profcore.sample.model import (
    COPIED_TO_BASE,
    MAX_COUNT,
    MAX_OFFSET,
    Context,
    Function,
    Functions,
    Location,
    base_context,
    discriminator_of,
    location,
    offset_of,
)
from profcore.sample.names import hash_of
from profcore.sample.summary import estimate_head
from profcore.wire.limits import MAX_NESTING, check_limit


def fold_cold_contexts(
    functions: Functions, threshold: int, *, merge: bool, trim: bool, depth: int
) -> Functions:
    """Cut contexts below `threshold` to their last `depth` frames; drop what stays below it.

    Mirrors `SampleContextTrimmer::trimAndMergeColdContextProfiles` in SampleProf.cpp.
    """
    result: Functions = {}
    folded: Functions = {}
    for context, function in sorted(functions.items()):
        if function.total >= threshold:
            add(result, context, function)
        elif merge:
            add(folded, context[-depth:], function)
    for context, function in folded.items():
        function.attributes = 0  # They described the longer context.
        if not trim or function.total >= threshold or context in result:
            add(result, context, function)
    return result


def flatten_inlinees(functions: Functions) -> Functions:
    """Turn each inlinee back into a call, and add its samples to its top-level function.

    Mirrors `ProfileConverter::flattenProfile` in SampleProf.h.
    """
    result: Functions = {}
    # The first record's attributes stay. LLVM's first is by its hash table; ours is by size.
    pending = sorted(functions.items(), key=lambda item: (-item[1].total, item[0]))[::-1]
    while pending:
        context, function = pending.pop()
        flat = Function(
            function.total,
            lines=dict(function.lines),
            targets={place: dict(counts) for place, counts in function.targets.items()},
            vtables=function.vtables,
            checksum=function.checksum,
            attributes=function.attributes,
        )
        callees = []
        for (place, name), inlinee in sorted(function.inlinees.items()):
            calls = estimate_head(inlinee)
            add_counts(flat.lines, {place: calls})
            add_counts(flat.targets.setdefault(place, {}), {name: calls})
            flat.total = max(flat.total - inlinee.total, 0) + calls
            callees.append((base_context(name), inlinee))
        pending += reversed(callees)
        add(result, context, flat)
    for function in result.values():
        for variant in (function, *function.rivals):
            variant.head = estimate_head(variant)
    return result


@dataclass
class _Node:
    """A function in the tree of contexts. It has no record if only its callees were sampled."""

    function: Function | None = None
    callees: dict[tuple[Location, str], _Node] = field(default_factory=dict)


def nest_contexts(functions: Functions, *, copy_to_base: bool) -> Functions:
    """Make each context an inlinee of its caller's, or a top-level function if that is missing.

    Mirrors `ProfileConverter::convertCSProfiles` in SampleProf.cpp.
    """
    copies: Functions = {}
    root = _Node()
    for context, function in functions.items():
        add(copies, context, function)
        _node_of(context, root).function = copies[context]
    result: Functions = {}
    _nest_callees(root, result, copy_to_base)
    return result


def _node_of(context: Context, node: _Node) -> _Node:
    check_limit(len(context), MAX_NESTING, "the depth of a context to be nested")
    place = 0
    for name, next_place in context:
        node = node.callees.setdefault((place, name), _Node())
        place = location(offset_of(next_place) & MAX_OFFSET, discriminator_of(next_place))
    return node


def _nest_callees(node: _Node, result: Functions, copy_to_base: bool) -> None:
    caller = node.function
    for site in sorted(node.callees, key=_visiting_order):
        _nest_callees(node.callees[site], result, copy_to_base)
        callee = node.callees[site].function
        if callee is None:
            continue
        if caller is None or copy_to_base:
            add(result, base_context(site[1]), callee)
        if caller is not None:
            callee.head = 0
            callee.attributes |= COPIED_TO_BASE if copy_to_base else 0
            if caller.inlinees.setdefault(site, callee) is not callee:
                add(caller.inlinees, site, callee)
            caller.total = max(caller.total + callee.total - _remove_call(caller, *site), 0)


def _visiting_order(site: tuple[Location, str]) -> int:
    """LLVM's `getCallSiteHash`. The first context in this order gives a function its attributes."""
    place, name = site
    return (hash_of(name) + 33 * (discriminator_of(place) << 32 | offset_of(place))) & MAX_COUNT


def _remove_call(caller: Function, place: Location, callee: str) -> int:
    """Return how many samples went with it."""
    if place not in caller.lines:
        return 0
    targets = caller.targets.get(place, {})
    removed = min(targets.pop(callee, 0), caller.lines[place])
    caller.lines[place] -= removed
    if not caller.lines[place]:
        del caller.lines[place]
    if not targets or place not in caller.lines:
        caller.targets.pop(place, None)
    return removed
