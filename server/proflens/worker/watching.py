"""Decide when the worker looks at the disk again.

A small workspace is simply polled. In a large one a poll is costly, so we poll at once when the
system reports a change, and otherwise rarely: some changes raise no event, such as those on a
network drive or through a memory map.
"""

from __future__ import annotations

import logging
import sys
import time
from collections.abc import Callable, Set
from contextlib import suppress
from threading import Event, Thread

from profcore.wire.folders import is_above, may_matter

POLL_SECONDS = 0.7
_IDLE_SHARE_OF_A_CORE = 0.01
_BUSY_SHARE_OF_A_CORE = 0.2  # While events keep coming, or where none can come.
_LONGEST_BUSY_REST_SECONDS = 5


class Schedule:
    """`wake` is called from another thread whenever a file may have changed."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self.next_poll = 0.0
        self._earliest_poll = 0.0
        self._wake = wake
        self._watcher: _Watcher | None = None

    def hurry(self) -> None:
        self.next_poll = min(self.next_poll, self._earliest_poll)

    def polled(self, cpu_seconds: float, folders: Callable[[], Set[str]]) -> None:
        """We go by CPU time, so that a poll which a busy machine held up delays no other."""
        idle_rest = cpu_seconds / _IDLE_SHARE_OF_A_CORE
        busy_rest = min(cpu_seconds / _BUSY_SHARE_OF_A_CORE, _LONGEST_BUSY_REST_SECONDS)
        if self._watcher or idle_rest > 2 * POLL_SECONDS:
            self._watch(folders())
        has_events = self._watcher and not self._watcher.has_failed
        now = time.monotonic()
        self._earliest_poll = now + busy_rest
        self.next_poll = now + max(POLL_SECONDS, idle_rest if has_events else busy_rest)

    def _watch(self, folders: Set[str]) -> None:
        if not (self._watcher and folders <= self._watcher.folders):
            if self._watcher:
                self._watcher.stop.set()
            self._watcher = _Watcher(folders, self._wake)


class _Watcher(Thread):
    def __init__(self, folders: Set[str], wake: Callable[[], None]) -> None:
        super().__init__(daemon=True)
        self.folders = frozenset(folders)
        self.stop = Event()
        self.has_failed = False
        self._wake = wake
        self.start()

    def run(self) -> None:
        from watchfiles import Change, watch  # A small workspace need not import it.

        logging.getLogger("watchfiles").setLevel(logging.ERROR)
        # Linux watches each folder singly anyway, and would follow a link over the whole disk.
        recursive = sys.platform != "linux"
        batches = watch(
            *(_outermost(self.folders) if recursive else self.folders),
            watch_filter=lambda change, path: change != Change.modified or may_matter(path),
            recursive=recursive,
            stop_event=self.stop,
            step=200,
            rust_timeout=1000,
            yield_on_timeout=True,
            force_polling=False,
            ignore_permission_denied=True,
        )
        # The system may be out of watches, or a folder may have gone already.
        with suppress(OSError, RuntimeError):
            for number, changes in enumerate(batches):
                # A watch ends with its folder, so a new folder of that name needs a new watcher.
                self.folders -= {path for change, path in changes if change == Change.deleted}
                if changes or number == 0:  # A file may have come before the watch began.
                    self._wake()
        self.has_failed = True
        self._wake()


def _outermost(folders: Set[str]) -> list[str]:
    tops: list[str] = []
    for folder in sorted(folders, key=len):
        if not any(is_above(top, folder) for top in tops):
            tops.append(folder)
    return tops
