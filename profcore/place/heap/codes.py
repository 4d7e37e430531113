"""The problems that keep allocations off a source file."""

from profcore.problems import Code

OUT_OF_DATE = Code("function-out-of-date", "Run the current build, and merge its profile again.")
AMBIGUOUS = Code(
    "ambiguous-record",
    "Use the raw runs, which name addresses, or build with -funique-internal-linkage-names.",
)
UNKNOWN_FUNCTIONS = Code(
    "heap-functions-unknown",
    "Put every binary and library of the profiled build in the workspace, or profile this build.",
)
FOLDED = Code("heap-functions-folded", "Profile a build that is linked without --icf.")
NO_LINE = Code(
    "heap-call-without-line", "See the function's callers, or profile a less optimised build."
)
