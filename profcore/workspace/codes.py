"""What can be wrong with a workspace."""

from profcore.problems import Code

# How to build a program so that it gives each kind of profile.
BUILD_FLAGS = (
    ("Counts (clang)", "-fprofile-instr-generate -fcoverage-mapping"),
    ("Counts (rustc)", "-Cinstrument-coverage"),
    (
        "Heap (clang)",
        "-fmemory-profile -g -fdebug-info-for-profiling -fno-omit-frame-pointer "
        "-mno-omit-leaf-frame-pointer -fno-optimize-sibling-calls -Wl,--build-id",
    ),
    ("Samples (clang, for perf and llvm-profgen)", "-O2 -g -fdebug-info-for-profiling"),
    (
        "Time (clang or GCC, for perf record -g)",
        "-O2 -g -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer",
    ),
)

BAD_SETTING = Code("bad-setting", "Correct it. Until then its default applies.")
NO_PROFILE = Code(
    "no-profile",
    "Build with one of these, then run the program. "
    + " ".join(f"{title}: {flags}." for title, flags in BUILD_FLAGS),
)
OLDER_BUILD = Code("older-build", "Run the current build for figures that are certain.")
NEVER_RAN = Code(
    "never-ran",
    "Run it until it exits, or name it in the `exclude` setting. To survive a crash, build with "
    "-fprofile-continuous and put %c in LLVM_PROFILE_FILE.",
)
LAST_GOOD_VIEW = Code(
    "last-good-view", "Wait for the file to be written, or move it away to drop its numbers."
)
SET_NOT_USED = Code(
    "set-not-used", "Choose among the sets that the status lists. To see two together, merge them."
)
