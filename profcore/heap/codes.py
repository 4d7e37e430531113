"""What can be amiss with heap data, whatever the source that it is shown on."""

from profcore.problems import Code

DATA_LOST = Code("heap-data-lost", "Keep the inputs, or write a version that holds this data.")
OVERFLOW = Code("heap-overflow", "Use smaller weights, or merge fewer runs.")
MISSING_FIELDS = Code(
    "heap-fields-missing", "Make the profile again from the raw runs, with proflens merge."
)
ESTIMATED_DENSITY = Code("heap-density-estimated", "Profile with clang 16 or newer.")
SEVERAL_DUMPS = Code(
    "heap-several-dumps",
    "For exact sizes, profile a run that does not call __memprof_profile_dump.",
)
FORKED = Code("heap-forked", "For exact sizes, keep the file of one process, and exclude the rest.")
MISSING_FLAG = Code("heap-missing-flag", "Rebuild with that flag, and run the program again.")
STACKS_CUT = Code(
    "heap-stacks-cut",
    "Run the program with MEMPROF_OPTIONS=fast_unwind_on_malloc=0, which is slower. "
    "For std::string, -std=c++20 also helps.",
)
