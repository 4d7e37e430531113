"""Join a perf recording with its binaries: find them, unwind stacks, and look up source lines."""
