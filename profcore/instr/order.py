"""Order functions so that a program's start touches few pages: `llvm-profdata order`.

Functions that start the same traces belong together. As in LLVM's `BalancedPartitioning`, we halve
the list again and again, each time swapping functions until few such groups are in both halves.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from profcore.wire.arrays import Array

Functions = Sequence[int]  # GUIDs, in the order of their first calls.

FUNCTIONS_PER_PAGE = 32
_ATTEMPTS = 4  # Chance has a say in the outcome, so we keep the best of several.
_ROUNDS = 40  # Of swapping, at each split.
_SKIP_CHANCE = 0.1  # Skipping some swaps keeps two functions from trading places for ever.


def order(traces: Sequence[Functions]) -> list[int]:
    """Each traced function once. The same traces always give the same order."""
    by_time = sorted((time, guid) for trace in traces for time, guid in enumerate(trace))
    guids = list(dict.fromkeys(guid for _, guid in by_time))
    numbers = {guid: number for number, guid in enumerate(guids)}
    groups = [group for trace in traces for group in _prefixes([numbers[g] for g in trace])]
    groups = [group for group in groups if 1 < len(group) <= len(guids) // 2]
    is_member = np.zeros((len(guids), len(groups)), bool)
    for column, group in enumerate(groups):
        is_member[group, column] = True
    random, start = np.random.default_rng(0), np.arange(len(guids))
    orders = ([guids[n] for n in _bisect(start, is_member, random)] for _ in range(_ATTEMPTS))
    return min(orders, key=lambda ordered: page_fault_area(ordered, traces))


def page_fault_area(ordered: Functions, traces: Iterable[Functions]) -> int:
    """The pages touched so far, summed over each step of each trace. Less is better."""
    pages = {guid: position // FUNCTIONS_PER_PAGE for position, guid in enumerate(ordered)}
    area = 0
    for trace in traces:
        touched = set()
        for guid in filter(pages.__contains__, trace):
            touched.add(pages[guid])
            area += len(touched)
    return area


def _prefixes(trace: list[int]) -> Iterator[list[int]]:
    """Of lengths 1, 2, 4 and so on, and the whole."""
    return (trace[: 1 << power] for power in range((len(trace) - 1).bit_length() + 1))


def _bisect(functions: Array, is_member: Array, random: np.random.Generator) -> list[int]:
    """`is_member` has a row for each function, and a column for each group."""
    sizes = is_member.sum(axis=0)
    is_member = is_member[:, (sizes > 1) & (sizes < len(functions))]  # No other can be improved.
    if not is_member.size:
        return [*functions.tolist()]
    is_left = _split(is_member.astype(np.float32), random)
    left, right = (_bisect(functions[s], is_member[s], random) for s in (is_left, ~is_left))
    return left + right


def _split(members: Array, random: np.random.Generator) -> Array:
    """Which functions go into the first half."""
    is_left = np.arange(len(members)) < (len(members) + 1) // 2
    sizes = members.sum(axis=0)
    for _ in range(_ROUNDS):
        left = is_left.astype(np.float32) @ members
        right = sizes - left
        now = _closeness(left, right)
        to_right = members @ (_closeness(np.maximum(left - 1, 0), right + 1) - now)
        to_left = members @ (_closeness(left + 1, np.maximum(right - 1, 0)) - now)
        gains = np.where(is_left, to_right, to_left)
        best_first = np.argsort(-gains, kind="stable")
        pairs = len(members) // 2
        leaving = best_first[is_left[best_first]][:pairs]
        coming = best_first[~is_left[best_first]]
        if not (is_gain := gains[leaving] + gains[coming] > 0).any():
            break
        swaps = is_gain & (random.random(pairs) >= _SKIP_CHANCE)
        is_left[leaving[swaps]], is_left[coming[swaps]] = False, True
    return is_left


def _closeness(left: Array, right: Array) -> Array:
    """For each group, from its members in each half. It is largest if one half has them all."""
    closeness: Array = left * np.log2(left + 1) + right * np.log2(right + 1)
    return closeness
