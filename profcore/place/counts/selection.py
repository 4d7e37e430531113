"""Read the coverage records that one source file needs, and no others."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from profcore.binary.coverage.tables import Mappings
from profcore.errors import FileChanged, ProfileError, errors_as_problems
from profcore.place.counts.catalog import Catalog, Locate, read_catalog
from profcore.problems import Problem
from profcore.wire.steps import finish

if TYPE_CHECKING:
    from profcore.binary import Binary

# The binaries of one set, each with the paths that it recorded for the file, if any.
Recorded = dict["Binary", list[str]]


class Selection(NamedTuple):
    binaries: list[Binary]
    catalog: Catalog
    mappings: Mappings
    problems: list[Problem]


def select(
    path: Path, sets: Sequence[Recorded], locate: Locate, name_of: Callable[[int], str | None]
) -> Selection:
    """A damaged binary is left out, with a problem."""
    problems: list[Problem] = []

    def read(wanted: Sequence[Recorded]) -> Selection:
        records = _records(wanted)
        blocks = {binary: [tuple(records[binary])] for binary in sorted(records, key=repr)}
        return Selection([*blocks], *finish(read_catalog(blocks, locate, name_of, path)), problems)

    def is_sound(binary: Binary, recorded: list[str]) -> bool:
        with errors_as_problems(problems, binary.path):
            binary.coverage.emitted()  # Its set may need any of its records.
            read([{binary: recorded}])
            return True
        return False

    try:
        return read(sets)
    except FileChanged:
        raise
    except ProfileError:
        return read([dict(item for item in each.items() if is_sound(*item)) for each in sets])


def _records(sets: Sequence[Recorded]) -> dict[Binary, list[bytes]]:
    records = {b: b.coverage.records_in(files) for each in sets for b, files in each.items()}
    # In a set of several binaries, a function of another file may claim the same record.
    for binaries in (each for each in sets if len(each) > 1):
        guids = {b: {b.coverage.header_of(r)[0] for r in records[b]} for b in binaries}
        wanted = set().union(*guids.values())
        for binary in binaries:
            records[binary] += binary.coverage.records_named(wanted - guids[binary])
    return records
