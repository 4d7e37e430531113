"""Merge on every core, in helper processes that cannot outlive the merge.

These are plain subprocesses. multiprocessing would import the caller's script again, leave a
tracker process behind, and refuse to run inside a daemon.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from typing import IO, NamedTuple

from profcore.errors import IncompatibleProfiles
from profcore.profiles.inputs import Source
from profcore.profiles.partial import PartialMerge, Setup, merge_share

_FILE_DONE = b"."
_RESULT = b"="


class _Outcome(NamedTuple):
    share: Sequence[Source]
    pickled: bytes


def merge_on_cores(
    shares: Sequence[Sequence[Source]], setup: Setup, advance: Callable[[int], None]
) -> PartialMerge:
    """This process merges the first share, and a helper each of the others."""
    events: SimpleQueue[_Outcome | None] = SimpleQueue()  # None stands for one file done.
    outcomes: list[_Outcome] = []

    def take_event() -> None:
        if outcome := events.get():
            outcomes.append(outcome)
        else:
            advance(1)

    def advance_all(files: int) -> None:
        advance(files)
        while not events.empty():
            take_event()

    with ExitStack() as helpers:
        for share in shares[1:]:
            try:
                process = start_helper()
            except OSError:
                outcomes.append(_Outcome(share, b""))
                continue
            talk = threading.Thread(target=_talk, args=(process, share, setup, events))
            helpers.callback(_stop, process, talk)
            talk.start()
        total = merge_share(shares[0], setup, advance_all)
        for _ in shares[1:]:
            while not outcomes:
                take_event()
            total.absorb(_result(outcomes.pop(), setup))
    return total


def start_helper() -> subprocess.Popen[bytes]:
    # -P keeps the current folder, which may be someone's workspace, off the module path.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # Ctrl-C reaches helpers too. The parent redoes what failed.
        env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
    )


def _talk(
    process: subprocess.Popen[bytes],
    share: Sequence[Source],
    setup: Setup,
    events: SimpleQueue[_Outcome | None],
) -> None:
    assert process.stdin
    assert process.stdout
    pickled = b""
    try:
        with suppress(OSError):
            pickle.dump((share, setup), process.stdin)
            process.stdin.flush()
            while (mark := process.stdout.read(1)) == _FILE_DONE:
                events.put(None)
            if mark == _RESULT:
                pickled = process.stdout.read()
    finally:
        events.put(_Outcome(share, pickled if process.wait() == 0 else b""))


def _stop(process: subprocess.Popen[bytes], talk: threading.Thread) -> None:
    with suppress(OSError), process:
        process.kill()
        if talk.is_alive():
            talk.join()


def _result(outcome: _Outcome, setup: Setup) -> PartialMerge:
    """The share of a helper that died is merged here, which also brings out any error."""
    if not outcome.pickled:
        return merge_share(outcome.share, setup)
    result: PartialMerge | IncompatibleProfiles = pickle.loads(outcome.pickled)
    if isinstance(result, IncompatibleProfiles):
        raise result
    return result


def _help(requests: IO[bytes], replies: IO[bytes]) -> None:
    share, setup = pickle.load(requests)

    def exit_with_parent() -> None:
        os.read(requests.fileno(), 1)  # The pipe closes when the parent ends, however it ends.
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()

    def advance(files: int) -> None:
        replies.write(_FILE_DONE * files)
        replies.flush()

    result: PartialMerge | IncompatibleProfiles
    try:
        result = merge_share(share, setup, advance)
    except IncompatibleProfiles as error:
        result = error
    replies.write(_RESULT)
    pickle.dump(result, replies, pickle.HIGHEST_PROTOCOL)
    replies.flush()
    os._exit(0)  # Freeing a large profile object by object takes seconds.


if __name__ == "__main__":
    _help(sys.stdin.buffer, sys.stdout.buffer)
