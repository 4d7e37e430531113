"""Executables and shared libraries: their sections, debug information and pseudo probes."""

from profcore.binary.binary import Binary, open_binary

__all__ = ["Binary", "open_binary"]
