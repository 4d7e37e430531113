"""Stacks that share their outer frames, in one array of 32-bit integers.

A stack is its depth, then its frames' indexes from the innermost out. A negative element is a
jump forward, to where another stack goes on with the same frames.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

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


def encode(stacks: Iterable[Stack]) -> tuple[list[Frame], list[int], dict[Stack, int]]:
    """The array of frames, the array of stacks, and where each stack starts."""
    indexes: dict[Frame, int] = {}
    outermost_first = {
        stack: [indexes.setdefault(frame, len(indexes)) for frame in reversed(stack)]
        for stack in stacks
    }
    # The array is built back to front. In sorted order, no earlier stack shares more outer
    # frames with this one than the one just before it does.
    backwards: list[int] = []
    ends = {}
    previous: list[int] = []
    written: list[int] = []  # Where each frame of `previous` lies.
    for stack, chain in sorted(outermost_first.items(), key=lambda item: item[1]):
        shared = 0
        for mine, theirs in zip(chain, previous, strict=False):
            if mine != theirs:
                break
            shared += 1
        del written[shared:]
        if shared:
            backwards.append(written[-1] - len(backwards))
        written += range(len(backwards), len(backwards) + len(chain) - shared)
        backwards += chain[shared:]
        backwards.append(len(chain))
        ends[stack] = len(backwards)
        previous = chain
    size = len(backwards)
    return list(indexes), backwards[::-1], {stack: size - end for stack, end in ends.items()}
