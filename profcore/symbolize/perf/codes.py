"""Why some of a recording's samples have no lines, or doubtful callers."""

from profcore.problems import Code

BINARY_REBUILT = Code("binary-rebuilt", "Record again, or restore the build that was recorded.")
BINARY_ASSUMED = Code(
    "binary-assumed", "Link with -Wl,--build-id, and record with `perf record --buildid-mmap`."
)
NO_DEBUG_INFO = Code(
    "no-debug-info",
    "Build with -g (for cargo, `debug = true` under [profile.release]) and record again, "
    "or put its debug file in the workspace.",
)
NO_FRAME_POINTERS = Code(
    "stacks-doubtful",
    "Record with `--call-graph dwarf`, or build with -fno-omit-frame-pointer "
    "-mno-omit-leaf-frame-pointer (for rustc, -C force-frame-pointers=yes).",
)
STACKS_CUT = Code("stacks-cut", "Record with `--call-graph dwarf,65528`, which copies more stack.")
COARSE_PROFILE = Code(
    "profile-coarse", "For exact counts, use `perf record -b` on hardware that records branches."
)
HAS_PROBES = Code(
    "probes-unsupported", "Use llvm-profgen, or build without -fpseudo-probe-for-profiling."
)
