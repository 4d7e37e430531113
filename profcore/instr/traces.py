"""A bounded sample of temporal traces that does not depend on the order they arrive in.

`InstrProfWriter::addTemporalProfileTraces` keeps a random sample instead.
"""

from __future__ import annotations

import struct
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from profcore.instr.model import Trace
from profcore.wire.names import md5_64

MAX_TRACES = 100
MAX_TRACE_LENGTH = 10_000

# The hash of a trace, its weight and its GUIDs, packed since it can name every function.
_Key = tuple[int, int, bytes]


class TraceSample(NamedTuple):
    """The distinct traces with the lowest hashes, and how often each was seen."""

    copies: Mapping[_Key, int] = {}
    seen: int = 0

    @classmethod
    def of(cls, traces: Iterable[Trace], seen: int) -> TraceSample:
        copies: Counter[_Key] = Counter()
        for weight, functions in traces:
            packed = struct.pack(f"<{len(functions)}Q", *functions)
            copies[md5_64(packed), weight, packed] += 1
        return cls(copies, max(seen, copies.total()))

    def plus(self, other: TraceSample, weight: int = 1, limit: int = MAX_TRACES) -> TraceSample:
        if not other.seen:
            return self
        copies = Counter(self.copies)
        copies.update({key: times * weight for key, times in other.copies.items()})
        return TraceSample(dict(sorted(copies.items())[:limit]), self.seen + other.seen * weight)

    def traces(self, limit: int = MAX_TRACES) -> tuple[Trace, ...]:
        """Every distinct trace comes once before any comes again."""
        left = []
        for (_, weight, packed), times in sorted(self.copies.items())[:limit]:
            functions = struct.unpack(f"<{len(packed) // 8}Q", packed)
            left.append((Trace(weight, functions), times))
        chosen: list[Trace] = []
        while left and len(chosen) < limit:
            chosen += (trace for trace, _ in left)
            left = [(trace, times - 1) for trace, times in left if times > 1]
        return tuple(trace for trace in chosen[:limit] if trace.functions)
