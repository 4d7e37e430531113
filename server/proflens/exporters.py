"""The export formats. A new one is a function that writes it, and a row in `EXPORTERS`."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from profcore.errors import CannotWrite, ProfileError
from profcore.kinds.formats import KindName
from profcore.problems import Code, Problem
from profcore.wire.atomic import write_atomically
from profcore.workspace import Snapshot
from proflens.jobs import Job, add_stacks
from proflens.present.heap import LARGE_BLOCK_NOTE
from proflens.present.stacks import Folded


class NothingToExport(ProfileError):
    code = Code("nothing-to-export", "`proflens status` says what was found, and what is missing.")


class Export(NamedTuple):
    data: bytes | bytearray
    problems: tuple[Problem, ...] = ()


class Exporter(NamedTuple):
    format: str
    kind: KindName  # What it needs.
    label: str
    description: str
    file_name: str
    write: Callable[[Snapshot, KindName], Job[Export]]


def _write_lcov(snapshot: Snapshot, _: KindName) -> Job[Export]:
    from proflens.present.lcov import lcov  # It imports numpy.

    records = bytearray()  # It grows in place, where joining would take the memory twice.
    problems: list[Problem] = []
    for counts in snapshot.counts():
        if counts:
            records += lcov(counts)
            problems += counts.problems
        yield
    return Export(records, tuple(problems))


def _write_folded(snapshot: Snapshot, kind: KindName) -> Job[Export]:
    folded = Folded()
    yield from add_stacks(snapshot, kind, folded)
    return Export("".join(folded.lines()).encode("utf-8", "surrogateescape"))


_LCOV = "lcov, for genhtml and coverage services"
_FOLDED = "folded stacks, for flame graph tools"
# Where a format has several rows and the user names no kind, the first with any output is used.
EXPORTERS = (
    Exporter("lcov", "instr", "Line counts", _LCOV, "coverage.info", _write_lcov),
    Exporter("folded", "sample", "Samples", _FOLDED, "samples.folded", _write_folded),
    Exporter("folded", "heap", "Allocated bytes", _FOLDED, "heap.folded", _write_folded),
)
FORMATS = tuple(dict.fromkeys(row.format for row in EXPORTERS))


def kind_choices(format: str) -> list[KindName]:
    """The kinds that the user can choose among. Empty for a format that has only one."""
    kinds = [row.kind for row in EXPORTERS if row.format == format]
    return kinds if len(kinds) > 1 else []


def offers(kinds: Collection[KindName]) -> list[dict[str, str]]:
    """The exports that the editor offers while these kinds are active."""
    keys = ("format", "kind", "label", "description", "fileName")
    return [dict(zip(keys, row[:5], strict=True)) for row in EXPORTERS if row.kind in kinds]


def export(snapshot: Snapshot, format: str, kind: KindName | None) -> Job[Export]:
    rows = [row for row in EXPORTERS if row.format == format and kind in (None, row.kind)]
    remedy = ""
    for row in rows:
        if (written := (yield from row.write(snapshot, row.kind))).data:
            return Export(
                written.data, (*dict.fromkeys(snapshot.status.problems + written.problems),)
            )
        remedy = next((problem.remedy for problem in written.problems), remedy)
    wanted = " or ".join(row.label.lower() for row in rows)
    has_heap = any(each.active and each.kind == "heap" for each in snapshot.status.sets)
    remedy = LARGE_BLOCK_NOTE if has_heap and any(row.kind == "heap" for row in rows) else remedy
    raise NothingToExport(f"the active profiles have no {wanted}", remedy=remedy)


def export_to(snapshot: Snapshot, format: str, kind: KindName | None, output: Path) -> Job[int]:
    """Return how many problems there were."""
    exported = yield from export(snapshot, format, kind)
    write_export(snapshot, exported, output)
    return len(exported.problems)


def write_export(snapshot: Snapshot, exported: Export, output: Path) -> None:
    status = snapshot.status
    for path in [each.path for each in status.profiles] + [each.path for each in status.binaries]:
        with suppress(OSError):
            if output.samefile(path):
                raise CannotWrite("is one of the inputs", output)
    write_atomically(output, [memoryview(exported.data)])
