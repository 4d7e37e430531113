"""The sums on arrays equal those of a plain loop over the stacks."""

import random
from collections import Counter
from itertools import pairwise

from profcore.place.perf import totals


def test_random_stacks_with_recursion_and_inlining(monkeypatch):
    monkeypatch.setattr(totals, "_ADDRESSES_PER_BATCH", 40)
    choose = random.Random(1)

    def some(make, most):
        return tuple(make() for _ in range(choose.randint(1, most)))

    frames_at = [some(lambda: (choose.randrange(9), choose.randrange(5)), 3) for _ in range(12)]
    stacks = {some(lambda: choose.randrange(12), 8): (n % 7 + 1, 3 * n + 1) for n in range(300)}
    found = totals.StackTotals()
    found.add(frames_at, stacks)

    for column, table in enumerate((found.lines, found.functions)):
        samples, periods = Counter(), Counter()
        for stack, (count, period) in stacks.items():
            frames = [frame for address in stack for frame in frames_at[address]]
            keys = {("own", frames[0][column])}
            keys |= {("inclusive", frame[column]) for frame in frames_at[stack[0]]}
            keys |= {("total", frame[column]) for frame in frames}
            for callee, caller in pairwise(frames):
                keys |= {
                    ("callees", caller[column], callee[1]),
                    ("callers", callee[column], caller[1]),
                }
            samples.update(dict.fromkeys(keys, count))
            periods.update(dict.fromkeys(keys, period))
        ours = {}
        for key, each in table.items():
            ours |= {(part, key): getattr(each, part) for part in ("own", "inclusive", "total")}
            for part in ("callers", "callees"):
                ours |= {
                    (part, key, other): weight for other, weight in getattr(each, part).items()
                }
        assert {key: w.samples for key, w in ours.items() if w.samples} == samples
        assert {key: w.period for key, w in ours.items() if w.samples} == periods
