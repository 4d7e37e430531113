"""Output that is wholly old or wholly new."""

import os
import stat
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from profcore.errors import CannotWrite

Chunk = bytes | memoryview

# Seconds between attempts. Windows cannot replace a file while another process has it open.
_PAUSES = (0.01, 0.03, 0.1, 0.3, 0.6, 1, 1, 2) if os.name == "nt" else ()


def write_atomically(path: Path, chunks: Iterable[Chunk], *, sync: bool = True) -> None:
    """Write beside `path`, sync, then rename. A device or a pipe is written in place."""
    try:
        if (descriptor := _descriptor_named(path)) is not None:
            with open(descriptor, "wb", closefd=False) as stream:
                stream.writelines(chunks)
        elif path.exists() and not path.is_file():
            with path.open("wb") as stream:
                stream.writelines(chunks)
        else:
            _replace(Path(os.path.realpath(path)), chunks, sync)
    except OSError as error:
        raise CannotWrite(f"cannot be written: {error.strerror or error}", path) from None


def _descriptor_named(path: Path) -> int | None:
    """1 for /dev/stdout, and N for /dev/fd/N. Opening one anew would truncate a redirected log."""
    while path.exists():
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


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
        _rename_patiently(draft, target)
    finally:
        with suppress(OSError):
            draft.unlink()


def _rename_patiently(draft: Path, target: Path) -> None:
    for pause in _PAUSES:
        with suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(pause)
    draft.replace(target)


def draft_path(target: Path, pid: int) -> Path:
    """Where process `pid` drafts `target`, so that whoever kills it can tidy up."""
    return target.with_name(f".{target.name[:100]}.{pid}.draft")
