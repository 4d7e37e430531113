"""Requests about coverage."""

from __future__ import annotations

from itertools import groupby

from profcore.report.model import FileReport
from profcore.report.serialize import to_json
from profcore.source.markers import excluded_by_markers
from proflens import jobs
from proflens.lsp.rpc import Json, document_uri, optional, required
from proflens.lsp.session import Session
from proflens.present.coverage import NO_COVERAGE, caveats


async def coverage(session: Session, _: object) -> Json:
    if not (found := await session.shared.result(jobs.coverage)):
        return {"files": [], "message": NO_COVERAGE}
    message = caveats(found, session.roots)
    return {**to_json(found), **({"message": message} if message else {})}


async def file_coverage(session: Session, params: object) -> Json:
    path = session.resolve(required(params, "path", str))
    await session.ready()
    return await session.worker.call(jobs.file_coverage, path)


async def next_uncovered_line(session: Session, params: object) -> Json:
    """The start of the next range in the open file, wrapping round. If it has none, in any file."""
    path, starts = None, []
    if optional(params, "textDocument", dict):
        document, report = await session.report(document_uri(params))
        path, starts = report.path, _uncovered_starts(report, document.text)
    if not starts:
        if not (found := await session.shared.result(jobs.coverage)):
            return {"message": NO_COVERAGE}
        # A file that only idle programs hold has no report, but is among these.
        if not (files := {file.path: file.uncovered for file in found.files if file.uncovered}):
            return {"message": caveats(found, session.roots) or "Every line ran."}
        if path not in files:
            path, ranges = next(iter(files.items()))
            return {"path": str(path), "line": ranges[0][0]}
        starts = [first for first, _ in files[path]]
    after = optional(params, "line", int) or 0
    return {"path": str(path), "line": next((n for n in starts if n > after), starts[0])}


def _uncovered_starts(report: FileReport, text: str) -> list[int]:
    """The first line of each run of lines that never ran, in an open file."""
    excluded = excluded_by_markers(report.path, text).lines
    ran = {
        line.line: bool(line.counts.count or line.counts.ran)
        for line in report.lines
        if line.counts and line.line not in excluded
    }
    return [next(lines) for has_run, lines in groupby(ran, ran.get) if not has_run]
