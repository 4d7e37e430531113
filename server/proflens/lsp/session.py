"""What one editor has told us, and keeping that editor up to date."""

from __future__ import annotations

import asyncio
import logging
import os
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer

from profcore.errors import ProfileError
from profcore.report.model import FileReport
from profcore.wire.text import read_source
from profcore.workspace import Status
from profcore.workspace.status import SetStatus
from proflens.lsp.diagnostics import Diagnostics
from proflens.lsp.documents import Buffer, Document
from proflens.lsp.links import Links
from proflens.lsp.previous import keep_figures
from proflens.lsp.settings import EditorSettings
from proflens.lsp.shared import SharedJobs
from proflens.lsp.startup import Startup
from proflens.lsp.uris import path_of
from proflens.present.plain import printable, relative
from proflens.worker.accounting import status_with_accounts
from proflens.worker.failures import as_profile_error
from proflens.worker.handle import Worker

_TYPING_PAUSE_SECONDS = 0.25

log = logging.getLogger(__name__)


class Session:
    worker: Worker
    shared: SharedJobs

    def __init__(self, connection: LanguageServer, startup: Startup) -> None:
        self.connection = connection
        self.settings = startup.settings
        self.documents: dict[str, Document] = {}
        self.links = Links(startup.folders)
        self._startup = startup
        self._diagnostics = Diagnostics(connection, self.links)
        self._diagnosing: asyncio.Task[None] | None = None
        self._finding_staleness: asyncio.Task[None] | None = None
        self._stale_sets: tuple[SetStatus, ...] = ()  # All sets with accounts, if any is stale.
        self._accounting: dict[object, asyncio.Task[Status | ProfileError]] = {}
        self._keeping: asyncio.Task[None] | None = None
        self._chosen: dict[str, str] = {}  # What commands chose, in place of these settings.
        self._tasks: set[asyncio.Task[None]] = set()

    def begin(self) -> None:
        """Call once the client may be sent notifications."""
        self.worker = Worker(self._startup.child, self._startup.setup, self._reloaded)
        self.shared = SharedJobs(self.worker)
        self._redraw()

    def end(self) -> None:
        if hasattr(self, "worker"):
            self.worker.stop()

    @property
    def roots(self) -> tuple[Path, ...]:
        return (self.worker if hasattr(self, "worker") else self._startup).setup.roots

    @property
    def status(self) -> Status:
        status = self.worker.status
        return replace(status, problems=self.settings.problems + status.problems)

    async def ready(self) -> Status:
        await self.worker.ready()
        return self.status

    async def accounts(
        self, seconds: float | None, kinds: tuple[str, ...] | None = None
    ) -> Status | ProfileError | None:
        """The status with accounts. None if it takes longer: the editor is told when it is there.

        Those of some `kinds` are kept, as the lists that they head are. Others are made afresh.
        """
        if not (task := self._accounting.get(kinds)):
            work = status_with_accounts(self.worker.setup, kinds)
            task = self._accounting[kinds] = asyncio.create_task(work)
        await asyncio.wait([task], timeout=seconds)
        if not task.done():
            task.remove_done_callback(self._accounted)
            task.add_done_callback(self._accounted)
        elif not task.cancelled():
            if kinds is None:
                self._accounting.pop(kinds, None)
            return task.result()
        return None

    def _accounted(self, task: asyncio.Task[Status | ProfileError]) -> None:
        if not task.cancelled():
            self._redraw()

    def status_with_staleness(self) -> Status:
        """It never waits. If a profile turns out to be stale, the editor is told to ask again."""
        status = self.status
        may_be_stale = any(s.active and not s.raw and s.kind != "instr" for s in status.sets)
        if may_be_stale and not self._finding_staleness:
            self._finding_staleness = self.spawn(self._find_staleness())
        return replace(status, sets=self._stale_sets or status.sets)

    async def _find_staleness(self) -> None:
        match await self.accounts(None):
            case Status(sets=sets) if any(s.account and s.account.staleness for s in sets):
                self._stale_sets = sets
                self._redraw()

    def supports(self, capability: str) -> Any:
        """The value at a dotted path, or None."""
        value: Any = self.connection.client_capabilities
        for name in capability.split("."):
            value = getattr(value, name, None)
        return value

    def open(self, uri: str, buffer: Buffer) -> None:
        if not (path := path_of(uri)):
            return
        if not self.roots:
            self.configure(roots=(_folder_for(path),))
        self.close(uri)
        self.documents[uri] = Document(uri, path, buffer, self.worker)
        self.diagnose()

    def edit(self, uri: str, buffer: Buffer) -> None:
        if document := self.documents.get(uri):
            document.buffer = buffer
            self.diagnose(after=_TYPING_PAUSE_SECONDS)

    def close(self, uri: str) -> None:
        if document := self.documents.pop(uri, None):
            document.close()
            self.diagnose()

    async def report(self, uri: str) -> tuple[Buffer, FileReport]:
        """For the text as it is when asked. A document that is not open is read from the disk."""
        if not (document := self.documents.get(uri)):
            if not (path := path_of(uri)):
                raise JsonRpcInvalidParams("the document is not a file")
            document = Document(uri, path, Buffer(read_source(path), None), self.worker)
        buffer = document.buffer
        return buffer, await document.report(buffer)

    def resolve(self, path: str) -> Path:
        """A relative path starts at the first folder."""
        if "\0" in path:
            raise JsonRpcInvalidParams("a path cannot hold a NUL")
        return Path(os.path.abspath(os.path.join(*self.roots[:1], path)))

    def buffers(self) -> dict[Path, str]:
        return {document.path: document.buffer.text for document in self.documents.values()}

    def configure(self, **changes: Any) -> None:
        """Change fields of the worker's `Setup`."""
        self.worker.configure(replace(self.worker.setup, **changes))

    def apply(self, settings: EditorSettings) -> None:
        before, self.settings = self.settings, settings
        for key in list(self._chosen):
            if settings.overrides.get(key) != before.overrides.get(key):
                del self._chosen[key]
        if settings.overrides != before.overrides:
            self._send_overrides()
        elif settings != before:
            self._redraw()

    def compare_with(self, baseline: str) -> None:
        """An empty name means no baseline. It holds until the editor's own setting changes."""
        self._chosen["baseline"] = baseline
        self._send_overrides()

    def show_event(self, name: str | None) -> None:
        """It holds until the editor's own setting changes. With None, that setting decides."""
        self._chosen.pop("event", None)
        self._chosen |= {"event": name} if name else {}
        self._send_overrides()

    async def may_replace(self, output: Path) -> bool:
        question = lsp.ShowMessageRequestParams(
            type=lsp.MessageType.Warning,
            message=f"Replace {printable(relative(output, self.roots))}?",
            actions=[lsp.MessageActionItem(title="Replace"), lsp.MessageActionItem(title="Keep")],
        )
        answer = await self.connection.window_show_message_request_async(question)
        return answer is not None and answer.title == "Replace"

    def spawn(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[None]:
        """Run what no request waits for. If it fails, that is only logged."""

        async def run() -> None:
            try:
                await work
            except Exception as error:
                log.warning("%s", as_profile_error(error))

        task = asyncio.create_task(run())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: work.close())  # It may never have started.
        return task

    def diagnose(self, after: float = 0) -> None:
        if self._diagnosing:
            self._diagnosing.cancel()
        self._diagnosing = self.spawn(self._diagnose(after))

    async def _diagnose(self, after: float) -> None:
        await asyncio.sleep(after)
        await self.worker.ready()
        found = {}
        for uri, document in list(self.documents.items()):
            report = await document.report(document.buffer)
            found[uri] = document.path, document.buffer, report
        self._diagnostics.publish(self.status.problems, found)

    def _reloaded(self) -> None:
        self.shared.forget()
        if self._finding_staleness:
            self._finding_staleness.cancel()
        self._finding_staleness, self._stale_sets = None, ()
        while self._accounting:
            self._accounting.popitem()[1].cancel()
        if self.worker.status.state == "ready":
            for document in self.documents.values():
                document.renew()
            if self._keeping:
                self._keeping.cancel()
            self._keeping = self.spawn(keep_figures(self.worker))
        self._redraw()

    def _send_overrides(self) -> None:
        self.configure(overrides={**self.settings.overrides, **self._chosen})

    def _redraw(self) -> None:
        connection = self.connection
        connection.protocol.notify(
            "proflens/didChangeStatus", self.links.respell(self.status.to_json())
        )
        if self.worker.status.state == "ready":
            self.diagnose(after=_TYPING_PAUSE_SECONDS)  # The editor's own requests come first.
            if self.supports("workspace.inlay_hint.refresh_support"):
                connection.workspace_inlay_hint_refresh(None)
            if self.supports("workspace.code_lens.refresh_support"):
                connection.workspace_code_lens_refresh(None)


def _folder_for(path: Path) -> Path:
    """The root for an editor with no folder open: where it was started, if that is a project."""
    with suppress(OSError, RuntimeError):
        here = Path.cwd().resolve()
        if path.is_relative_to(here) and not Path.home().resolve().is_relative_to(here):
            return here
    return path.parent
