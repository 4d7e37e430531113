"""What a binary's debug information can lack."""

from profcore.problems import Code

MISSING_SPLIT_DWARF = Code(
    "missing-split-dwarf",
    "Keep the build's .dwo files with the binary, or pack them into BINARY.dwp with llvm-dwp.",
)
LINE_TABLES_ONLY = Code(
    "line-tables-only", "Build with -fdebug-info-for-profiling as well, or with -g."
)
MISSING_SUPPLEMENT = Code(
    "missing-dwz-file",
    "Put the file that dwz made where the binary names it, or beside the binary. "
    "Distributions ship it in the package of debug symbols.",
)
