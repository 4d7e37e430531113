"""Where a file has code by its coverage mappings alone, whatever its text and its profiles say."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from profcore.binary.coverage.regions import LINE
from profcore.binary.coverage.tables import NONE
from profcore.place.counts.catalog import read_catalog
from profcore.place.counts.index import FileBodies, build_index, needless_dummies
from profcore.report.columns import CodeLines
from profcore.wire.arrays import offsets_of
from profcore.wire.steps import finish

if TYPE_CHECKING:
    from profcore.binary import Binary


def mapped_code(path: Path, recorded: Collection[str], binaries: Iterable[Binary]) -> CodeLines:
    """`recorded` are the paths under which the binaries know the file."""
    slices = (part for binary in binaries for part in binary.slices if part.has_coverage)
    found = {part: tuple(part.coverage.records_in(recorded)) for part in slices}
    if not (blocks := {part: [records] for part, records in found.items() if records}):
        return CodeLines()
    located = dict.fromkeys(recorded, path)
    catalog, mappings = finish(read_catalog(blocks, located.get, lambda _: None, path))
    index = finish(build_index(FileBodies(catalog, mappings, [path], needless_dummies(catalog))))
    at, true, false = index.conditions.table
    functions = index.copies[offsets_of(index.definitions.table.copies)[:-1]]
    return CodeLines(
        index.lines.table.line.astype(np.int64),
        np.concatenate((at[true != NONE], at[false != NONE])).astype(np.int64),
        catalog.start[functions].astype(np.int64) >> LINE,
    )
