"""What merging and writing counts can warn of."""

from profcore.problems import Code

RECORD_MISMATCH = Code(
    "record-mismatch", "Merge only profiles of the same source, built with the same flags."
)
COUNTER_OVERFLOW = Code("counter-overflow", "Use smaller weights, or merge fewer runs.")
VERSION_ASSUMED = Code(
    "version-assumed", "Name the release that will read the profile with --for-llvm."
)
FUNCTIONS_UNMATCHED = Code(
    "functions-unmatched",
    "Collect the profile with the compiler release that will use it, and merge each release's "
    "profiles on their own.",
)
COUNTS_DATA_LOST = Code("counts-data-lost", "Write a newer indexed version to keep it.")
