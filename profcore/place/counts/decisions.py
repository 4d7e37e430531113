"""MC/DC decisions, by line."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from functools import reduce
from operator import or_

import numpy as np

from profcore.binary.coverage.decisions import (
    DecisionGraph,
    Extent,
    FunctionDecisions,
    Path,
    covered_conditions,
    decision_graphs,
    taken_paths,
)
from profcore.binary.coverage.regions import LINE
from profcore.errors import ProfileError
from profcore.place.counts.index import FileBodies
from profcore.place.counts.records import Records
from profcore.report.model import Decision, DecisionPart
from profcore.source.check import Text

Spans = dict[int, tuple[int, int]]  # By condition, from left to right.


@dataclass
class _Evidence:
    """All that is known of one decision as written."""

    parts: Spans
    variable: set[int] = field(default_factory=set)
    # Two paths prove something only within one instantiation and one use of a macro.
    paths: dict[tuple[str, int], set[Path]] = field(default_factory=dict)
    withheld: bool = False


def decisions_by_line(
    shown: FileBodies, records: Records, text: Text
) -> tuple[dict[int, list[Decision]], dict[int, str]]:
    """A condition is covered if it is in any instantiation. `shown` has one file.

    Also gives the functions whose decisions could not be read, each with the cause.
    """
    catalog, mappings = shown.catalog, shown.mappings
    here, is_withheld = set(shown.rows.tolist()), records.is_withheld
    owners = mappings.bodies.function
    failures = {}
    found: dict[tuple[int, int, object], _Evidence] = {}
    for function in np.intersect1d(owners[mappings.mcdc.body], owners[shown.rows]).tolist():
        try:
            regions = FunctionDecisions.of(mappings, function)
            graphs = decision_graphs(regions)
            taken = taken_paths(graphs, _bitmap(records, function))
        except ProfileError as error:
            failures[function] = error.cause
            continue
        main_body = catalog.functions.main_body.item(function)
        repeats: Counter[object] = Counter()
        for graph, paths in zip(graphs, taken, strict=True):
            body, start, end = graph.region.extent
            if body not in here:
                continue
            shape = tuple(sorted((n, c.following) for n, c in graph.conditions.items()))
            repeats[body, start, end, shape] += 1
            spans = _parts(regions, graph)
            use = _use(regions, graph, spans, catalog.home.item(function))
            identity = shape, repeats[body, start, end, shape], use
            evidence = found.setdefault((start, end, identity), _Evidence(spans))
            evidence.variable.update(n for n, c in graph.conditions.items() if not c.constant)
            instance = catalog.names[function], body - main_body
            evidence.paths.setdefault(instance, set()).update(paths)
            evidence.withheld |= is_withheld.item(function)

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


def _bitmap(records: Records, function: int) -> bytes:
    """The paths that it took in any set."""
    bitmaps = [record.bitmap for _, record in records.of(function)]
    bits = reduce(or_, (int.from_bytes(bitmap, "little") for bitmap in bitmaps), 0)
    return bits.to_bytes(max(map(len, bitmaps), default=0), "little")


def _use(regions: FunctionDecisions, graph: DecisionGraph, spans: Spans, home: int) -> object:
    """Conditions in a macro's argument share the parameter's place, and differ with each use."""
    if len(set(spans.values())) == len(spans):
        return None
    return home, *(step.start for step in regions.outwards(graph.region.extent))


def _parts(regions: FunctionDecisions, graph: DecisionGraph) -> Spans:
    """Where each condition is in the decision's text. One in a macro goes by the macro's name."""
    routes: dict[int, list[Extent]] = {}
    for number, condition in graph.conditions.items():
        route = list(regions.outwards(condition.extent))[::-1]
        first = next(i for i, step in enumerate(route) if step.body == graph.region.extent.body)
        routes[number] = route[first:]
    ordered = sorted(routes, key=lambda number: [step.start for step in routes[number]])
    return {number: (routes[number][0].start, routes[number][0].end) for number in ordered}
