"""A narrow reader of DWARF 2 to 5: functions, inlining and lines, one unit at a time."""

from profcore.binary.dwarf.model import Declaration, Frame, Place, ProfileVariable
from profcore.binary.dwarf.reader import Dwarf

__all__ = ["Declaration", "Dwarf", "Frame", "Place", "ProfileVariable"]
