"""Heap profiles as YAML, the form that llvm-profdata prints and reads."""

from profcore.heap.yaml.reader import read
from profcore.heap.yaml.writer import lines, write

__all__ = ["lines", "read", "write"]
