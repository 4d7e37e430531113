"""The `proflens` command. Only the chosen subcommand's module is imported.

Nothing else is imported before `main` runs either, so that an early Ctrl-C gives no traceback.
"""

from __future__ import annotations

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn, TextIO

COMMANDS = {
    "annotate": "print a source file with its counts, samples and allocations",
    "top": "list where the time and the memory go",
    "status": "list the profiles and binaries found, and how they were paired",
    "coverage": "say how many lines, branches and functions ran, and gate a build on that",
    "save": "save the figures under a name, to compare with later or to share",
    "diff": "list what changed since a saved name, a profile or a folder of runs",
    "export": "write an HTML report, lcov or Cobertura for CI, or stacks for a flame graph",
    "merge": "add profiles up, or convert them, as llvm-profdata merge does",
    "show": "print a profile, as llvm-profdata show does",
    "overlap": "say how alike two profiles are, as llvm-profdata overlap does",
    "order": "order functions for a quick start, as llvm-profdata order does",
    "serve": "run the language server on standard input and output",
}
FAILURE, WRONG_CALL = 1, 2
INTERRUPTED = 128 + signal.SIGINT
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def run_and_exit() -> NoReturn:
    """The whole life of the process. Freeing every object would add a tenth to a short command."""
    if sys.argv[1:2] == ["merge"]:  # It pauses the collector for all its work, and then ends.
        gc.disable()
    elif sys.argv[1:2] != ["serve"]:  # A server would rather pause often than long.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    os._exit(main())


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    # We do no linear algebra, and starting a BLAS thread for each core slows numpy's import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Names that are not UTF-8 leave as the bytes that they were.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    # A stream that was closed is None, and `print` would take the other in its place.
    sys.stdout = sys.stdout or io.TextIOWrapper(io.FileIO(os.open(os.devnull, os.O_RDONLY), "w"))
    sys.stderr = sys.stderr or io.StringIO()
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        status = _dispatch(words)
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = INTERRUPTED
    except BrokenPipeError:
        status = FAILURE
    except Exception as error:
        from proflens.cli.messages import tell_failure

        with suppress(OSError):
            tell_failure(error, "".join(words[:1]))
        status = FAILURE
    _flush_or_discard(sys.stdout)
    _flush_or_discard(sys.stderr)
    return status


def _dispatch(argv: list[str]) -> int:
    from profcore.version import __version__
    from profcore.wire.bulk import collector_paused
    from proflens.present.plain import printable

    match argv:
        case [command, *arguments] if command in COMMANDS:
            try:
                with collector_paused():
                    module = import_module(f"proflens.cli.{command}")
                return int(module.run(arguments))
            except SystemExit as stop:  # How argparse ends a wrong call, or --help.
                return stop.code if isinstance(stop.code, int) else FAILURE
        case ["help", command] if command in COMMANDS:
            return _dispatch([command, "--help"])
        case ["-h" | "-help" | "--help" | "help", *_]:
            print(_overview())
            return 0
        case ["-version" | "--version", *_]:
            print(f"proflens {__version__}")
            return 0
        case [word, *_]:
            print(f"error: `{printable(word)}` is not a proflens command\n", file=sys.stderr)
    print(_overview(), file=sys.stderr)
    return WRONG_CALL


def _overview() -> str:
    commands = "\n".join(f"  {name:<10}{summary}" for name, summary in COMMANDS.items())
    return (
        "usage: proflens COMMAND [options]\n\n"
        "LLVM profiles on your source lines, with no LLVM installed.\n\n"
        f"commands:\n{commands}\n\n"
        "`proflens COMMAND --help` describes one, and `proflens --version` gives the version.\n\n"
        "example:\n  proflens annotate src/main.cpp"
    )


def _flush_or_discard(stream: TextIO) -> None:
    """Python flushes once more as it exits, and would report that failure too."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
