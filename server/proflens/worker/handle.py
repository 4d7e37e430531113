"""The server's handle on its worker, which it restarts whenever it dies."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any, TypeVar, overload

from profcore.processes import Child
from profcore.workspace.status import Status
from proflens.worker import WORKER_MODULE
from proflens.worker.failures import WorkerStopped
from proflens.worker.listening import listen
from proflens.worker.messages import Call, Cancel, Loaded, Poll, Reply, Setup

Result = TypeVar("Result")

_TRIES_PER_CALL = 3  # A call that was there at this many deaths may well be their cause.
_PROMPT_RESTARTS = 3  # After this many deaths in a row, each pause is twice the last.
_LONGEST_PAUSE_SECONDS = 300
_HEALTHY_SECONDS = 120  # A worker that lived this long ends the row.

log = logging.getLogger(__name__)


@dataclass
class _Pending:
    call: Call
    future: asyncio.Future[Any]
    deaths: int = 0


class Worker:
    """Use it on the event loop only. `changed` is called after each change of `status`."""

    def __init__(self, child: Child, setup: Setup, changed: Callable[[], None]) -> None:
        """Take over a child that has already been sent `setup`."""
        self.setup = setup
        self.status = Status()
        self._changed = changed
        self._ready = asyncio.Event()
        self._pending: dict[int, _Pending] = {}
        self._ids = count()
        self._deaths = 0
        self._restart: asyncio.TimerHandle | None = None
        self._child: Child | None = None
        self._adopt(child)

    async def ready(self) -> Status:
        while self.status.state != "ready":
            await self._ready.wait()
        return self.status

    def configure(self, setup: Setup) -> None:
        """The state is `loading` until the worker has applied `setup`."""
        self.setup = replace(setup, serial=self.setup.serial + 1)
        if self._child:
            self._child.send(self.setup)
            self._publish(replace(self.status, state="loading"))
        else:
            self._start()

    def poll(self, *, rescan: bool = False) -> None:
        if self._child:
            self._child.send(Poll(rescan))

    @overload
    def call(
        self, job: Callable[..., Generator[None, None, Result]], *arguments: object
    ) -> asyncio.Future[Result]: ...

    @overload
    def call(self, job: Callable[..., Result], *arguments: object) -> asyncio.Future[Result]: ...

    def call(self, job: Callable[..., Any], *arguments: object) -> asyncio.Future[Any]:
        """Run `job(snapshot, *arguments)` in the worker. Cancelling the future ends the job."""
        future = asyncio.get_running_loop().create_future()
        if not self._child:
            future.set_exception(self._stopped())
            return future
        call = Call(next(self._ids), job, arguments)
        self._pending[call.id] = _Pending(call, future)
        future.add_done_callback(partial(self._withdraw, call.id))
        self._child.send(call)
        return future

    def stop(self) -> None:
        if self._restart:
            self._restart.cancel()
        child, self._child = self._child, None
        if child:
            child.kill()

    def _adopt(self, child: Child) -> None:
        self._child, self._born = child, time.monotonic()
        listen(child, self._receive, self._ended)

    def _start(self) -> None:
        self.stop()
        child = Child(WORKER_MODULE)
        child.send(self.setup)
        self._adopt(child)
        for pending in self._pending.values():
            child.send(pending.call)
        self._publish(replace(self.status, state="loading"))

    def _receive(self, message: Loaded | Reply) -> None:
        if isinstance(message, Loaded):
            if message.serial == self.setup.serial:
                self._publish(message.status)
        elif (pending := self._pending.pop(message.id, None)) and not pending.future.done():
            if message.error:
                pending.future.set_exception(message.error)
            else:
                pending.future.set_result(message.result)

    def _withdraw(self, call_id: int, _: object) -> None:
        if self._pending.pop(call_id, None) and self._child:
            self._child.send(Cancel(call_id))

    def _ended(self, exit_status: int) -> None:
        if not self._child:
            return
        self._child = None
        self._deaths = 1 if time.monotonic() - self._born > _HEALTHY_SECONDS else self._deaths + 1
        log.warning("The worker stopped with status %d, and will be restarted.", exit_status)
        prompt = self._deaths <= _PROMPT_RESTARTS
        for pending in list(self._pending.values()):
            pending.deaths += 1
            if pending.deaths >= _TRIES_PER_CALL or not prompt:
                self._receive(Reply(pending.call.id, error=self._stopped()))
        if prompt:
            self._start()
            return
        pause = min(2 ** (self._deaths - _PROMPT_RESTARTS - 1), _LONGEST_PAUSE_SECONDS)
        self._restart = asyncio.get_running_loop().call_later(pause, self._start)
        others = (p for p in self.status.problems if p.code != WorkerStopped.code.name)
        problems = (self._stopped().problem, *others)
        self._publish(replace(self.status, state="ready", problems=problems))

    def _stopped(self) -> WorkerStopped:
        return WorkerStopped("the process that reads the profiles keeps stopping")

    def _publish(self, status: Status) -> None:
        self.status = status
        if status.state == "ready":
            self._ready.set()
        else:
            self._ready.clear()
        self._changed()
