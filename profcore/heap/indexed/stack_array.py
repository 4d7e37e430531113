"""Stacks that share their outer frames, in one array of 32-bit integers.

A stack is its depth, then its frames' indexes from the innermost out. A negative element is a
jump forward, to where another stack goes on with the same frames.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

from profcore.errors import MalformedFile, TruncatedFile
from profcore.heap.model import MAX_STACK_DEPTH, Frame, Stack
from profcore.wire.limits import check_limit


def decode(elements: Sequence[int], start: int, frames: Sequence[Frame]) -> Stack:
    stack = []
    try:
        depth = elements[start]
        check_limit(depth % (1 << 32), MAX_STACK_DEPTH, "the depth of a stack")
        at = start
        for _ in range(depth):
            at += 1
            if (element := elements[at]) < 0:
                at -= element
                if (element := elements[at]) < 0:
                    raise MalformedFile(f"the stack at {start:,} jumps onto another jump")
            stack.append(frames[element])
    except IndexError:
        raise TruncatedFile(
            f"truncated: the stack at {start:,} leaves the array of stacks or of frames"
        ) from None
    return tuple(stack)


def encode(stacks: Sequence[Stack]) -> tuple[list[Frame], list[int], list[tuple[int, int]]]:
    """The array of frames, the array of stacks, and each stack's number with where it starts.

    All three are in an order that only the stacks' content decides.
    """
    # As plain tuples, which Python sorts several times as fast.
    frames = sorted(set(chain.from_iterable(stacks)), key=tuple)
    index_of = {frame: index for index, frame in enumerate(frames)}.__getitem__
    paths = [tuple(map(index_of, stack[::-1])) for stack in stacks]
    # The array is built back to front. In sorted order, no earlier stack shares more outer
    # frames with this one than the one just before it does.
    backwards: list[int] = []
    ends = []
    previous: tuple[int, ...] = ()
    written: list[int] = []  # Where each frame of `previous` lies.
    for number in sorted(range(len(paths)), key=paths.__getitem__):
        path = paths[number]
        if path != previous:
            shared = 0
            most = min(len(path), len(previous))
            while shared < most and path[shared] == previous[shared]:
                shared += 1
            if shared:
                backwards.append(written[shared - 1] - len(backwards))
            written[shared:] = range(len(backwards), len(backwards) + len(path) - shared)
            backwards += path[shared:]
            backwards.append(len(path))
            previous = path
        ends.append((number, len(backwards)))
    size = len(backwards)
    return frames, backwards[::-1], [(number, size - end) for number, end in ends]
