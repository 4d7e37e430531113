"""Carry a merged heap profile's frames from the text at `profile-revision` to the compiled one."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from profcore.heap.model import Frame
from profcore.place.heap.frames import SourceFiles
from profcore.source.history import SourceHistory
from profcore.source.old_text import FileEdit
from profcore.wire.files import InputFile
from profcore.wire.text import decode_text

if TYPE_CHECKING:
    from profcore.binary import Binary
    from profcore.binary.dwarf import Declaration
    from profcore.source.git import Revision

_MAX_OFFSET = 1 << 31  # Larger ones are negative: calls that have no line.


class FrameMover:
    def __init__(self, revisions: Sequence[Revision], files: SourceFiles) -> None:
        self._revisions = revisions
        self._files = files
        self._edits: dict[tuple[Binary, str], FileEdit | None] = {}

    def moves(
        self, binary: Binary, declaration: Declaration, frames: Collection[Frame]
    ) -> dict[Frame, Frame] | None:
        """Where a function's frames are now, but for those whose lines were edited.

        None if the function has not changed, or if its old text is unknown.
        """
        file, line = declaration.file, declaration.decl_line
        if not (self._revisions and binary.dwarf and file in self._files):
            return None
        if (binary, file) not in self._edits:
            checksum = binary.dwarf.checksum(file)
            self._edits[binary, file] = self._read_edit(self._files[file].path, binary, checksum)
        if not (file_edit := self._edits[binary, file]):
            return None
        last_old = max((f.line_offset for f in frames if f.line_offset < _MAX_OFFSET), default=0)
        places = binary.dwarf.places_of(declaration)
        last_new = max((place.line for place in places if place.file == file), default=line) - line
        edit = file_edit.of_function(line, declaration.name or "", last_old, last_new)
        if not edit or edit.is_unchanged:
            return None
        return {
            frame: frame._replace(
                line_offset=edit.offsets[frame.line_offset],
                column=frame.column and frame.column + edit.added_indent(frame.line_offset),
            )
            for frame in frames
            if frame.line_offset in edit.offsets
        }

    def _read_edit(self, path: Path, binary: Binary, checksum: bytes | None) -> FileEdit | None:
        if not any(revision.holds(path) for revision in self._revisions):
            return None
        file = InputFile.at(path)
        history = SourceHistory(file, file.read(), binary.store.disk)
        compiled = history.candidates(binary, checksum)[0]
        if compiled.state == "changed":
            return None
        return FileEdit.since(self._revisions, path, decode_text(compiled.text))
