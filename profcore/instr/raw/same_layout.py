"""A quick reader for further runs of a build that has been read once.

Most files of a merge differ only in their counters and load address. Comparing a file with one
that was checked takes half as long as finding its sections anew.
"""

from __future__ import annotations

import struct

from profcore.instr.raw.layout import Layout, Sections
from profcore.instr.raw.records import equal_but_for_addresses
from profcore.wire.files import InputFile

_RECORDS_AT_ONCE = 4096  # This many stay in the processor's cache until they are compared.


class SameLayoutReader:
    """Reads files that have the same size as the one that `layout` was decoded from."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        part = layout.part
        self._spans = [range(part.sections["records"].start)]
        self._spans += (part.sections[name] for name in Sections._fields[2:])
        words = ("8x" if name in part.unused_deltas else "8s" for name in part.format.header_words)
        self._head_format = f"16s{''.join(words)}{len(part.sections['binary_ids'])}s"
        self._head = struct.unpack(self._head_format, part.head)

    def read(self, file: InputFile) -> Sections | None:
        """None if the file turns out to have another layout."""
        head, *sections = file.read_all(self._spans)
        ours = self.layout.description
        run = Sections(ours.part, ours.records, *sections)  # Only values need its own addresses.
        is_same = (
            struct.unpack(self._head_format, head) == self._head
            and (run.names, run.vtable_names) == (ours.names, ours.vtable_names)
            and self._has_same_records(file)
        )
        return run if is_same else None

    def _has_same_records(self, file: InputFile) -> bool:
        part, records = self.layout.part, self.layout.description.records
        step = _RECORDS_AT_ONCE * part.format.record.size
        with file.open() as stream:
            stream.seek(part.sections["records"].start)
            for at in range(0, len(records), step):
                piece = stream.read(min(step, len(records) - at))
                if not records.startswith(piece, at) and not equal_but_for_addresses(
                    part.format, records[at : at + len(piece)], piece
                ):
                    return False
        return True
