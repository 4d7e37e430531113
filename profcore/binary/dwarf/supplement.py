"""The supplementary file, into which `dwz -m` moves the entries and strings that programs share.

GNU's link to it is `.gnu_debugaltlink`. That of DWARF 5 is `.debug_sup`: see its section 7.3.6.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from profcore.binary.debug_files import SYSTEM_FOLDER, DebugFiles
from profcore.binary.dwarf.moved import moved_paths
from profcore.binary.image import Image
from profcore.errors import with_error_path
from profcore.wire.cursor import Cursor
from profcore.wire.names import decode_name


class Link(NamedTuple):
    path: str  # If it is relative, then to the folder of the file that holds the link.
    identity: bytes  # The supplement's build id, or the checksum in its own `.debug_sup`.


def link_of(image: Image) -> Link | None:
    what = "the link to the supplementary file"
    with with_error_path(image.file.path):
        if image.has(".gnu_debugaltlink"):
            cursor = Cursor(image.read(".gnu_debugaltlink"))
            return Link(decode_name(cursor.cstring(what)), cursor.take(cursor.left, what))
        if image.has(".debug_sup"):
            cursor = Cursor(image.read(".debug_sup"))
            cursor.skip(3, what)  # The version, and whether this file is the supplement.
            return Link(decode_name(cursor.cstring(what)), cursor.take(cursor.uleb(what), what))
    return None


def find_supplement(debug: Image, link: Link, debug_files: DebugFiles) -> Image | None:
    for path in _candidates(debug.file.path, link):
        for image in debug_files.images_at(path):
            own = link_of(image)
            # A program that uses the supplement has its checksum too, but with a path.
            if link.identity == image.build_id or own == Link("", link.identity):
                return image
    return None


def _candidates(debug: Path, link: Link) -> Iterator[str | Path]:
    real = Path(os.path.realpath(debug))
    yield from moved_paths(os.path.join(real.parent, link.path), [debug.absolute(), real])
    digits = link.identity.hex()
    for root in (debug.parent, SYSTEM_FOLDER):
        yield root / ".build-id" / digits[:2] / f"{digits[2:]}.debug"
