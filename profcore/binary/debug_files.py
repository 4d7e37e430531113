"""Debug information that was moved out of a binary, in the places where debuggers look."""

from __future__ import annotations

import os
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from profcore.binary.image import Image
from profcore.errors import MalformedFile, UnreadableFile
from profcore.wire.cursor import Cursor
from profcore.wire.files import AbsentFile, FileState, InputFile
from profcore.wire.names import decode_name

SYSTEM_FOLDER = Path("/usr/lib/debug")


class DebugFiles:
    """Opens a binary's separate debug files, .dwo files and the like, on demand.

    Whatever is decoded from them depends on them, and also on the files that were not there. So
    each path that is tried goes into `states`, which the cache checks before it answers.
    """

    def __init__(self, read: Callable[[InputFile], list[Image]]) -> None:
        self._read = read
        self.states: set[FileState] = set()

    def images_at(self, path: str | Path) -> list[Image]:
        """Empty if the file is absent or damaged."""
        # A read from a device or a pipe could wait for ever.
        if not os.path.isfile(path):
            self.states.add(AbsentFile.at(os.fspath(path)))
            return []
        try:
            self.states.add(file := InputFile.at(path))
            return self._read(file)
        except (MalformedFile, UnreadableFile):
            return []

    def find(self, image: Image) -> Image | None:
        """Its debug file, which has its build id, or else the checksum that it records.

        The places are those of `LLVMSymbolizer::lookUpDebuglinkObject`, `lookUpBuildIDObject` and
        `lookUpDsymFile` in Symbolize.cpp.
        """
        link, checksum = _debuglink(image)
        for path in _candidates(image, link):
            for candidate in self.images_at(path):
                if candidate.has(".debug_info") and _belongs(candidate, image, checksum):
                    return candidate
        return None


def _debuglink(image: Image) -> tuple[str | None, int | None]:
    if not image.has(".gnu_debuglink"):
        return None, None
    cursor = Cursor(image.read(".gnu_debuglink"), order=image.byte_order)
    name = decode_name(cursor.cstring("the debug file's name"))
    cursor.align(4)
    return Path(name).name, cursor.u32("the debug file's checksum")


def _candidates(image: Image, link: str | None) -> Iterator[Path]:
    for path in dict.fromkeys((image.file.path, Path(os.path.realpath(image.file.path)))):
        folder = path.parent
        if image.format == "mach-o":
            yield folder / f"{path.name}.dSYM" / "Contents" / "Resources" / "DWARF" / path.name
            continue
        if link:
            yield folder / link
            yield folder / ".debug" / link
            yield SYSTEM_FOLDER.joinpath(*folder.absolute().parts[1:], link)
        if image.build_id:
            yield folder / f"{path.name}.debug"
            digits = image.build_id.hex()
            for root in (folder, SYSTEM_FOLDER):
                yield root / ".build-id" / digits[:2] / f"{digits[2:]}.debug"


def _belongs(candidate: Image, image: Image, checksum: int | None) -> bool:
    if image.build_id and candidate.build_id:
        return image.build_id == candidate.build_id
    return checksum is not None and checksum == _crc32(candidate.file)


def _crc32(file: InputFile) -> int:
    value = 0
    with file.open() as stream:
        while chunk := stream.read(1 << 20):
            value = zlib.crc32(chunk, value)
    return value
