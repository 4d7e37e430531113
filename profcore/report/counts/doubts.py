"""Why one function's counts are withheld."""

from pathlib import Path
from typing import NamedTuple

from profcore.problems import Code, Problem
from profcore.report.counts import codes


class Doubt(NamedTuple):
    code: Code
    cause: str  # Follows the function's name.
    remedy: str = ""

    def problem(self, path: Path, subject: str, line: int) -> Problem:
        message = f"{subject} {self.cause}, so its counts are not shown"
        return self.code.problem(path, message, line=line, remedy=self.remedy)


CHANGED = Doubt(codes.FUNCTION_OUT_OF_DATE, "has changed since the profile was made")
NEW = Doubt(codes.FUNCTION_OUT_OF_DATE, "is not in the profile, which another build wrote")
NOT_MAPPED = Doubt(codes.FUNCTION_NOT_MAPPED, "ran in a binary that was not found")
NAMESAKE = Doubt(
    codes.AMBIGUOUS_RECORD,
    "shares its record with a static function in another file of the same name",
    "Rename one of the two functions, or one of the two files.",
)


def shared_record(profile: Path, binary: Path) -> Doubt:
    cause = f"shares its record in {profile.name} with another function, of {binary.name}"
    return Doubt(codes.AMBIGUOUS_RECORD, cause)
