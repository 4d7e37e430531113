"""MC/DC: which conditions were seen to decide an outcome on their own."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from profcore.binary.coverage.tables import NONE, Mappings, take
from profcore.errors import MalformedFile
from profcore.wire.limits import check_limit

MAX_PATHS = 1 << 31  # Through one decision. clang allows no more.
MAX_STEPS = 20_000_000  # For any one job on a function whose work outgrows its size.


class Extent(NamedTuple):
    body: int
    start: int
    end: int


class DecisionRegion(NamedTuple):
    extent: Extent
    bitmap_index: int
    conditions: int


class ConditionRegion(NamedTuple):
    """A part of a decision. Conditions are numbered from 1, and 0 ends the decision."""

    extent: Extent
    number: int
    following: tuple[int, int]  # If false, and if true.
    constant: bool


class FunctionDecisions(NamedTuple):
    """One function's MC/DC regions."""

    decisions: list[DecisionRegion]
    conditions: list[ConditionRegion]
    uses: dict[int, Extent]  # Where each macro's body is expanded.

    @classmethod
    def of(cls, mappings: Mappings, function: int) -> FunctionDecisions:
        first, end = mappings.bodies.function.searchsorted([function, function + 1]).tolist()
        bodies = take(mappings.bodies, slice(first, end))
        uses = map(Extent, *(c.tolist() for c in (bodies.parent, bodies.use_start, bodies.use_end)))
        found = cls([], [], {n: use for n, use in enumerate(uses, first) if use.body != NONE})
        rows = take(mappings.mcdc, slice(*mappings.mcdc.body.searchsorted([first, end])))
        for *place, is_decision, operands in zip(*(c.tolist() for c in rows), strict=True):
            if is_decision:
                found.decisions.append(DecisionRegion(Extent(*place), *operands[:2]))
            else:
                true, false, number, if_true, if_false = operands
                following, constant = (if_false, if_true), not (true and false)
                found.conditions.append(
                    ConditionRegion(Extent(*place), number, following, constant)
                )
        return found

    def outwards(self, extent: Extent) -> Iterator[Extent]:
        """The extent, then each use of a macro that leads to it, ending in the function's text."""
        yield extent
        while extent.body in self.uses:
            extent = self.uses[extent.body]
            yield extent


class Path(NamedTuple):
    """One way through a decision. Bit n of a mask stands for condition n."""

    outcome: bool
    evaluated: int
    true: int


class _Edge(NamedTuple):
    """One outcome of a condition. The paths that take it are numbered from `first`."""

    first: int
    condition: int
    outcome: bool


class DecisionGraph:
    """A decision's conditions, and the numbers that the compiler gave to the paths through them.

    The numbering mirrors `mcdc::TVIdxBuilder` in LLVM's CoverageMapping.cpp.
    """

    def __init__(self, region: DecisionRegion, conditions: dict[int, ConditionRegion]) -> None:
        self.region = region
        self.conditions = conditions
        self._into: dict[int, list[_Edge]] = {number: [] for number in conditions}
        self._exits: list[_Edge] = []
        self.path_count = 0
        self._number_paths()

    def _number_paths(self) -> None:
        waiting = Counter(n for c in self.conditions.values() for n in c.following if n)
        if waiting[1] or not waiting.keys() <= self.conditions.keys():
            raise _malformed()
        paths_to = Counter({1: 1})
        exits = []
        ready = [1]
        for number in ready:  # It grows: a condition is ready once all ways into it are known.
            for outcome in (False, True):
                following = self.conditions[number].following[outcome]
                if not following:
                    exits.append((number, outcome))
                    continue
                self._into[following].append(_Edge(paths_to[following], number, outcome))
                paths_to[following] += paths_to[number]
                check_limit(paths_to[following], MAX_PATHS, "the number of paths in a decision")
                waiting[following] -= 1
                if not waiting[following]:
                    ready.append(following)
        if len(ready) < len(self.conditions):
            raise _malformed()
        for number, outcome in sorted(exits, key=lambda edge: -paths_to[edge[0]]):
            self._exits.append(_Edge(self.path_count, number, outcome))
            self.path_count += paths_to[number]

    def numbered_paths(self, bitmap: bytes) -> set[Path]:
        """From LLVM 19, each path has a bit, and the index is that of the bit after the last."""
        first = self.region.bitmap_index - self.path_count
        return {self._numbered_path(number) for number in _bits(bitmap, first, self.path_count)}

    def assigned_paths(self, bitmap: bytes) -> set[Path]:
        """In LLVM 18, each assignment of the conditions had a bit, from the byte at the index."""
        numbers = _bits(bitmap, 8 * self.region.bitmap_index, 1 << len(self.conditions))
        return {self._path_where(number << 1) for number in numbers}

    def _numbered_path(self, number: int) -> Path:
        """Follow the edges back from the exit that the number falls in."""
        edges = self._exits
        outcomes = []
        evaluated = true = 0
        while edges:
            edge = edges[bisect_right(edges, number, key=lambda edge: edge.first) - 1]
            number -= edge.first
            outcomes.append(edge.outcome)
            evaluated |= 1 << edge.condition
            true |= edge.outcome << edge.condition
            edges = self._into[edge.condition]
        return Path(outcomes[0], evaluated, true)

    def _path_where(self, true: int) -> Path:
        """The path on which exactly the conditions in the mask are true."""
        number, evaluated, outcome = 1, 0, False
        while number:
            evaluated |= 1 << number
            outcome = bool(true >> number & 1)
            number = self.conditions[number].following[outcome]
        return Path(outcome, evaluated, true & evaluated)


