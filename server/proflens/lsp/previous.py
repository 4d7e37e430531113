"""Keep the figures in the cache after each load, so that a rebuild does not destroy them."""

from __future__ import annotations

import asyncio

from profcore.processes import Child
from profcore.workspace.baselines import previous
from proflens.worker import WORKER_MODULE
from proflens.worker.handle import Worker

# Saving a program with larger binaries could hold up a file that is opened meanwhile.
_SMALL_PROGRAM_BYTES = 4 << 20
_QUIET_SECONDS = 5


async def keep_figures(worker: Worker) -> None:
    """A large program is saved by a second worker, once no new run has come for a while."""
    size = await worker.call(previous.note_rebuild)
    if size > _SMALL_PROGRAM_BYTES:
        await asyncio.sleep(_QUIET_SECONDS)
        child = Child(WORKER_MODULE)
        child.send(worker.setup)
        second = Worker(child, worker.setup, changed=lambda: None)
        try:
            await second.call(previous.keep_latest)
        finally:
            second.stop()
    elif size:
        await worker.call(previous.keep_latest)
