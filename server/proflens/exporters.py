"""The export formats. A new one is a function that writes it, and a row in `EXPORTERS`."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from profcore.errors import CannotWrite, ProfileError
from profcore.kinds.formats import KindName
from profcore.problems import Code, Problem
from profcore.processes import map_reduce, shards_for_forks
from profcore.wire.atomic import write_atomically
from profcore.workspace import Snapshot
from proflens.jobs import Job, add_stacks, reports
from proflens.present.heap import LARGE_BLOCK_NOTE
from proflens.present.lcov import lcov
from proflens.present.stacks import Folded

_FILES_PER_PROCESS = 8


class NothingToExport(ProfileError):
    code = Code("nothing-to-export", "`proflens status` says what was found, and what is missing.")


class Export(NamedTuple):
    text: str = ""
    problems: tuple[Problem, ...] = ()

    def plus(self, other: Export) -> Export:
        return Export(self.text + other.text, tuple(dict.fromkeys(self.problems + other.problems)))

    @property
    def data(self) -> bytes:
        return self.text.encode("utf-8", "surrogateescape")


class Exporter(NamedTuple):
    format: str
    kind: KindName  # What it needs.
    label: str
    description: str
    file_name: str
    write: Callable[[Snapshot, KindName, int], Job[Export]]  # The number is the cores to use.


def _write_lcov(snapshot: Snapshot, _: KindName, cores: int) -> Job[Export]:
    files, records = snapshot.files(), partial(_lcov_records, snapshot)
    if len(shards := shards_for_forks(files, min(cores, len(files) // _FILES_PER_PROCESS))) > 1:
        return map_reduce(records, shards, Export.plus)
    parts = []
    for path in files:
        parts.append(records([path]))
        yield
    return Export("".join(p.text for p in parts), tuple(x for p in parts for x in p.problems))


def _lcov_records(snapshot: Snapshot, paths: Iterable[Path]) -> Export:
    problems: dict[Problem, None] = {}
    text = "".join(lcov(report for report, _ in reports(snapshot, paths, problems, brief=True)))
    return Export(text, tuple(problems))


def _write_folded(snapshot: Snapshot, kind: KindName, _: int) -> Job[Export]:
    folded = Folded()
    yield from add_stacks(snapshot, kind, folded)
    return Export("".join(folded.lines()))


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


def export(snapshot: Snapshot, format: str, kind: KindName | None, cores: int = 1) -> Job[Export]:
    """With several `cores`, it may not yield until it is done."""
    rows = [row for row in EXPORTERS if row.format == format and kind in (None, row.kind)]
    for row in rows:
        if (written := (yield from row.write(snapshot, row.kind, cores))).text:
            return Export("", snapshot.status.problems).plus(written)
    wanted = " or ".join(row.label.lower() for row in rows)
    has_heap = any(each.active and each.kind == "heap" for each in snapshot.status.sets)
    remedy = LARGE_BLOCK_NOTE if has_heap and any(row.kind == "heap" for row in rows) else ""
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
    write_atomically(output, [exported.data])
