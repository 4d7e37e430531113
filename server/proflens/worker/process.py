"""The worker process: it owns the workspace, polls it, and runs jobs on its snapshot."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Generator
from dataclasses import replace
from queue import Empty

from profcore.errors import FileChanged
from profcore.processes import Parent
from profcore.workspace import Status, Workspace
from proflens.worker.failures import as_profile_error
from proflens.worker.messages import Call, Cancel, Loaded, Poll, Reply, Setup
from proflens.worker.watching import POLL_SECONDS, Schedule

_ATTEMPTS = 4  # Of a job whose files keep changing under it.

Steps = Generator[None, None, object]


class Loop:
    """Messages come first, then a poll if one is due, then one step of one long job."""

    def __init__(self, parent: Parent) -> None:
        self._parent = parent
        self._setup: Setup = parent.receive()
        self._workspace = Workspace(self._setup.roots, self._setup.overrides)
        self._workspace.choose(self._setup.chosen)
        self._running: deque[tuple[int, Steps]] = deque()
        self._schedule = Schedule(wake=lambda: parent.post(None))
        self._rescan = False
        self._owed = True  # The server waits for a status, even an unchanged one.
        self._failing = False
        self._status = Status("ready")

    def run(self) -> None:
        self._refresh()
        while True:
            wait = 0 if self._running else max(0, self._schedule.next_poll - time.monotonic())
            try:
                self._handle(self._parent.receive(wait))
            except Empty:
                if time.monotonic() >= self._schedule.next_poll:
                    self._refresh()
                elif self._running:
                    self._step(*self._running.popleft())

    def _handle(self, message: Setup | Poll | Call | Cancel | None) -> None:
        match message:
            case None:  # From the watcher.
                self._schedule.hurry()
            case Setup():
                self._apply(message)
            case Poll(rescan):  # A burst of these makes one poll.
                self._schedule.next_poll, self._rescan = 0, self._rescan or rescan
            case Call():
                self._step(message.id, self._steps(message))
            case Cancel():
                self._running = deque(job for job in self._running if job[0] != message.id)

    def _apply(self, setup: Setup) -> None:
        if setup.roots == self._setup.roots:
            self._workspace.configure(setup.overrides)
        else:
            self._workspace = Workspace(setup.roots, setup.overrides)
        self._workspace.choose(setup.chosen)
        self._setup, self._owed = setup, True
        self._refresh()

    def _refresh(self) -> None:
        rescan, self._rescan = self._rescan, False
        started, changed = time.thread_time(), False
        try:
            if not (changed := self._workspace.refresh(rescan)):
                self._schedule.polled(time.thread_time() - started, self._workspace.folders)
            if changed or self._owed or self._failing:
                self._status = self._workspace.snapshot.status
                self._parent.send(Loaded(self._setup.serial, self._status))
            self._owed = self._failing = False
        except FileChanged:  # Under the load itself. The next poll makes a new snapshot.
            self._owed = True
        except Exception as error:  # The last snapshot stays, and the next poll tries again.
            if self._owed or not self._failing:
                problems = (as_profile_error(error).problem, *self._status.problems)
                status = replace(self._status, problems=problems)
                self._parent.send(Loaded(self._setup.serial, status))
            self._owed, self._failing = False, True
        # More files tend to follow a change, and a load may have outlasted the rest before it.
        if changed or self._owed or self._failing:
            self._schedule.next_poll = time.monotonic() + POLL_SECONDS

    def _steps(self, call: Call) -> Steps:
        for _ in range(_ATTEMPTS - 1):
            try:
                return (yield from self._attempt(call))
            except FileChanged:
                self._refresh()
        return (yield from self._attempt(call))

    def _attempt(self, call: Call) -> Steps:
        result = call.job(self._workspace.snapshot, *call.arguments)
        return (yield from result) if isinstance(result, Generator) else result

    def _step(self, call_id: int, steps: Steps) -> None:
        try:
            try:
                next(steps)
                self._running.append((call_id, steps))
            except StopIteration as done:
                self._parent.send(Reply(call_id, done.value))
        except Exception as error:  # One job's fault must not cost the others their snapshot.
            self._parent.send(Reply(call_id, error=as_profile_error(error)))


def main() -> None:
    Loop(Parent.on_standard_streams()).run()
