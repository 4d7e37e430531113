"""Decide whether a function has changed since it was profiled, and where its offsets went.

The evidence, best first: the text that was profiled; the two outlines being the same; the calls
that they have in common. With none of these, the function's samples are withheld.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from profcore.place.samples.functions import FunctionIndex
from profcore.place.samples.outlines import Outline, is_below_declaration
from profcore.source.old_text import FunctionEdit

# The optimiser may leave an unedited line without code. More such lines mean a wrong old text.
_MAX_SHARE_WITHOUT_CODE = 0.25
_MIN_LINES_WITHOUT_CALLS = 8  # Fewer lines could have the same pattern by chance.


class Match(NamedTuple):
    """Where the offsets of a changed function went. Those that it leaves out are lost."""

    offsets: dict[int, int]


class Mismatch(NamedTuple):
    reason: str


def compare_lines(
    index: FunctionIndex, old: Outline, new: Outline, edit: FunctionEdit | None
) -> Match | Mismatch | None:
    """None if the function's records fit it as they are."""
    misfit = next(_misfits(index, old, new), None)
    is_same = not misfit and not any(map(is_below_declaration, old.offsets ^ new.offsets))
    if is_same and not index.pairing.predates_build:
        return None  # A fresh profile, even if `profile-revision` is still set from an old one.
    if edit and (misfit or not edit.is_unchanged) and _is_confirmed(index, edit, old, new):
        return Match(edit.offsets)
    if is_same or not (misfit or _may_have_moved(index, old, new)):
        return None
    return _match_by_calls(index, old, new, misfit)


def _match_by_calls(
    index: FunctionIndex, old: Outline, new: Outline, misfit: str | None
) -> Match | Mismatch | None:
    """Without a `misfit`, an edit is only suspected, and the alignment may clear the function."""
    offsets = _align(index, old, new)
    sampled = list(filter(is_below_declaration, old.sampled))
    staying = sum(offsets.get(offset) == offset for offset in sampled)
    if not misfit and staying == len(sampled):
        return None
    mostly_stays = not misfit and 2 * staying > len(sampled)
    if mostly_stays or _is_recognised(old, new, offsets):
        return Match(offsets)
    if _only_callees_were_renamed(index, old, new):
        return Match({offset: offset for offset in old.offsets & new.offsets})
    return Mismatch(misfit or "its lines have moved")


def compare_probes(index: FunctionIndex, old: Outline, new: Outline) -> Match | Mismatch:
    """For a function whose checksum differs."""
    offsets = _align(index, old, new)
    return Match(offsets) if _is_recognised(old, new, offsets) else Mismatch("its checksum differs")


def misplaced_calls(old: Outline, new: Outline) -> list[int]:
    """The sampled offsets at which the binary makes none of the profile's calls."""
    sampled = sorted(old.calls.keys() & old.sampled)
    return [offset for offset in sampled if not new.may_make_call(offset, old.calls[offset])]


def _misfits(index: FunctionIndex, old: Outline, new: Outline) -> Iterator[str]:
    """What could not be so if this binary had been profiled."""
    for offset in sorted(filter(is_below_declaration, old.sampled - new.offsets)):
        yield f"line {new.first_line + offset} has samples, but none of its code"
    for offset in misplaced_calls(old, new):
        if all(map(index.can_find_calls_to, old.calls[offset])):
            callee = index.display_name(min(old.calls[offset]))
            yield f"line {new.first_line + offset} does not call {callee}"


def _may_have_moved(index: FunctionIndex, old: Outline, new: Outline) -> bool:
    """Whether code without samples hints at an edit. Other optimisations could explain it too."""
    if not index.pairing.predates_build:
        return False
    return bool(old.offsets - new.offsets) or index.lists_unsampled_code


def _is_confirmed(index: FunctionIndex, edit: FunctionEdit, old: Outline, new: Outline) -> bool:
    """Whether the profile fits the old text, and its calls are where their lines went."""
    offsets = [offset for offset in old.offsets if offset < len(edit.old_lines)]
    if not all(edit.old_lines[offset].partition("//")[0].strip() for offset in offsets):
        return False
    moves = {offset: edit.offsets[offset] for offset in offsets if offset in edit.offsets}
    calls = [(moves[offset], callees) for offset, callees in old.calls.items() if offset in moves]
    missed = [callees for offset, callees in calls if not new.may_make_call(offset, callees)]
    if any(callees <= new.callees for callees in missed):  # It is called from another line.
        return False
    if 2 * sum(callees <= index.symbols.keys() for callees in missed) > len(calls):
        return False
    without_code = sum(offset not in new.offsets for offset in moves.values())
    return bool(moves) and without_code <= _MAX_SHARE_WITHOUT_CODE * len(moves)


def _align(index: FunctionIndex, old: Outline, new: Outline) -> dict[int, int]:
    from profcore.place.samples.alignment import align  # It imports numpy.

    return align(old, new, is_complete=index.lists_unsampled_code)


def _is_recognised(old: Outline, new: Outline, offsets: Mapping[int, int]) -> bool:
    """Whether at least half of its direct calls were found, or without any, most of its lines."""
    found = sum(new.makes_call(offsets.get(at), callees) for at, callees in old.calls.items())
    missed = sum(not new.may_make_call(offsets.get(at), each) for at, each in old.calls.items())
    if found or missed:
        return found >= missed
    lines = sum(map(is_below_declaration, old.offsets))
    return lines >= _MIN_LINES_WITHOUT_CALLS and 2 * len(offsets) > lines


def _only_callees_were_renamed(index: FunctionIndex, old: Outline, new: Outline) -> bool:
    """Whether all lines are in place, and some call a new function in place of one that is gone."""

    def is_renamed(offset: int) -> bool:
        is_gone = not any(key in index.all_definitions for key in old.calls[offset])
        return is_gone and not all(map(index.is_named, new.calls.get(offset, ())))

    misplaced = misplaced_calls(old, new)
    is_in_place = not any(map(is_below_declaration, old.offsets - new.offsets))
    return bool(misplaced) and is_in_place and all(map(is_renamed, misplaced))
