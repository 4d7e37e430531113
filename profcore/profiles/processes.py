"""Helper processes that talk through pipes, and cannot outlive their parent.

These are plain subprocesses. multiprocessing would import the caller's script again, leave a
tracker process behind, and refuse to run inside a daemon.
"""

import os
import subprocess
import sys
import threading


def start_helper(*arguments: str, **environment: str) -> subprocess.Popen[bytes]:
    """Run this Python, with our module path."""
    # -P keeps the current folder, which may be someone's workspace, off the module path.
    return subprocess.Popen(
        [sys.executable, "-P", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # Ctrl-C reaches helpers too. The parent redoes what failed.
        env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path)), **environment},
    )


def exit_with_parent(pipe: int) -> None:
    """Call once the request is read. The pipe closes when the parent ends, however it ends."""

    def watch() -> None:
        os.read(pipe, 1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
