"""From input files to one output file, as `llvm-profdata merge` does."""
