"""`proflens serve`."""

from __future__ import annotations

import argparse
import gc
import os
import signal

from profcore.processes import Child, take_standard_input
from profcore.wire.bulk import collector_paused
from proflens.worker import WORKER_MODULE

EXAMPLE = """\
example (Neovim):
  vim.lsp.config('proflens', { cmd = { 'proflens', 'serve' }, filetypes = { 'c', 'cpp' } })"""


def run(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "proflens serve",
        description="Run the language server on standard input and output.",
        epilog=EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--stdio", action="store_true", help="accepted, and the default")
    parser.add_argument("--clientProcessId", help=argparse.SUPPRESS)  # VS Code's client adds it.
    parser.parse_args(argv)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # pygls would first wait for one more message.
    # Each step comes before the next import, so that the worker loads while we import pygls.
    child = Child(WORKER_MODULE)
    try:
        with collector_paused():
            from proflens.lsp.startup import start

            startup = start(child, os.fdopen(take_standard_input(), "rb"))

            from proflens.lsp.server import serve

            gc.freeze()  # Or a collection would walk all of lsprotocol, in the middle of a hover.
        return serve(startup)
    finally:
        child.kill()
