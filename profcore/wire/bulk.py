"""Building millions of objects, or large ones over and over."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

_LARGEST_REUSED_BUFFER = 31 << 20


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the garbage collector. Decoded records hold no cycles, and looking doubles the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@cache
def reuse_large_buffers() -> None:
    """Freeing one large block teaches glibc to keep such blocks for the next file.

    Otherwise it asks the kernel for new ones, which takes as long as adding up raw runs does.
    """
    bytes(_LARGEST_REUSED_BUFFER)
