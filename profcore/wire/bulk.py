"""Building millions of objects."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Decoded records hold no cycles, and searching them for some doubles the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            # Age every object at once, which spares them two searches.
            gc.freeze()
            gc.unfreeze()
            gc.enable()
