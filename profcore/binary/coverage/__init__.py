"""The coverage mapping: which stretch of source each counter counts."""

from profcore.binary.coverage.mapping import CoverageMapping, MappedFunction

__all__ = ["CoverageMapping", "MappedFunction"]
