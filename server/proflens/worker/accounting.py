"""Work out the sets' accounts in a process of its own, so that no hover waits for them."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence

from profcore.errors import ProfileError
from profcore.processes import Child, Parent
from profcore.workspace import Status, Workspace
from proflens.worker.failures import WorkerStopped, as_profile_error
from proflens.worker.listening import listen
from proflens.worker.messages import Setup


async def status_with_accounts(setup: Setup, kinds: Sequence[str] | None) -> Status | ProfileError:
    outcome: asyncio.Future[Status | ProfileError] = asyncio.get_running_loop().create_future()

    def receive(message: Status | ProfileError) -> None:
        if not outcome.done():
            outcome.set_result(message)

    child = Child(__name__)
    try:
        child.send((setup, kinds))
        listen(
            child, receive, lambda code: receive(WorkerStopped(f"it stopped with status {code}"))
        )
        return await outcome
    finally:
        child.kill()


def main() -> None:
    parent = Parent.on_standard_streams()
    setup, kinds = parent.receive()
    try:
        workspace = Workspace(setup.roots, setup.overrides)
        workspace.choose(setup.chosen)
        workspace.refresh()
        parent.send(workspace.snapshot.status_with_accounts(kinds))
    except Exception as error:  # No traceback reaches the user.
        parent.send(as_profile_error(error))
