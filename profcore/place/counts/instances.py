"""Each instantiation's share of the lines of a template."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import groupby
from operator import itemgetter

import numpy as np

from profcore.binary.coverage.regions import LINE, WRAPPED
from profcore.binary.coverage.tables import Array, take
from profcore.place.counts.conditions import Sides
from profcore.place.counts.figures import Figures
from profcore.place.counts.index import FileBodies, Index, branches_of, same_conditions
from profcore.place.counts.lines import Copies, terms_by_copy
from profcore.report.model import Instance
from profcore.wire.arrays import Ragged, distinct, run_starts

Pairs = tuple[tuple[int, int], ...]


def ranked(shares: Iterable[tuple[str, int, Pairs]], exact: bool) -> tuple[Instance, ...]:
    """From the name, count and branches of each."""
    ordered = sorted(shares, key=lambda share: (-share[1], share[0]))
    if not exact:
        return tuple(Instance(name, ran=count > 0) for name, count, _ in ordered)
    return tuple(Instance(name, count, None, pairs) for name, count, pairs in ordered)


class FileInstances:
    """The work that no profile affects. An *instance* is a definition's copies of one name."""

    def __init__(self, shown: FileBodies, index: Index) -> None:
        """Both have one file."""
        catalog = index.catalog
        definitions = np.repeat(
            np.arange(len(index.definitions.table.copies)), index.definitions.table.copies
        )
        is_wanted = _templates_and_their_lambdas(shown, index, definitions)
        functions, definitions = index.copies[is_wanted], definitions[is_wanted]
        names = [catalog.names[function] for function in functions.tolist()]
        numbers: dict[tuple[int, str], int] = {}
        keys = zip(definitions.tolist(), names, strict=True)
        instance_of = np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)
        self._instances = list(numbers)
        self._is_template = index.definitions.table.is_template.tolist()
        first_lines = (catalog.start[functions] >> LINE).tolist()
        self._first_lines = dict(zip(definitions.tolist(), first_lines, strict=True))

        bodies = catalog.functions.main_body[functions]
        terms = terms_by_copy(Copies.of(shown.mappings, bodies, definitions))
        order = np.lexsort((terms.position, instance_of[terms.copy]))
        terms = take(terms._replace(copy=instance_of[terms.copy]), order)
        points = distinct(run_starts(terms.copy), run_starts(terms.position))
        self._point_slots = Ragged(terms.slot, np.diff(points, append=len(order)))
        instances, lines = terms.copy[points], terms.position[points] >> LINE
        self._first_points = run_starts(instances << LINE | lines)
        self._rows = [column[self._first_points].tolist() for column in (instances, lines)]

        branches, owners = branches_of(shown.mappings, bodies)
        conditions, examples = same_conditions(branches, instance_of[owners])
        self._sides = Sides(branches, conditions)
        places = instance_of[owners[examples]], branches.start[examples] >> LINE
        self._condition_places = list(zip(*(column.tolist() for column in places), strict=True))

    def by_line(
        self, figures: Figures, line_counts: Mapping[int, int], exact: bool
    ) -> dict[int, tuple[Instance, ...]]:
        """A line belongs to the innermost function on it. A lambda shares its first line."""
        branches: dict[tuple[int, int], Pairs] = {}
        sides = zip(self._condition_places, self._sides.counts(figures), strict=True)
        for place, group in groupby(sides, itemgetter(0)):
            pairs = tuple(pair for _, pair in group)
            branches[place] = pairs if max(map(max, pairs)) < WRAPPED else ()

        counts = np.maximum.reduceat(figures.sums(self._point_slots), self._first_points).tolist()
        shares: dict[tuple[int, int], list[tuple[str, int, Pairs]]] = {}
        for instance, line, count in zip(*self._rows, counts, strict=True):
            definition, name = self._instances[instance]
            share = name, count, branches.get((instance, line), ())
            shares.setdefault((definition, line), []).append(share)

        lines: dict[int, tuple[Instance, ...]] = {}
        for (definition, line), parts in shares.items():
            total = sum(count for _, count, _ in parts)
            if line == self._first_lines[definition] and total < line_counts.get(line, 0):
                continue
            if self._is_template[definition] and total < WRAPPED:
                lines[line] = ranked(parts, exact)
            else:
                lines.pop(line, None)
        return lines


def _templates_and_their_lambdas(shown: FileBodies, index: Index, definitions: Array) -> Array:
    """For each copy, whether it is of a template, or starts on or before the last line of one."""
    bodies = take(shown.mappings.bodies, index.catalog.functions.main_body[index.copies])
    ends = Ragged.gather(shown.mappings.regions.end, bodies.first_region, bodies.regions)
    is_template = index.definitions.table.is_template[definitions]
    reach = np.maximum.accumulate(np.maximum.reduceat(ends.flat, ends.offsets[:-1]) * is_template)
    return index.catalog.start[index.copies] >> LINE <= reach >> LINE
