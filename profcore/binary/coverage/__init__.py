"""The coverage mapping: which stretch of source each counter counts."""

from profcore.binary.coverage.mapping import CoverageMapping

__all__ = ["CoverageMapping"]
