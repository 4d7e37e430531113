"""Whole-program jobs, run once for each snapshot however many views ask."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, TypeVar

from proflens.worker.handle import Worker

Result = TypeVar("Result")


@dataclass
class _Run:
    answer: asyncio.Future[Any]
    waiting: int = 0


class SharedJobs:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._runs: dict[object, _Run] = {}

    def forget(self) -> None:
        """Whoever is waiting still gets an answer, or runs that keep coming would starve them."""
        self._runs = {}

    async def result(
        self, job: Callable[..., Generator[None, None, Result]], *arguments: object
    ) -> Result:
        """The job ends early if all who wait for it are cancelled."""
        await self._worker.ready()
        run = self._runs.get(key := (job, arguments))
        if not run or run.answer.cancelled() or (run.answer.done() and run.answer.exception()):
            run = self._runs[key] = _Run(self._worker.call(job, *arguments))
        run.waiting += 1
        try:
            result: Result = await asyncio.shield(run.answer)
        finally:
            run.waiting -= 1
            if not run.waiting:
                run.answer.cancel()
        return result
