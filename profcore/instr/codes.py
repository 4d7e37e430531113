"""What merging and writing counts can warn of."""

from profcore.problems import Code

RECORD_MISMATCH = Code(
    "record-mismatch", "Merge only profiles of the same source, built with the same flags."
)
COUNTER_OVERFLOW = Code("counter-overflow", "Use smaller weights, or merge fewer runs.")
VERSION_ASSUMED = Code(
    "version-assumed",
    "Name the release that will read the profile with `proflens merge --for-llvm`.",
)
FUNCTIONS_UNMATCHED = Code(
    "functions-unmatched",
    "Collect the profile with the compiler release that will use it, and merge each release's "
    "profiles on their own.",
)
COUNTS_DATA_LOST = Code("counts-data-lost", "Write a newer indexed version to keep it.")
IMPOSSIBLE_COUNT = Code(
    "impossible-count",
    "Delete this run, or leave it out. Its counters were overwritten, as by a write out of bounds, "
    "or by a second process that wrote the same file.",
)
POOL_MISCOUNTS = Code(
    "pool-miscounts-weak-functions",
    "Give each run its own file, with %p in place of %m in LLVM_PROFILE_FILE.",
)
