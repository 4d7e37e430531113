"""Positions and kinds of coverage regions. This module is light: it does not import numpy."""

# A position is `line << LINE | column`, so that positions compare as numbers.
# Columns count UTF-8 bytes from 1, and an end is exclusive.
LINE = 32
COLUMN = (1 << LINE) - 1

# Where several regions cover the same text, the first of these kinds wins.
CODE, EXPANSION, SKIPPED, GAP = range(4)

Region = tuple[int, int, int, int]  # Start, end, kind, and the slot of its count.

# Arithmetic on counters wraps at 64 bits, as in the program. From here up, a count was negative.
WRAPPED = 1 << 63
