"""Read, merge and place LLVM profiles, with no LLVM installed."""
