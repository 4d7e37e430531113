"""Receive a child's messages on the event loop."""

from __future__ import annotations

import asyncio
import pickle
from collections.abc import Callable
from contextlib import suppress
from threading import Thread
from typing import Any

from profcore.processes import Child


def listen(child: Child, receive: Callable[[Any], None], ended: Callable[[int], None]) -> None:
    """Have the running loop call `receive` for each message, then `ended` with the exit status."""
    loop = asyncio.get_running_loop()

    def read() -> None:
        with suppress(RuntimeError):  # The loop has closed.
            for data in child.messages():
                loop.call_soon_threadsafe(lambda data: receive(pickle.loads(data)), data)
            loop.call_soon_threadsafe(ended, child.kill())

    Thread(target=read, daemon=True).start()
