"""Adding records up.

While adding, counts may pass 64 bits, and a function that comes with several checksums keeps a
record for each (its `rivals`). `settle` then caps the counts and picks one checksum.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from profcore.sample.model import (
    MAX_COUNT,
    Function,
    Functions,
    Location,
    with_inlinees,
)

Key = TypeVar("Key")


def add(
    table: dict[Key, Function], key: Key, other: Function, weight: int = 1, *, unite: bool = False
) -> None:
    """Add a copy of `other` to `table[key]`, or to that record's rival of the same checksum.

    The first record's attributes stay, unless `unite` asks for those of all.
    """
    for variant in (other, *other.rivals):
        kept = table.get(key)
        if kept is None:
            kept = table[key] = Function(checksum=variant.checksum, attributes=variant.attributes)
        elif kept.checksum != variant.checksum:
            kept = _rival(kept, variant)
        _add_body(kept, variant, weight, unite)


def _rival(kept: Function, other: Function) -> Function:
    for rival in kept.rivals:
        if rival.checksum == other.checksum:
            return rival
    kept.rivals += (Function(checksum=other.checksum, attributes=other.attributes),)
    return kept.rivals[-1]


def _add_body(kept: Function, other: Function, weight: int, unite: bool) -> None:
    kept.total += other.total * weight
    kept.head += other.head * weight
    if unite:
        kept.attributes |= other.attributes
    add_counts(kept.lines, other.lines, weight)
    for place, counts in other.targets.items():
        add_counts(kept.targets.setdefault(place, {}), counts, weight)
    for place, counts in other.vtables.items():
        add_counts(kept.vtables.setdefault(place, {}), counts, weight)
    for site, inlinee in other.inlinees.items():
        add(kept.inlinees, site, inlinee, weight, unite=unite)


def add_counts(kept: dict[Key, int], other: Mapping[Key, int], weight: int = 1) -> None:
    if not kept and weight == 1:
        kept.update(other)
        return
    for key, count in other.items():
        kept[key] = kept.get(key, 0) + count * weight


def renamed(functions: Functions, renames: Mapping[str, str]) -> Functions:
    """A copy in which records whose names now collide are added up."""

    def rename(name: str) -> str:
        return renames.get(name, name)

    result: Functions = {}
    for context, function in functions.items():
        frames = tuple((rename(name), place) for name, place in context)
        _move(result, frames, _renamed(function, rename))
    return result


def _renamed(function: Function, rename: Callable[[str], str]) -> Function:
    copy = Function(
        function.total,
        function.head,
        dict(function.lines),
        _renamed_counts(function.targets, rename),
        vtables=_renamed_counts(function.vtables, rename),
        checksum=function.checksum,
        attributes=function.attributes,
        rivals=tuple(_renamed(rival, rename) for rival in function.rivals),
    )
    for (place, name), inlinee in function.inlinees.items():
        _move(copy.inlinees, (place, rename(name)), _renamed(inlinee, rename))
    return copy


def _renamed_counts(
    sites: dict[Location, dict[str, int]], rename: Callable[[str], str]
) -> dict[Location, dict[str, int]]:
    result: dict[Location, dict[str, int]] = {place: {} for place in sites}
    for place, counts in sites.items():
        for name, count in counts.items():
            add_counts(result[place], {rename(name): count})
    return result


def _move(table: dict[Key, Function], key: Key, function: Function) -> None:
    if table.setdefault(key, function) is not function:
        add(table, key, function, unite=True)


@dataclass
class Losses:
    """The names of the functions that `settle` had to change."""

    conflicting: set[str] = field(default_factory=set)
    capped: set[str] = field(default_factory=set)


def settle(functions: Functions) -> Losses:
    """In place, keep one checksum for each record, and cap counts at 64 bits."""
    losses = Losses()
    for context, function in functions.items():
        functions[context] = _settled(function, context[-1][0], losses)
    return losses


def _settled(function: Function, name: str, losses: Losses) -> Function:
    if function.rivals:
        variants, function.rivals = (function, *function.rivals), ()
        known = [variant for variant in variants if variant.checksum]
        function = min(known, key=_precedence)
        if len(known) > 1:
            losses.conflicting.add(name)
        for variant in variants:
            if not variant.checksum:  # It contradicts nothing.
                _add_body(function, variant, 1, unite=True)
    if _cap(function):
        losses.capped.add(name)
    for site, inlinee in function.inlinees.items():
        function.inlinees[site] = _settled(inlinee, site[1], losses)
    return function


def _precedence(function: Function) -> tuple[int, int, int]:
    places = sum(len(record.lines) for record in with_inlinees([function]))
    return -function.total, places, function.checksum


def _cap(function: Function) -> bool:
    capped = max(function.total, function.head) > MAX_COUNT
    if capped:
        function.total = min(function.total, MAX_COUNT)
        function.head = min(function.head, MAX_COUNT)
    capped |= _cap_counts(function.lines)
    for counts in (*function.targets.values(), *function.vtables.values()):
        capped |= _cap_counts(counts)
    return capped


def _cap_counts(counts: dict[Key, int]) -> bool:
    if not counts or max(counts.values()) <= MAX_COUNT:
        return False
    counts.update({key: MAX_COUNT for key, count in counts.items() if count > MAX_COUNT})
    return True
