"""The values of a function's counters, and of the sums and differences made from them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from profcore.binary.coverage.regions import FunctionMap
from profcore.errors import MalformedFile
from profcore.wire.limits import MAX_U64

# Arithmetic wraps at 64 bits, as it does in the program. From here up, a count was negative.
WRAPPED = 1 << 63

_COUNTER, _ADD = 1, 3  # Tags. The one between them subtracts.


class MissingCounter(LookupError):
    """The mapping uses more counters than the profile's record has."""


class CounterValues(dict[int, int]):
    """Maps a counter, as a region gives it, to its value. Expressions are worked out on demand."""

    def __init__(self, expressions: Sequence[tuple[int, int]], counts: Sequence[int]) -> None:
        super().__init__(zip(range(_COUNTER, 4 * len(counts), 4), counts, strict=True))
        self[0] = 0
        self._expressions = expressions

    def work_out(self, function: FunctionMap, file_ids: Iterable[int]) -> None:
        """Meet any error now: in the regions of these file_ids, or in a branch."""
        for file_id in file_ids:
            for region in function.regions[file_id]:
                self[region[3]]
        for branch in function.branches:
            self[branch[3]], self[branch[4]]

    def __missing__(self, counter: int) -> int:
        expressions, known = self._expressions, self.get
        pending = [counter]
        while pending:
            current = pending[-1]
            if current & 3 == _COUNTER:
                raise MissingCounter
            if not current & 3 or current >> 2 >= len(expressions):
                raise MalformedFile("a coverage region uses an expression that does not exist")
            left, right = expressions[current >> 2]
            a, b = known(left), known(right)
            if a is not None and b is not None:
                self[pending.pop()] = (a + b if current & 3 == _ADD else a - b) & MAX_U64
            elif len(pending) > 2 * len(expressions):
                raise MalformedFile("counter expressions form a cycle")
            else:
                pending.append(left if a is None else right)
        return self[counter]
