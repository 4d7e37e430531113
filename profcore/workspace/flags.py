"""How to build a program so that it gives each kind of profile."""

BUILD_FLAGS = (
    ("Counts (clang)", "-fprofile-instr-generate -fcoverage-mapping"),
    ("Counts (rustc)", "-Cinstrument-coverage"),
    (
        "Heap (clang)",
        "-fmemory-profile -g -fdebug-info-for-profiling -fno-omit-frame-pointer "
        "-mno-omit-leaf-frame-pointer -fno-optimize-sibling-calls -Wl,--build-id",
    ),
    ("Samples (clang, for perf and llvm-profgen)", "-O2 -g -fdebug-info-for-profiling"),
)
