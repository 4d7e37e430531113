"""What is drawn on a document. Lines and columns become the client's here."""

from __future__ import annotations

import asyncio

from lsprotocol import types as lsp

from profcore.report.model import FileReport, LineReport
from proflens.lsp.documents import Buffer
from proflens.lsp.rpc import Json, document_uri
from proflens.lsp.session import Session
from proflens.present import changes, compose, heap
from proflens.present.heat import NEVER_RAN, allocates_cold, heat_levels
from proflens.present.markdown import markdown
from proflens.present.plain import plain, printable
from proflens.present.words import Hint

# Some editors hold back every server's hover until all have answered.
_LOADING_PATIENCE_SECONDS = 3


async def hover(session: Session, params: lsp.HoverParams) -> lsp.Hover | None:
    if not (report := await _prompt_report(session, params.text_document.uri)):
        return None
    if not (rows := compose.hover_rows(report, params.position.line + 1)):
        return None
    formats = session.supports("text_document.hover.content_format")
    if formats and lsp.MarkupKind.Markdown not in formats:
        text = lsp.MarkupContent(kind=lsp.MarkupKind.PlainText, value="\n".join(map(plain, rows)))
        return lsp.Hover(contents=text)
    return lsp.Hover(contents=lsp.MarkupContent(kind=lsp.MarkupKind.Markdown, value=markdown(rows)))


async def _prompt_report(session: Session, uri: str) -> FileReport | None:
    """While a long load goes on, the numbers that we have, if any."""
    if not (document := session.documents.get(uri)):
        return (await session.report(uri))[1] if uri.startswith("file:") else None
    buffer = document.buffer
    try:
        async with asyncio.timeout(_LOADING_PATIENCE_SECONDS):
            await session.worker.ready()
    except TimeoutError:
        return document.last_report(buffer)
    return await document.report(buffer)


async def inlay_hints(session: Session, params: lsp.InlayHintParams) -> list[lsp.InlayHint]:
    switches = ("count-hints", "allocation-hints", "change-hints")
    counts, allocations, changed = map(session.settings.shows, switches)
    if not ((counts or allocations or changed) and params.text_document.uri.startswith("file:")):
        return []
    buffer, report = await session.report(params.text_document.uri)
    units = session.connection.workspace.position_codec.client_num_units
    last = min(params.range.end.line + 1, len(buffer.lines))
    result = []
    for line in compose.between(report.lines, params.range.start.line + 1, last):
        hints = (
            [Hint(_label(line, buffer), "count")] if counts or (changed and line.changes) else []
        )
        hints += heap.hints(line) if allocations else []
        end = lsp.Position(line=line.line - 1, character=units(buffer.lines[line.line - 1]))
        result += [_inlay_hint(hint, end) for hint in hints if hint.label]
    return result


def _label(line: LineReport, buffer: Buffer) -> str:
    """A brace repeats the count of its block, so only its hover gives it."""
    is_brace = "".join(buffer.lines[line.line - 1 : line.line]).strip() in ("{", "}", "};")
    return "" if is_brace and not line.samples else compose.inline_label(line)


def _inlay_hint(hint: Hint, position: lsp.Position) -> lsp.InlayHint:
    tooltip = lsp.MarkupContent(kind=lsp.MarkupKind.Markdown, value=markdown(hint.rows))
    return lsp.InlayHint(
        position=position,
        label=printable(hint.label),
        tooltip=tooltip if hint.rows else None,
        padding_left=True,
    )


async def code_lenses(session: Session, params: lsp.CodeLensParams) -> list[lsp.CodeLens]:
    if not (session.settings.shows("lenses") and params.text_document.uri.startswith("file:")):
        return []
    _, report = await session.report(params.text_document.uri)
    return [
        lsp.CodeLens(
            range=lsp.Range(start=start, end=start), command=lsp.Command(title=title, command="")
        )
        for line, titles in compose.lenses(report).items()
        for start in [lsp.Position(line=line - 1, character=0)]
        for title in titles
    ]


async def report(session: Session, params: object) -> Json:
    return (await session.report(document_uri(params)))[1].to_json()


async def decorations(session: Session, params: object) -> Json:
    buffer, report = await session.report(document_uri(params))
    levels = heat_levels(report)
    marks_cold, lines = session.settings.shows("allocation-hints"), []
    for line in report.lines if session.settings.shows("annotations") else ():
        level = levels.get(line.line)
        drawn = {
            "heat": level,
            "neverRan": level == NEVER_RAN,
            "cold": marks_cold and allocates_cold(line),
            "label": _label(line, buffer),
            "change": line.changes and changes.tone(changes.leading(line.changes)),
        }
        if drawn := {key: value for key, value in drawn.items() if value}:
            lines.append({"line": line.line, **drawn})
    comparing = {"comparing": True} if session.status.baseline else {}
    return {"version": buffer.version, "lines": lines, **comparing}
