"""What the commands say on standard error."""

import errno
import os
import sys
from dataclasses import replace
from pathlib import Path

from profcore.errors import CannotWrite, ProfileError, UnreadableFile
from profcore.problems import Code, Problem
from proflens.present.plain import printable

OUT_OF_MEMORY = Code("out-of-memory", "Free some memory, or use `proflens merge --num-threads=1`.")

# `merge` and `show` read no settings, so these stand in for the advice to use one.
WITHOUT_SETTINGS = {
    "in the `binaries` setting": "with --profiled-binary",
    "in the `event` setting": "with --event",
    "name it in the `exclude` setting": "leave it out of the inputs",
    "in the workspace": "beside the profile",
}


def without_settings(problem: Problem) -> Problem:
    remedy = problem.remedy
    for advice, instead in WITHOUT_SETTINGS.items():
        remedy = remedy.replace(advice, instead)
    return replace(problem, remedy=remedy)


def tell(problem: Problem, severity: str = "warning") -> None:
    print(f"{severity}: {printable(str(problem))} [{problem.code}]", file=sys.stderr)
    for step in filter(None, problem.remedy.split("\n")):
        print(f"  {printable(step)}", file=sys.stderr)


def tell_failure(error: Exception, command: str) -> None:
    if os.environ.get("PROFLENS_DEBUG"):
        from traceback import print_exception

        print_exception(error)
    problem = _problem_of(error)
    tell(without_settings(problem) if command in ("merge", "show") else problem, "error")
    for note in getattr(error, "__notes__", ()):  # They name the other inputs that failed.
        print(f"error: {printable(note)}", file=sys.stderr)


def _problem_of(error: Exception) -> Problem:
    match error:
        case ProfileError():
            return error.problem
        case MemoryError():
            return OUT_OF_MEMORY.problem(None, "out of memory")
        case OSError(errno=errno.ENOSPC | errno.EBADF | errno.EFBIG | errno.EIO, filename=None):
            # Files have errors of our own, which leaves standard output.
            return CannotWrite(f"the output cannot be written: {error}").problem
        case OSError(filename=str(name)):
            return UnreadableFile(error.strerror or str(error), Path(name)).problem
    from proflens.worker.failures import InternalError

    remedy = "This is a fault in proflens. Run it with PROFLENS_DEBUG=1, and report what it prints."
    return InternalError(f"unexpected {type(error).__name__}: {error}", remedy=remedy).problem
