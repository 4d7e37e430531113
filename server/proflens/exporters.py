"""The export formats. A new one is a function that writes it, and a row in `EXPORTERS`.

Each imports its own modules, since most of those load numpy.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from profcore.errors import CannotWrite, ProfileError
from profcore.kinds.formats import KindName
from profcore.place.counts.codes import NO_LINE_COUNTS
from profcore.problems import Code, Problem
from profcore.wire.atomic import write_atomically
from profcore.wire.steps import Job
from profcore.workspace import Snapshot
from proflens.jobs import add_stacks
from proflens.present.heap import LARGE_BLOCK_NOTE
from proflens.present.stacks import Folded


class NothingToExport(ProfileError):
    code = Code("nothing-to-export", "`proflens status` says what was found, and what is missing.")


class Export(NamedTuple):
    data: bytes | bytearray
    problems: tuple[Problem, ...] = ()


class Options(NamedTuple):
    kind: KindName | None = None  # Whose stacks to fold.
    relative: bool = False  # These two are for lcov. Other formats always do both.
    markers: bool = False
    lcov_version: int = 1
    cores: int = 1


class Exporter(NamedTuple):
    format: str
    kind: KindName | None  # What it needs. None if any will do.
    label: str
    description: str
    file_name: str
    write: Callable[[Snapshot, Options], Job[Export]]


def _write_lcov(snapshot: Snapshot, options: Options) -> Job[Export]:
    from profcore.workspace.coverage.covering import without_marked
    from proflens.present.lcov import consistent, lcov

    base = _base_folder(snapshot) if options.relative else None
    records = bytearray()  # It grows in place, where joining would take the memory twice.
    problems = list(snapshot.status.problems)
    for counts in snapshot.counts():
        if counts:
            counts = without_marked(counts) if options.markers else counts
            counts = consistent(counts) if options.lcov_version > 1 else counts
            records += lcov(counts, base, options.lcov_version)
            problems += counts.problems
        yield
    return Export(records, tuple(problems))


def _write_cobertura(snapshot: Snapshot, _: Options) -> Job[Export]:
    from profcore.workspace.coverage.covering import covered_files
    from proflens.present.cobertura import cobertura

    if not (covered := (yield from covered_files(snapshot))):
        return Export(b"", (NO_LINE_COUNTS.problem(None, "no code is built for coverage"),))
    document = bytearray()
    newest_ns = max((each.file.mtime_ns for each in snapshot.inputs.found), default=0)
    for part in cobertura(covered, _base_folder(snapshot), newest_ns // 10**9):
        document += part.encode()
        yield
    return Export(document, covered.summary.problems)


def _write_html(snapshot: Snapshot, options: Options) -> Job[Export]:
    from proflens.html.report import html_report

    page, problems = yield from html_report(snapshot, options.cores)
    return Export(page.encode("utf-8", "backslashreplace"), problems)


def _write_folded(snapshot: Snapshot, options: Options) -> Job[Export]:
    assert options.kind
    folded = Folded()
    yield from add_stacks(snapshot, options.kind, folded)
    text = "".join(folded.lines())
    return Export(text.encode("utf-8", "surrogateescape"), snapshot.status.problems)


def _base_folder(snapshot: Snapshot) -> Path:
    """The root. With several, the nearest folder that holds them all."""
    return Path(os.path.commonpath(snapshot.inputs.tree.roots))


_HTML = "one HTML file with the sources, to share"
_LCOV = "lcov, for genhtml and coverage services"
_COBERTURA = "Cobertura XML, for CI services"
_FOLDED = "folded stacks, for flame graph tools"
# Where a format has several rows and the user names no kind, the first with any output is used.
EXPORTERS = (
    Exporter("html", None, "Report", _HTML, "report.html", _write_html),
    Exporter("lcov", "instr", "Line counts", _LCOV, "coverage.info", _write_lcov),
    Exporter("cobertura", "instr", "Line counts", _COBERTURA, "coverage.xml", _write_cobertura),
    Exporter("folded", "sample", "Samples", _FOLDED, "samples.folded", _write_folded),
    Exporter("folded", "heap", "Allocated bytes", _FOLDED, "heap.folded", _write_folded),
)
FORMATS = tuple(dict.fromkeys(row.format for row in EXPORTERS))


def kind_choices(format: str) -> list[KindName]:
    """The kinds that the user can choose among. Empty for a format that has only one."""
    kinds = [row.kind for row in EXPORTERS if row.format == format and row.kind]
    return kinds if len(kinds) > 1 else []


def offers(kinds: Collection[KindName]) -> list[dict[str, str]]:
    """The exports that the editor offers while these kinds are active."""
    keys = ("format", "kind", "label", "description", "fileName")
    rows = (row for row in EXPORTERS if row.kind in kinds or (kinds and not row.kind))
    pairs = (zip(keys, row[:5], strict=True) for row in rows)
    return [{key: value for key, value in each if value} for each in pairs]


def export(snapshot: Snapshot, format: str, options: Options) -> Job[Export]:
    rows = [row for row in EXPORTERS if row.format == format and options.kind in (None, row.kind)]
    remedy = ""
    for row in rows:
        if (written := (yield from row.write(snapshot, options._replace(kind=row.kind)))).data:
            return Export(written.data, (*dict.fromkeys(written.problems),))
        own = (problem for problem in written.problems if problem not in snapshot.status.problems)
        remedy = next((problem.remedy for problem in own), remedy)
    wanted = " or ".join(row.label.lower() if row.kind else "figures on any source" for row in rows)
    has_heap = any(each.active and each.kind == "heap" for each in snapshot.status.sets)
    remedy = LARGE_BLOCK_NOTE if has_heap and any(row.kind == "heap" for row in rows) else remedy
    raise NothingToExport(f"the active profiles have no {wanted}", remedy=remedy)


def export_to(snapshot: Snapshot, format: str, kind: KindName | None, output: Path) -> Job[int]:
    """Return how many problems there were."""
    exported = yield from export(snapshot, format, Options(kind))
    write_export(snapshot, exported, output)
    return len(exported.problems)


def write_export(snapshot: Snapshot, exported: Export, output: Path) -> None:
    status = snapshot.status
    for path in [each.path for each in status.profiles] + [each.path for each in status.binaries]:
        with suppress(OSError):
            if output.samefile(path):
                raise CannotWrite("is one of the inputs", output)
    write_atomically(output, [memoryview(exported.data)])
