"""What the commands say on standard error."""

import errno
import os
import sys
from pathlib import Path

from profcore.errors import CannotWrite, ProfileError, UnreadableFile
from profcore.problems import Code, Problem
from proflens.present.plain import printable

OUT_OF_MEMORY = Code("out-of-memory", "Free some memory, or merge with --num-threads=1.")


def tell(problem: Problem, severity: str = "warning") -> None:
    print(f"{severity}: {printable(str(problem))} [{problem.code}]", file=sys.stderr)
    if problem.remedy:
        print(f"  {printable(problem.remedy)}", file=sys.stderr)


def tell_failure(error: Exception) -> None:
    if os.environ.get("PROFLENS_DEBUG"):
        from traceback import print_exception

        print_exception(error)
    tell(_problem_of(error), "error")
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
