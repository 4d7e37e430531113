"""A narrow reader of DWARF 2 to 5: functions, inlining and lines, one unit at a time."""

from profcore.binary.dwarf.model import Declaration, Frame, ProfileVariable

__all__ = ["Declaration", "Frame", "ProfileVariable"]
