"""Why execution counts can be missing."""

from profcore.problems import Code

FUNCTION_OUT_OF_DATE = Code("function-out-of-date", "Run the current build again.")
AMBIGUOUS_RECORD = Code(
    "ambiguous-record",
    "Use each program's raw runs, or merge each program's runs into a file of its own.",
)
FUNCTION_NOT_MAPPED = Code(
    "function-not-mapped",
    "Put the binary that called it in the workspace, or name it in the `binaries` setting.",
)
WEAK_OVERRIDDEN = Code(
    "weak-overridden", "Link the file with the strong definition before the one with the weak."
)
INCONSISTENT_COUNTERS = Code(
    "inconsistent-counters",
    "With threads, build with -fprofile-update=atomic. With fork, give each process its own "
    "file: %p without %c in LLVM_PROFILE_FILE.",
)
UNREADABLE_DECISION = Code(
    "unreadable-decision", "Split the Boolean expression, or move it out of the macro's argument."
)
NO_LINE_COUNTS = Code(
    "no-line-counts",
    "For line counts, build with -fprofile-instr-generate -fcoverage-mapping (clang) or "
    "-Cinstrument-coverage (rustc).",
)
COUNTS_NEED_DEBUG_INFO = Code(
    "counts-need-debug-info",
    "Build with -g for counts on functions, or with -fprofile-instr-generate -fcoverage-mapping "
    "(clang) or -Cinstrument-coverage (rustc) for counts on lines.",
)
