"""Line up a changed function's old outline with its new one.

LLVM's `SampleProfileMatcher` pairs the calls, and gives the first half of the lines between two
calls the shift of the one above. That guess costs a compiler little, but it would show a deleted
line's samples on its neighbour. So we score every way to line the offsets up, as one aligns two
sequences, and keep a pair only if all alignments without it are clearly worse.
"""

from __future__ import annotations

import numpy as np

from profcore.place.samples.outlines import UNKNOWN_CALLEE, Outline, is_below_declaration
from profcore.wire.arrays import Array

# What pairing an old offset with a new one adds to an alignment's score.
_SAME_CALL = 12
_POSSIBLE_CALL = 2  # The new one has an indirect call.
_MISSING_CALL = -6
_ADDED_CALL = -4  # The old one ran, and made no call.
_BOTH_HAVE_CODE = 1
_NEITHER_HAS_CODE = 2
_ONE_HAS_CODE = -4

_EDIT = 7  # The cost of a stretch of offsets that was inserted, deleted or replaced.
_MARGIN = 2  # By how much a pair must beat its rivals.
_IMPOSSIBLE = -(1 << 24)
_MAX_PAIRS = 5000 * 5000


def align(old: Outline, new: Outline, *, is_complete: bool) -> dict[int, int]:
    """The new offset of each old one that is certain enough.

    `is_complete` says that `old` also lists the code that has no samples. Otherwise it does not
    show where the function ended.
    """
    old_offsets = sorted(filter(is_below_declaration, old.offsets))
    new_offsets = sorted(filter(is_below_declaration, new.offsets))
    if not (old_offsets and new_offsets) or old_offsets[-1] * new_offsets[-1] > _MAX_PAIRS:
        return {}
    scores = _pair_scores(old, new, old_offsets, new_offsets, is_complete)
    before = _best_scores(scores, first_edit=_EDIT)
    ends_pair = is_complete and old.is_only_inlined == new.is_only_inlined
    after = _best_scores(scores[::-1, ::-1], first_edit=_EDIT if ends_pair else 0)[::-1, ::-1]
    through = before + after - scores
    best_before, best_after = _running_max(before), _running_max(after[::-1, ::-1])[::-1, ::-1]

    moves = {0: 0} if 0 in old.offsets & new.offsets else {}
    for offset in filter(None, old_offsets):
        partner = int(through[offset].argmax())
        if_deleted = (best_before[offset - 1, :-1] + best_after[offset + 1, 1:]).max() - _EDIT
        rival = max(if_deleted, np.delete(through[offset], partner).max())
        if partner in new.offsets and through[offset, partner] - rival >= _MARGIN:
            moves[offset] = partner
    return moves


def _pair_scores(
    old: Outline, new: Outline, old_offsets: list[int], new_offsets: list[int], is_complete: bool
) -> Array:
    """By old and new offset. One more row and column stand for the function's end."""
    scores = np.zeros((old_offsets[-1] + 2, new_offsets[-1] + 2), np.int32)
    has_code = np.isin(np.arange(scores.shape[1]), new_offsets)
    if is_complete:
        scores[:] = np.where(has_code, _ONE_HAS_CODE, _NEITHER_HAS_CODE)
    scores[old_offsets] = np.where(has_code, _BOTH_HAVE_CODE, _ONE_HAS_CODE)

    calls = {offset: new.calls[offset] for offset in new_offsets if offset in new.calls}
    for offset in old_offsets:
        if callees := old.calls.get(offset):
            scores[offset] = _MISSING_CALL
            scores[offset, [n for n in calls if UNKNOWN_CALLEE in calls[n]]] = _POSSIBLE_CALL
            scores[offset, [n for n in calls if calls[n] & callees]] = _SAME_CALL
        elif is_complete and offset in old.sampled:
            scores[offset, [n for n in calls if calls[n] - {UNKNOWN_CALLEE}]] = _ADDED_CALL

    # The declarations pair with each other alone, and so do the ends.
    scores[[0, -1], :] = scores[:, [0, -1]] = _IMPOSSIBLE
    scores[0, 0] = scores[-1, -1] = 0
    return scores


def _best_scores(scores: Array, first_edit: int) -> Array:
    """For each pair, the score of the best alignment that leads from the first pair to it."""
    best = np.full_like(scores, _IMPOSSIBLE)
    best[0, 0] = 0
    after_edit = np.full(scores.shape[1], -first_edit, np.int32)
    for row in range(1, len(scores)):
        best[row, 1:] = scores[row, 1:] + np.maximum(best[row - 1], after_edit)[:-1]
        after_edit = np.maximum(after_edit, np.maximum.accumulate(best[row]) - _EDIT)
    return best


def _running_max(table: Array) -> Array:
    """For each cell, the largest value that is not below it or to its right."""
    return np.maximum.accumulate(np.maximum.accumulate(table, axis=0), axis=1)
