"""Pickles for the cache and for other processes, with a shortcut for paths.

A workspace can have 10,000 runs, and making a `Path` for each is most of what a reload costs.
"""

from __future__ import annotations

import copyreg
import io
import pickle
from functools import lru_cache
from pathlib import Path


@lru_cache(maxsize=1 << 16)
def shared_path(text: str) -> Path:
    return Path(text)


def dumps(value: object) -> bytes:
    stream = io.BytesIO()
    pickler = pickle.Pickler(stream, pickle.HIGHEST_PROTOCOL)
    paths = {type(Path()): lambda path: (shared_path, (str(path),))}
    pickler.dispatch_table = copyreg.dispatch_table | paths
    pickler.dump(value)
    return stream.getvalue()
