"""What to merge: files, folders and lists of them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from profcore.errors import MalformedFile, UnreadableFile, with_error_path
from profcore.kinds.formats import Format, ProfileInfo, format_of
from profcore.wire.files import StrPath
from profcore.wire.folders import Listing, is_above, walk
from profcore.wire.limits import MAX_U64
from profcore.wire.text import decode_text, split_lines

_WEIGHTED = re.compile(r"\s*([-+]?[\d.]+)\s*,\s*(.*)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class WeightedInput:
    """A file or a folder that counts `weight` times."""

    path: StrPath
    weight: int = 1

    def __post_init__(self) -> None:
        if not isinstance(self.weight, int) or not 1 <= self.weight <= MAX_U64:
            raise ValueError(f"the weight {self.weight} is not a whole number from 1 to 2^64-1")

    @classmethod
    def parse(cls, text: str) -> WeightedInput:
        """From `WEIGHT,PATH`."""
        match = _WEIGHTED.fullmatch(text)
        if not match or not match[2]:
            raise ValueError(f"`{text}` is not WEIGHT,PATH")
        if not match[1].isdecimal():
            raise ValueError(f"the weight {match[1]} is not a whole number from 1 to 2^64-1")
        return cls(match[2], int(match[1]))


class MergeInput(NamedTuple):
    """One file of a merge. It is small, since a fleet has tens of thousands."""

    path: str
    weight: int
    in_folder: bool
    info: ProfileInfo
    size: int

    @property
    def format(self) -> Format:
        return format_of(self.info)


def lines_of(path: Path, data: bytes) -> Iterator[tuple[int, str]]:
    """The numbered lines of a list, without blanks and comments."""
    with with_error_path(path):
        lines = enumerate(map(str.strip, split_lines(decode_text(data))), 1)
    return ((number, line) for number, line in lines if line and not line.startswith("#"))


def listed_inputs(path: Path, data: bytes) -> Iterator[WeightedInput]:
    """The `[WEIGHT,]PATH` lines of the list at `path`. Paths start at the current folder."""
    for number, quoted in lines_of(path, data):
        line = _unquoted(quoted)
        try:
            entry = WeightedInput.parse(line) if _WEIGHTED.match(line) else WeightedInput(line)
        except ValueError as error:
            raise MalformedFile(str(error), path, number, "Write [WEIGHT,]PATH.") from None
        entry = WeightedInput(_unquoted(os.fspath(entry.path)), entry.weight)
        if not os.path.exists(entry.path):
            cause = f"`{os.fspath(entry.path)[:300]}` does not exist"
            remedy = "Write one [WEIGHT,]PATH on each line. Paths start at the current folder."
            raise UnreadableFile(cause, path, number, remedy)
        yield entry


def files_of(inputs: Iterable[WeightedInput]) -> Iterator[tuple[str, int, bool]]:
    """Each file's path, its weight, and whether it was only found in a folder."""
    for entry in inputs:
        path = os.fspath(entry.path)
        if os.path.isdir(path):
            folders = walk([path], _list_folder, identity=os.path.realpath)
            yield from ((file, entry.weight, True) for _, files in folders for file in files)
        elif os.path.exists(path):
            yield path, entry.weight, False
        else:
            raise UnreadableFile("no such file or folder", Path(path))


def _list_folder(folder: str) -> Listing:
    try:
        paths = [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
    except OSError as error:
        raise UnreadableFile(f"cannot be read: {error.strerror}", Path(folder)) from None
    files = list(filter(os.path.isfile, paths))
    real, others = os.path.realpath(folder), set(paths).difference(files)
    # A link to a parent would bring in files from outside the folder.
    folders = [p for p in others if os.path.isdir(p) and not is_above(os.path.realpath(p), real)]
    return folders, files


def _unquoted(text: str) -> str:
    """Spreadsheets and Windows' "Copy as path" put quotes around a path."""
    quoted = len(text) > 2 and text[0] == text[-1] == '"' and '"' not in text[1:-1]
    return text[1:-1] if quoted else text
