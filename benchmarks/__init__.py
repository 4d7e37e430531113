"""proflens beside LLVM 22, in one run: `make bench`."""
