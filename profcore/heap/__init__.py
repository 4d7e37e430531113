"""MemProf heap profiles."""
