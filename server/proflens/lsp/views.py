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
from profcore.workspace import Snapshot, Status
from profcore.workspace.recipes import first_steps
from proflens import exporters, jobs
from proflens.lsp import coverage
from proflens.lsp.rpc import Json, document_uri, one_of, optional, required, strings
from proflens.lsp.session import Session
from proflens.present import choices as offers
from proflens.present import lists, sets, trees
from proflens.present.excerpts import hot_lines
from proflens.present.heap import LARGE_BLOCK_NOTE
from proflens.present.heat import allocates_cold
from proflens.present.kinds import STACK_KINDS
from proflens.present.plain import printable
from proflens.present.ranks import ranks
from proflens.ranking import Ranking, rank

_DESTINATIONS = "hottestLine", "nextHotLine", "nextColdAllocation", "nextUncoveredLine"
_ROWS_PER_VIEW = 100
_ACCOUNT_SECONDS = 5  # The longest that the summary page waits for the sets' accounts.
_HEADING_SECONDS = 1  # And a view, which is drawn again when they come.
_OTHER_KINDS = "For time, run perf record -g on a build with -g. For memory, see Copy Build Flags."
_NOT_COMPARING = "There is no baseline. Save one, change the program, and compare with it."
_NO_STACKS = "A flame graph needs a sample profile or a heap profile, and neither is active."
_NO_ALLOCATIONS = f"The heap profile has no allocations to draw. {LARGE_BLOCK_NOTE}"


async def status(session: Session, _: object) -> Json:
    return session.status.to_json()


async def status_bar(session: Session, _: object) -> Json:
    return sets.status_bar(session.status, session.roots)


async def view(session: Session, params: object) -> Json:
    name = one_of(params, "view", ["profiles", "changes", *lists.TOPICS, *lists.GROUPS])
    if name == "changes":
        return await _changes(session)
    if name == "profiles":
        return await _profiles(session)
    names = lists.GROUPS.get(name, (name,))
    ranking = await _ranking(session, names)
    found = {each: _list(session, ranking, each) for each in names}
    rows, note = found[name] if name in found else trees.group_rows(found)
    topics = [lists.TOPICS[each] for each in names]
    texts = {"message": note, "heading": await _heading(session, ranking, topics)}
    return {"rows": to_json(rows), **{key: text for key, text in texts.items() if text}}


async def _profiles(session: Session) -> Json:
    current = await session.ready()
    rows = to_json(trees.status_rows(session.status_with_staleness(), session.roots))
    steps = ["No profiles yet. For execution counts:", *first_steps(session.roots), _OTHER_KINDS]
    return {"rows": rows, **({} if current.profiles else {"message": "\n".join(steps)})}


async def _ranking(session: Session, names: Iterable[str]) -> Ranking:
    control_flow = not {"hotLoops", "hotBranches"}.isdisjoint(names)
    return await session.shared.result(rank, _ROWS_PER_VIEW, False, control_flow)


def _list(session: Session, ranking: Ranking, name: str) -> trees.Listed:
    topic, move = lists.TOPICS[name], _mover(ranking.texts, session.buffers())
    entries = ranks(ranking.top, ranking.texts, [name])[name]
    rows = list(trees.rank_rows(entries, topic.icon, session.roots, move))
    return rows, lists.note(topic, ranking.status, ranking.gaps, has_rows=bool(entries))


async def _heading(session: Session, ranking: Ranking, topics: list[lists.Topic]) -> str:
    current, kinds = ranking.status, ranking.kinds_to_account_for
    if kinds and any(lists.has_profiles_for(topic, current) for topic in topics):
        accounted = await session.accounts(_HEADING_SECONDS, kinds)
        current = accounted if isinstance(accounted, Status) else current
    return lists.heading(topics, current, kinds, session.roots)


async def _changes(session: Session) -> Json:
    if not (await session.ready()).baseline:
        return {"rows": [], "message": _NOT_COMPARING}
    from profcore.workspace.baselines import comparing
    from proflens.present import diffs

    try:
        diff, texts = await session.shared.result(comparing.changes, _ROWS_PER_VIEW)
    except ProfileError as error:  # As between a rebuild and its first run.
        return {"rows": [], "message": printable(f"Nothing to compare: {error}.")}
    rows = diffs.change_rows(diff, session.roots, _mover(texts, session.buffers()))
    return {"rows": to_json(rows)}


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
    what = one_of(params, "what", _DESTINATIONS)
    if what == "nextUncoveredLine":
        return await coverage.next_uncovered_line(session, params)
    document = optional(params, "textDocument", dict)
    if document and what != "hottestLine":
        _, report = await session.report(document_uri(params))
        after = optional(params, "line", int) or 0
        if lines := sorted(hot_lines(report) if what == "nextHotLine" else _cold_lines(report)):
            return {
                "path": str(report.path),
                "line": next((n for n in lines if n > after), lines[0]),
            }
    name = "coldAllocations" if what == "nextColdAllocation" else "hotLines"
    rows, note = _list(session, await _ranking(session, [name]), name)
    if rows:
        return {"path": str(rows[0].path), "line": rows[0].line}
    return {"message": note or "Every such line has been edited."}


def _cold_lines(report: FileReport) -> Iterable[int]:
    return (line.line for line in report.lines if allocates_cold(line))


async def flame_graph(session: Session, params: object) -> Json:
    wanted = optional(params, "kind", str) and one_of(params, "kind", STACK_KINDS)
    zoom = strings(params, "zoom") or ()
    active = {each.kind: each.event for each in (await session.ready()).sets if each.active}
    kinds = [kind for kind in STACK_KINDS if kind in active]
    for kind in sorted(kinds, key=lambda kind: kind != wanted):
        if root := await session.worker.call(jobs.flame, kind, session.buffers(), zoom):
            title, event = STACK_KINDS[kind].title, active[kind]
            title += f" of {printable(event.name)}" if event else ""
            return {"kind": kind, "kinds": kinds, "title": title, "root": root}
    return {"kinds": [], "message": _NO_ALLOCATIONS if "heap" in active else _NO_STACKS}


async def flame_search(session: Session, params: object) -> Json:
    kind, text = one_of(params, "kind", STACK_KINDS), required(params, "text", str)
    await session.ready()
    return {"message": await session.worker.call(jobs.search_stacks, kind, text)}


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
    active = [each for each in current.sets if each.active]
    exports = exporters.offers({each.kind for each in active})
    for offer in exports:
        used = (each for each in active if offer.get("kind", each.kind) == each.kind)
        folder = offers.folder_for((path for each in used for path in each.profiles), session.roots)
        offer["output"] = str(folder / offer["fileName"])
    return {**offers.choices(current, session.roots), "exports": exports}


async def merge_plan(session: Session, params: object) -> Json:
    current = await session.ready()
    inputs = [*map(session.resolve, strings(params, "inputs") or ())] or offers.all_runs(current)
    files = await session.worker.call(jobs.kinds_in, inputs)
    return offers.merge_plan(current, files, session.roots)
