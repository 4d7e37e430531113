"""Counter expressions: sums and differences, evaluated for all functions at once."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from profcore.binary.coverage.tables import NONE, Array, Expressions, take
from profcore.errors import MalformedFile
from profcore.wire.arrays import offsets_of, run_starts, spread


def expression_depths(left: Array, right: Array) -> Array:
    """0 for an expression of counters, else one more than its deepest operand.

    `left` and `right` give the expression that each operand is, or NONE. This is Kahn's topological
    sort, so the work is linear however long the chains are.
    """
    count = len(left)
    operands = np.concatenate((left, right))
    edges = np.flatnonzero(operands != NONE)
    users = edges[np.argsort(operands[edges], kind="stable")] % max(count, 1)
    uses = np.bincount(operands[edges], minlength=count)
    firsts = offsets_of(uses)
    waiting = (left != NONE).astype(np.int64) + (right != NONE)
    depths = np.full(count, NONE, np.int32)
    ready, depth = np.flatnonzero(waiting == 0), 0
    while len(ready):
        depths[ready] = depth
        woken = users[spread(firsts[ready], uses[ready])]
        np.subtract.at(waiting, woken, 1)
        woken = np.sort(woken[waiting[woken] == 0])
        ready, depth = woken[run_starts(woken)], depth + 1
    if (depths == NONE).any():
        raise MalformedFile("counter expressions form a cycle")
    return depths


def in_evaluation_order(expressions: Expressions) -> Expressions:
    steps = expressions.step
    narrow = steps.astype(np.min_scalar_type(steps.max(initial=0)))  # These sort by radix.
    return take(expressions._replace(step=narrow), np.argsort(narrow, kind="stable"))


def evaluate(expressions: Expressions, values: Array) -> None:
    """Fill in the expressions' slots. Mirrors `CounterMappingContext::evaluate`."""
    slots, left, right, steps = expressions
    for first, end in pairwise([*run_starts(steps).tolist(), len(steps)]):
        operation = np.add if steps[first] & 1 else np.subtract
        operands = values.take(left[first:end]), values.take(right[first:end])
        values[slots[first:end]] = operation(*operands)
