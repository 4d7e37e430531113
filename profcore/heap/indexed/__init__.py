"""The heap section of an indexed profile, versions 0 to 4."""

from profcore.heap.indexed.reader import read
from profcore.heap.indexed.writer import write

__all__ = ["read", "write"]
