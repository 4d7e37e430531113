"""Requests about the workspace as a whole."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from profcore.errors import ProfileError
from profcore.report.model import FileReport
from profcore.report.serialize import to_json
from profcore.source.edits import follow
from profcore.wire.text import read_source
from profcore.workspace import Snapshot, Status, comparing
from proflens import exporters, jobs
from proflens.lsp.rpc import Json, document_uri, one_of, optional, strings
from proflens.lsp.session import Session
from proflens.present import choices as offers
from proflens.present import diffs, sets, trees
from proflens.present.heap import LARGE_BLOCK_NOTE
from proflens.present.heat import HOT, allocates_cold, heat_levels
from proflens.present.kinds import STACK_KINDS
from proflens.present.plain import printable
from proflens.present.ranks import ranks

_ROWS_PER_VIEW = 100
_ACCOUNT_SECONDS = 5  # The longest that the summary page waits for the sets' accounts.
_NOT_COMPARING = "There is no baseline. Save one, change the program, and compare with it."
_NO_STACKS = "A flame graph needs a sample profile or a heap profile, and neither is active."
_NO_ALLOCATIONS = f"The heap profile has no allocations to draw. {LARGE_BLOCK_NOTE}"


async def status(session: Session, _: object) -> Json:
    return session.status.to_json()


async def status_bar(session: Session, _: object) -> Json:
    return sets.status_bar(session.status, session.roots)


async def view(session: Session, params: object) -> Json:
    name = one_of(params, "view", [*trees.WHEN_EMPTY, "changes"])
    if name == "changes":
        return await _changes(session)
    rows = await _rows(session, name)
    message = {} if rows else {"message": trees.when_empty(name, session.status)}
    return {"rows": to_json(rows), **message}


async def _changes(session: Session) -> Json:
    if not (await session.ready()).baseline:
        return {"rows": [], "message": _NOT_COMPARING}
    try:
        diff, texts = await session.shared.result(comparing.changes, _ROWS_PER_VIEW)
    except ProfileError as error:  # As between a rebuild and its first run.
        return {"rows": [], "message": printable(f"Nothing to compare: {error}.")}
    rows = diffs.change_rows(diff, session.roots, _mover(texts, session.buffers()))
    return {"rows": to_json(rows)}


async def _rows(session: Session, name: str) -> list[trees.TreeRow]:
    if name == "profiles":
        await session.ready()
        return trees.status_rows(session.status_with_staleness(), session.roots)
    ranking = await session.shared.result(jobs.rank, _ROWS_PER_VIEW)
    move = _mover(ranking.texts, session.buffers())
    entries = ranks(ranking.top, ranking.loops, ranking.texts, ranking.calls)[name]
    return list(trees.rank_rows(entries, trees.ICONS[name], session.roots, move))


def _mover(texts: Mapping[Path, str], buffers: Mapping[Path, str]) -> trees.Mover:
    """From the `texts` that were ranked to the files as they are now, saved or not."""

    @cache
    def moves(path: Path) -> Mapping[int, int] | None:
        try:
            now = buffers[path] if path in buffers else read_source(path)
        except ProfileError:
            return {}
        return None if texts.get(path, now) == now else follow(texts[path], now)

    return lambda path, line: line if (moved := moves(path)) is None else moved.get(line)


async def locate(session: Session, params: object) -> Json:
    what = one_of(params, "what", ("hottestLine", "nextHotLine", "nextColdAllocation"))
    document = optional(params, "textDocument", dict)
    if document and what != "hottestLine":
        _, report = await session.report(document_uri(params))
        after = optional(params, "line", int) or 0
        if lines := sorted(_hot_lines(report) if what == "nextHotLine" else _cold_lines(report)):
            return {
                "path": str(report.path),
                "line": next((n for n in lines if n > after), lines[0]),
            }
    name = "coldAllocations" if what == "nextColdAllocation" else "hotLines"
    for row in await _rows(session, name):
        return {"path": str(row.path), "line": row.line}
    return {"message": trees.when_empty(name, session.status)}


def _hot_lines(report: FileReport) -> Iterable[int]:
    return (line for line, level in heat_levels(report).items() if level >= HOT)


def _cold_lines(report: FileReport) -> Iterable[int]:
    return (line.line for line in report.lines if allocates_cold(line))


async def flame_graph(session: Session, params: object) -> Json:
    wanted = optional(params, "kind", str) and one_of(params, "kind", STACK_KINDS)
    active = {each.kind: each.event for each in (await session.ready()).sets if each.active}
    kinds = [kind for kind in STACK_KINDS if kind in active]
    for kind in sorted(kinds, key=lambda kind: kind != wanted):
        if root := await session.worker.call(jobs.flame, kind, session.buffers()):
            title, event = STACK_KINDS[kind].title, active[kind]
            title += f" of {printable(event.name)}" if event else ""
            return {"kind": kind, "kinds": kinds, "title": title, "root": root}
    return {"kinds": [], "message": _NO_ALLOCATIONS if "heap" in active else _NO_STACKS}


async def summary(session: Session, _: object) -> Json:
    await session.ready()
    summaries = await session.worker.call(Snapshot.summaries)
    status, note = session.status, ""
    match await session.accounts(_ACCOUNT_SECONDS) if summaries else status:
        case Status(sets=with_accounts):
            status = replace(status, sets=with_accounts)
        case ProfileError() as error:
            note = f"How much of each set is placed could not be worked out: {error}"
        case None:
            note = "How much of each set is placed is still being worked out. Open this page again."
    return {"markdown": sets.summary_page(status, summaries, session.roots, note)}


async def choices(session: Session, _: object) -> Json:
    current = await session.ready()
    exports = exporters.offers({each.kind for each in current.sets if each.active})
    return {**offers.choices(current, session.roots), "exports": exports}


async def merge_plan(session: Session, params: object) -> Json:
    current = await session.ready()
    inputs = [*map(session.resolve, strings(params, "inputs") or ())] or offers.all_runs(current)
    kinds = await session.worker.call(jobs.kinds_in, inputs)
    return offers.merge_plan(current, kinds, session.roots, session.resolve("."))
