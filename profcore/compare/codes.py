"""What can be wrong with saving or comparing."""

from profcore.errors import ProfileError
from profcore.problems import Code

NOT_COMPARED = Code("not-compared", "Measure both sides in the same way.")
UNLIKE_SAMPLING = Code(
    "unlike-sampling", "Record both sides with the same options, or use `proflens diff --shares`."
)
SHARED_RUNS = Code("shared-runs", "Name both sides: proflens diff BASE NEW.")


class CannotCompare(ProfileError):
    code = Code("cannot-compare", "Measure both sides in the same way.")


class NothingMeasured(ProfileError):
    code = Code("nothing-measured", "`proflens status` says what was found, and what is missing.")
