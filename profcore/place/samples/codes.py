"""The problems that keep samples off a source file."""

from profcore.problems import Code

OUT_OF_DATE = Code(
    "function-out-of-date", "Profile the current build, or use the binary that was profiled."
)
AMBIGUOUS = Code(
    "ambiguous-record",
    "Keep one profile for each program, and build with -funique-internal-linkage-names.",
)
AMBIGUOUS_OFFSET = Code(
    "samples-offset-ambiguous",
    "Profile a build with -fpseudo-probe-for-profiling, or use perf.data.",
)
MISSING_FLAG = Code("samples-missing-flag", "Use the binary that was profiled, unstripped.")
UNKNOWN_FUNCTIONS = Code(
    "samples-functions-unknown",
    "Put every binary and library of the profiled build in the workspace, or profile this build.",
)
COUNT_UNKNOWN = Code("samples-count-unknown", "Make the profile again, or use smaller weights.")
SAMPLES_LEFT_OUT = Code(
    "samples-left-out", "Set `profile-revision` or `remap` to keep more, or profile this build."
)
