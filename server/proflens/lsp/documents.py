"""A document's text as the editor has it, and its numbers as the worker measured them."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from profcore.errors import ProfileError, UnreadableFile
from profcore.report.model import FileReport
from profcore.wire.files import InputFile
from profcore.wire.text import split_lines
from profcore.workspace import FileAnnotations, Snapshot
from profcore.workspace.codes import LAST_GOOD_VIEW
from proflens.worker.handle import Worker

_PAUSE_SHARE = 0.25  # Of the time that the last report took.


@dataclass(frozen=True, eq=False)
class Buffer:
    """One version of a document. A request keeps the one that it was asked about."""

    text: str
    version: int | None

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text)


class Document:
    _answer: asyncio.Future[FileAnnotations]

    def __init__(self, uri: str, path: Path, buffer: Buffer, worker: Worker) -> None:
        self.uri = uri
        self.path = path
        self.buffer = buffer
        self._worker = worker
        self._measured = FileAnnotations(path, path)
        self._report: tuple[Buffer, FileReport] | None = None
        self._report_seconds = 0.0
        self._measure()

    def renew(self) -> None:
        """Call when there is a new snapshot. An answer that is still to come is from it already.

        The file is measured when next asked about, so that no request waits for another file.
        """
        self._is_outdated = self._answer.done()

    def close(self) -> None:
        self._answer.cancel()

    async def report(self, buffer: Buffer) -> FileReport:
        # Following an edit blocks the server, so first let it read a cancellation that is waiting.
        # Otherwise, typing in a huge file would build a queue of requests that nobody wants.
        if self._report and self._report[0] is not buffer:
            await asyncio.sleep(self._report_seconds * _PAUSE_SHARE)
        await self._worker.ready()
        if _on_disk(self.path) != self._file:  # Saved, or checked out.
            self.renew()
        if self._is_outdated:
            self._measure()
        while self._answer is not self._taken:
            await asyncio.wait([self._answer])  # Unlike `await`, leaves it running if we go.
            self._take()
        return self.last_report(buffer)

    def last_report(self, buffer: Buffer) -> FileReport:
        """From what has been measured so far."""
        if not self._report or self._report[0] is not buffer:
            started = time.perf_counter()
            self._report = buffer, self._measured.on(buffer.text)
            self._report_seconds = time.perf_counter() - started
        return self._report[1]

    def _measure(self) -> None:
        self._file, self._is_outdated = _on_disk(self.path), False
        self._answer = self._worker.call(Snapshot.measure, self.path, self.buffer.text)
        self._taken: object = None
        self._answer.add_done_callback(lambda _: self._take())

    def _take(self) -> None:
        """A failure keeps the numbers that we have, and says so."""
        if not self._answer.done() or self._answer is self._taken:
            return
        self._taken = self._answer
        self._report = None
        try:
            with suppress(asyncio.CancelledError):
                self._measured = self._answer.result()
        except ProfileError as error:
            problem = error.problem
            if self._measured.kinds:
                problem = LAST_GOOD_VIEW.problem(
                    self.path, f"showing earlier numbers: {problem}", remedy=problem.remedy
                )
            self._measured = replace(self._measured, problems=(problem,))


def _on_disk(path: Path) -> InputFile | None:
    try:
        return InputFile.at(path)
    except UnreadableFile:
        return None
