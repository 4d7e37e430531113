"""What the commands say on standard error."""

import re
import sys

from profcore.problems import Problem

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]")


def tell(problem: Problem, severity: str = "warning") -> None:
    print(f"{severity}: {printable(str(problem))} [{problem.code}]", file=sys.stderr)
    if problem.remedy:
        print(f"  {printable(problem.remedy)}", file=sys.stderr)


def printable(text: str) -> str:
    """Spell out control characters, so that a name from a profile cannot drive the terminal."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)
