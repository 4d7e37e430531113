"""What the commands say on standard error."""

import sys

from profcore.errors import ProfileError
from profcore.problems import Problem
from proflens.present.plain import printable


def tell(problem: Problem, severity: str = "warning") -> None:
    print(f"{severity}: {printable(str(problem))} [{problem.code}]", file=sys.stderr)
    if problem.remedy:
        print(f"  {printable(problem.remedy)}", file=sys.stderr)


def tell_error(error: ProfileError) -> None:
    """Its notes name the other inputs that failed."""
    tell(error.problem, "error")
    for note in getattr(error, "__notes__", ()):
        print(f"error: {printable(note)}", file=sys.stderr)
