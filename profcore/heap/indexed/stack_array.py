"""Stacks that share their outer frames, in one array of 32-bit integers.

A stack is its depth, then its frames' indexes from the innermost out. A negative element is a
jump forward, to where another stack goes on with the same frames.
"""

from __future__ import annotations

from collections.abc import Sequence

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