def decision_graphs(function: FunctionDecisions) -> list[DecisionGraph]:
    """The mapping does not link conditions to decisions: each belongs to the closest around it."""
    check_limit(
        len(function.decisions) * (len(function.conditions) + len(function.uses) + 1),
        MAX_STEPS,
        "the work to match conditions with decisions",
    )
    members: dict[DecisionRegion, dict[int, ConditionRegion]] = {d: {} for d in function.decisions}
    by_body: dict[int, list[DecisionRegion]] = {}
    for decision in sorted(members, key=lambda d: (-d.extent.start, d.extent.end)):
        by_body.setdefault(decision.extent.body, []).append(decision)
    # All of a decision in a macro's argument is mapped to the parameter. Any other decision
    # that has just the extent of a condition is nested in it.
    parts = [*(condition.extent for condition in function.conditions), *function.uses.values()]
    spread = {d for d in members if any(p != d.extent and _holds(d.extent, p) for p in parts)}
    for condition in function.conditions:
        around = (
            decision
            for extent in function.outwards(condition.extent)
            for decision in by_body.get(extent.body, ())
            if _holds(decision.extent, extent)
            and not (decision.extent == condition.extent and decision in spread)
        )
        owner = next((d for d in around if condition.number not in members[d]), None)
        if owner is None:
            raise _malformed()
        members[owner][condition.number] = condition
    for decision, conditions in members.items():
        if not 0 < len(conditions) == decision.conditions == max(conditions) or 0 in conditions:
            raise _malformed()
    return [DecisionGraph(decision, conditions) for decision, conditions in members.items()]


def taken_paths(graphs: Sequence[DecisionGraph], bitmap: bytes) -> list[set[Path]]:
    """The paths that ran, for each of a function's decisions."""
    longest = max((len(graph.conditions) for graph in graphs), default=0)
    steps = len(graphs) * len(bitmap) + int.from_bytes(bitmap).bit_count() * longest
    check_limit(steps, MAX_STEPS, "the work to follow a function's paths")
    # Both schemes have one mapping version, but only LLVM 18 gives a first decision the index 0.
    if all(graph.region.bitmap_index >= graph.path_count for graph in graphs):
        return [graph.numbered_paths(bitmap) for graph in graphs]
    return [graph.assigned_paths(bitmap) for graph in graphs]


def covered_conditions(paths: set[Path]) -> set[int]:
    """Those that alone differ between two paths with different outcomes."""
    to_true = [path for path in paths if path.outcome]
    to_false = [path for path in paths if not path.outcome]
    check_limit(len(to_true) * len(to_false), MAX_STEPS, "the number of pairs of paths")
    differences = ((a.true ^ b.true) & a.evaluated & b.evaluated for a in to_true for b in to_false)
    return {mask.bit_length() - 1 for mask in differences if mask.bit_count() == 1}


def _bits(bitmap: bytes, first: int, count: int) -> Iterator[int]:
    """Which of `count` bits are set, numbered from bit `first`."""
    for index in range(first // 8, min(len(bitmap), (first + count + 7) // 8)):
        if byte := bitmap[index]:
            numbers = (8 * index + bit - first for bit in range(8) if byte >> bit & 1)
            yield from (number for number in numbers if 0 <= number < count)


def _holds(outer: Extent, inner: Extent) -> bool:
    return outer.body == inner.body and outer.start <= inner.start and inner.end <= outer.end


def _malformed() -> MalformedFile:
    return MalformedFile("the conditions of an MC/DC decision do not fit together")
