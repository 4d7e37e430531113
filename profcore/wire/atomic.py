"""Output that is wholly old or wholly new."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from profcore.errors import CannotWrite

Chunk = bytes | memoryview


def write_atomically(path: Path, chunks: Iterable[Chunk], *, sync: bool = True) -> None:
    """Write beside `path`, sync, then rename. A device or a pipe is written in place."""
    try:
        if path.exists() and not path.is_file():
            with path.open("wb") as stream:
                stream.writelines(chunks)
        else:
            _replace(Path(os.path.realpath(path)), chunks, sync)
    except OSError as error:
        raise CannotWrite(f"cannot be written: {error.strerror or error}", path) from None


def _replace(target: Path, chunks: Iterable[Chunk], sync: bool) -> None:
    draft = draft_path(target, os.getpid())
    try:
        draft.unlink(missing_ok=True)  # If it were a link, we would write through it.
        with draft.open("xb") as stream:
            stream.writelines(chunks)
            if sync:
                stream.flush()
                os.fsync(stream.fileno())
        with suppress(FileNotFoundError):
            draft.chmod(stat.S_IMODE(target.stat().st_mode))
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


def draft_path(target: Path, pid: int) -> Path:
    """Where process `pid` drafts `target`, so that whoever kills it can tidy up."""
    return target.with_name(f".{target.name[:100]}.{pid}.draft")
