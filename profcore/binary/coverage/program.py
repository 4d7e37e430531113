"""What reading a coverage mapping needs of a binary."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from profcore.wire.cursor import ByteOrder

if TYPE_CHECKING:
    from profcore.binary.dwarf import Dwarf


class Program(Protocol):
    """The part of `Binary` that this package uses. `Binary` imports us, so we cannot name it."""

    @property
    def path(self) -> Path: ...

    @property
    def byte_order(self) -> ByteOrder: ...

    @property
    def pointer_size(self) -> int: ...

    @property
    def has_coverage(self) -> bool: ...

    @property
    def records_section(self) -> str: ...

    @property
    def dwarf(self) -> Dwarf | None: ...

    def section_address(self, name: str) -> int | None: ...

    def section(self, name: str) -> bytes | None: ...
