"""A progress bar in the editor, whose Cancel button cancels the task that shows it."""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from proflens.lsp.session import Session
from proflens.present.numbers import counted


@asynccontextmanager
async def progress_bar(
    session: Session, token: lsp.ProgressToken | None, title: str
) -> AsyncIterator[Callable[[int, int], None]]:
    """Give what to call with the files done and their total."""
    token = await _new_token(session) if token is None else token
    if token is None:
        yield lambda done, total: None
        return
    bars, task = session.connection.work_done_progress, asyncio.current_task()
    assert task

    def advance(done: int, total: int) -> None:
        message = f"{done:,} of {counted(total, 'file')}"
        percentage = 100 * done // max(total, 1)
        bars.report(token, lsp.WorkDoneProgressReport(message=message, percentage=percentage))

    bars.begin(token, lsp.WorkDoneProgressBegin(title=title, cancellable=True, percentage=0))
    bars.tokens[token].add_done_callback(lambda _: task.cancel())
    try:
        yield advance
    finally:
        bars.end(token, lsp.WorkDoneProgressEnd())


async def _new_token(session: Session) -> str | None:
    if session.supports("window.work_done_progress"):
        params = lsp.WorkDoneProgressCreateParams(token=(token := str(uuid.uuid4())))
        with suppress(JsonRpcException):
            await session.connection.window_work_done_progress_create_async(params)
            return token
    return None
