"""MC/DC decisions, by line."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from profcore.binary.coverage.decisions import (
    DecisionGraph,
    Path,
    covered_conditions,
    decision_graphs,
    taken_paths,
)
from profcore.binary.coverage.regions import LINE, Extent
from profcore.errors import ProfileError
from profcore.place.counts.records import FunctionRecord
from profcore.report.model import Decision, DecisionPart
from profcore.source.check import Text


@dataclass
class _Evidence:
    """All that is known of one decision as written."""

    parts: dict[int, tuple[int, int]]  # Where each condition is seen from the decision, in order.
    variable: set[int] = field(default_factory=set)
    # Two paths prove something only within one instantiation and one use of a macro.
    paths: dict[tuple[str, int], set[Path]] = field(default_factory=dict)
    withheld: bool = False


def decisions_by_line(
    copies: Iterable[FunctionRecord], text: Text
) -> tuple[dict[int, list[Decision]], list[tuple[FunctionRecord, str]]]:
    """A condition is covered if it is in any instantiation. Also gives what could not be read."""
    failures = []
    found: dict[tuple[int, int, object], _Evidence] = {}
    for copy in copies:
        try:
            graphs = decision_graphs(copy.map)
            taken = taken_paths(graphs, copy.record.bitmap if copy.record else b"")
        except ProfileError as error:
            failures.append((copy, error.cause))
            continue
        repeats: Counter[object] = Counter()
        for graph, paths in zip(graphs, taken, strict=True):
            file_id, start, end = graph.region.extent
            if file_id not in copy.file_ids:
                continue
            shape = tuple(sorted((n, c.following) for n, c in graph.conditions.items()))
            repeats[file_id, start, end, shape] += 1
            spans = _parts(copy, graph)
            identity = shape, repeats[file_id, start, end, shape], _use(copy, graph, spans)
            evidence = found.setdefault((start, end, identity), _Evidence(spans))
            evidence.variable.update(n for n, c in graph.conditions.items() if not c.constant)
            evidence.paths.setdefault((copy.name, file_id), set()).update(paths)
            evidence.withheld |= copy.withheld

    lines: dict[int, list[Decision]] = {}
    for (start, _, _), evidence in sorted(found.items(), key=lambda item: item[0][:2]):
        if not evidence.withheld:
            covered = set().union(*map(covered_conditions, evidence.paths.values()))
            parts = (
                DecisionPart(text.quote(*span), n in covered if n in evidence.variable else None)
                for n, span in evidence.parts.items()
            )
            lines.setdefault(start >> LINE, []).append(Decision(tuple(parts)))
    return lines, failures


def _use(copy: FunctionRecord, graph: DecisionGraph, spans: dict[int, tuple[int, int]]) -> object:
    """Conditions in a macro's argument share the parameter's place, and differ with each use."""
    if len(set(spans.values())) == len(spans):
        return None
    route = copy.map.outwards(graph.region.extent)
    return copy.map.files[copy.map.main_file_id], *(step.start for step in route)


def _parts(copy: FunctionRecord, graph: DecisionGraph) -> dict[int, tuple[int, int]]:
    """A condition inside a macro goes by the macro's name."""
    routes: dict[int, list[Extent]] = {}
    for number, condition in graph.conditions.items():
        route = list(copy.map.outwards(condition.extent))[::-1]
        first = next(
            i for i, step in enumerate(route) if step.file_id == graph.region.extent.file_id
        )
        routes[number] = route[first:]
    ordered = sorted(routes, key=lambda number: [step.start for step in routes[number]])
    return {number: (routes[number][0].start, routes[number][0].end) for number in ordered}
