"""A progress bar for long jobs, on a terminal only."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

# A shorter job would spend a good part of its time importing rich.
PATIENCE_SECONDS = 0.7

Advance = Callable[[int, int], None]


@contextmanager
def progress_bar(title: str) -> Iterator[Advance | None]:
    """Give what to call with the files done and their total, or None if nobody would see it."""
    if not sys.stderr.isatty():
        yield None
        return
    due = time.monotonic() + PATIENCE_SECONDS
    draw: Advance | None = None
    with ExitStack() as bars:

        def advance(done: int, total: int) -> None:
            nonlocal draw
            if draw is None and time.monotonic() >= due:
                draw = bars.enter_context(_bar(title))
            if draw:
                draw(done, total)

        yield advance


@contextmanager
def _bar(title: str) -> Iterator[Advance]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = (title, BarColumn(), MofNCompleteColumn(), "files", TimeRemainingColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
