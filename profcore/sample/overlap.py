"""How alike two sample profiles are: the figures of `llvm-profdata overlap --sample`.

A function here is a top-level record. Its blocks are its locations and those of its inlinees.
"""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass
from typing import NamedTuple

from profcore.errors import IncompatibleProfiles
from profcore.sample.model import Context, Function, Location
from profcore.sample.profile import SampleProfile
from profcore.sample.text import format_context
from profcore.wire.cutoffs import HOT, threshold

# Counts by the inlined calls that lead to a block, and its location there.
_Blocks = dict[tuple[tuple[tuple[Location, str], ...], Location], int]


class Tally(NamedTuple):
    """How many things both profiles have, and how many only one has."""

    both: int
    only_base: int
    only_test: int

    @property
    def overlap(self) -> float:
        return self.both / (sum(self) or 1)


class Comparison(NamedTuple):
    """Of one function or of the program. All but `similarity` are numbers of samples."""

    similarity: float
    base: int
    test: int
    common: int  # The smaller count of each block, added up.
    only_base: int  # At blocks that the other profile lacks.
    only_test: int

    @property
    def overlap(self) -> float:
        return self.common / (self.base + self.test - self.common or 1)


@dataclass(frozen=True)
class SamplesOverlap:
    program: Comparison
    all_functions: Tally
    hot_functions: Tally
    hot_blocks: Tally
    functions: dict[str, Comparison]  # Those that were asked for, heaviest in the base first.

    @property
    def overlap(self) -> float:
        return self.program.overlap


class _Side:
    def __init__(self, profile: SampleProfile) -> None:
        self.functions = {context: _blocks(each) for context, each in profile.functions.items()}
        self.total = sum(sum(blocks.values()) for blocks in self.functions.values())
        hot = threshold(profile.summary.cutoffs, HOT) or 0
        self.hot_blocks = {
            (context, block)
            for context, blocks in self.functions.items()
            for block, count in blocks.items()
            if count >= hot
        }
        self.hot_functions = {context for context, _ in self.hot_blocks}

    def weight(self, samples: int) -> float:
        return samples / (self.total or 1)


def overlap(
    base_profile: SampleProfile,
    test_profile: SampleProfile,
    *,
    function: str = "",
    value_cutoff: int | None = None,
    similarity_cutoff: float = 0,
) -> SamplesOverlap:
    """A function of the test profile is listed if a block reaches `value_cutoff`.

    One that both have is also listed if its name holds `function`, or if its similarity is under
    `similarity_cutoff`.
    """
    for trait, words in ("probe_based", "pseudo probes"), ("context_sensitive", "calling contexts"):
        if getattr(base_profile.traits, trait) != getattr(test_profile.traits, trait):
            remedy = "Compare profiles that were made in the same way."
            raise IncompatibleProfiles(f"only one of the profiles has {words}", remedy=remedy)
    base, test = _Side(base_profile), _Side(test_profile)
    compared = {key: _compare(base, test, key) for key in base.functions | test.functions}

    def is_listed(context: Context) -> bool:
        largest = max(test.functions[context].values(), default=0)
        is_named = bool(function) and function in format_context(context)
        stands_out = is_named or compared[context].similarity < similarity_cutoff
        is_large = value_cutoff is not None and largest >= value_cutoff
        return is_large or (context in base.functions and stands_out)

    listed = sorted(filter(is_listed, test.functions), key=lambda key: (-compared[key].base, key))
    all_compared = compared.values()
    program = Comparison(
        sum(c.similarity * (base.weight(c.base) + test.weight(c.test)) / 2 for c in all_compared),
        base.total,
        test.total,
        sum(each.common for each in all_compared),
        sum(each.only_base for each in all_compared),
        sum(each.only_test for each in all_compared),
    )
    return SamplesOverlap(
        program,
        _tally(base.functions.keys(), test.functions.keys()),
        _tally(base.hot_functions, test.hot_functions),
        _tally(base.hot_blocks, test.hot_blocks),
        {format_context(context): compared[context] for context in listed},
    )


def _blocks(function: Function) -> _Blocks:
    blocks: _Blocks = {}
    pending: list[tuple[tuple[tuple[Location, str], ...], Function]] = [((), function)]
    for calls, record in pending:  # The list grows as we go.
        blocks |= {(calls, place): count for place, count in record.lines.items()}
        pending += (((*calls, call), inlinee) for call, inlinee in record.inlinees.items())
    return blocks


def _compare(base: _Side, test: _Side, context: Context) -> Comparison:
    old, new = base.functions.get(context, {}), test.functions.get(context, {})
    old_sum, new_sum = sum(old.values()), sum(new.values())
    similarity = 0.0
    if context in base.functions and context in test.functions:
        distance = sum(
            abs(old.get(block, 0) / (old_sum or 1) - new.get(block, 0) / (new_sum or 1))
            for block in old | new
        )
        difference_in_weight = abs(base.weight(old_sum) - test.weight(new_sum))
        similarity = max(1 - distance / 2, 0) * (1 - difference_in_weight)
    return Comparison(
        similarity,
        old_sum,
        new_sum,
        sum(min(count, new.get(block, 0)) for block, count in old.items()),
        sum(count for block, count in old.items() if block not in new),
        sum(count for block, count in new.items() if block not in old),
    )


def _tally(base: Set[object], test: Set[object]) -> Tally:
    return Tally(len(base & test), len(base - test), len(test - base))
