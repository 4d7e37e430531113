"""One executable, shared library or debug file, whatever its format."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from profcore.errors import with_error_path
from profcore.store import Store
from profcore.wire.files import InputFile
from profcore.wire.names import decode_name, encode_name

if TYPE_CHECKING:
    from profcore.binary.calls import Calls
    from profcore.binary.coverage import CoverageMapping
    from profcore.binary.debug_files import DebugFiles
    from profcore.binary.dwarf import Dwarf
    from profcore.binary.image import Image, Linkage, Segment, Symbol
    from profcore.binary.probes import Probes

# Apple numbers its releases in its own way.
_CLANG = re.compile(r"(?<!Apple )clang version (\d{1,3})\.")


def open_binary(file: InputFile, store: Store | None = None) -> Binary | None:
    """None unless the file is linked. Only headers are read; damaged ones raise our errors."""
    from profcore.binary.debug_files import DebugFiles

    store = store or Store()
    if not (images := _read_images(file, store, linked_only=True)):
        return None
    return Binary(images, store, DebugFiles(partial(_read_images, store=store, linked_only=False)))


def _read_images(file: InputFile, store: Store, *, linked_only: bool) -> list[Image]:
    from profcore.binary import elf, macho, pe, wasm

    head = file.head(64)
    with with_error_path(file.path):
        if head.startswith(elf.MAGIC):
            return [elf.open_elf(file, store)] if elf.is_program(head) or not linked_only else []
        if head.startswith((wasm.MODULE, wasm.COMPONENT)):
            modules = wasm.read_modules(file, head)
            return [module for module in modules if module.role == "program" or not linked_only]
        if (offset := pe.header_offset(file, head)) is not None:
            return [pe.Pe(file, offset)]
        return macho.read_slices(file, head)


class Binary:
    """Sections go by their ELF names. A universal file answers as its first slice does."""

    def __init__(
        self,
        images: Sequence[Image],
        store: Store,
        debug_files: DebugFiles,
        debug_images: Sequence[Image] = (),
    ) -> None:
        self.store = store  # Where to keep what is worked out from this binary.
        self.debug_files = debug_files
        self._images = images
        self._debug_images = debug_images
        self._image = image = images[0]
        self.file = image.file
        self.format = image.format
        self.architecture = image.architecture
        self.build_id = image.build_id
        self.byte_order = image.byte_order
        self.pointer_size = image.pointer_size
        self.position_independent = image.position_independent
        self.is_library = image.is_library
        self.is_debug_file = image.role == "debug"
        self.code_segments: Sequence[Segment] = image.code_segments

    def __repr__(self) -> str:
        return f"Binary({self.file!r}, {self.architecture!r})"  # It is part of keys on disk.

    @property
    def path(self) -> Path:
        return self.file.path

    @cached_property
    def slices(self) -> tuple[Binary, ...]:
        """One binary for each architecture. A thin file is its own only slice."""
        if len(self._images) == 1:
            return (self,)
        return tuple(
            Binary([image], self.store, self.debug_files, self._debug_images)
            for image in self._images
        )

    def with_debug_file(self, other: Binary) -> Binary:
        """This binary, with the debug information of `other`, which has the same build id."""
        return Binary(self._images, self.store, self.debug_files, other._images)

    def has_section(self, name: str) -> bool:
        """Whether the file holds bytes for it."""
        return self._image.has(name)

    def section(self, name: str) -> bytes | None:
        """Decompressed, and read anew each time."""
        with with_error_path(self.path):
            return self._image.read(name) if self._image.has(name) else None

    def debug_section(self, name: str) -> bytes | None:
        """From the file itself, or else from its debug file."""
        image = self._image if self._image.has(name) else self._debug_image
        if image is None or not image.has(name):
            return None
        with with_error_path(image.file.path):
            return image.read(name)

    def section_address(self, name: str) -> int | None:
        """Known in a debug file too, as is the size."""
        section = self._image.sections.get(name)
        return section.address if section else None

    def section_size(self, name: str) -> int | None:
        section = self._image.sections.get(name)
        return section.size if section else None

    @property
    def has_coverage(self) -> bool:
        return self.has_section("__llvm_covmap")

    @property
    def has_counters(self) -> bool:
        """Older Windows runtimes merge the counters into .data, but never the names."""
        sections = self._image.sections
        return "__llvm_prf_cnts" in sections or (
            self.format == "pe" and "__llvm_prf_names" in sections
        )

    @property
    def records_section(self) -> str:
        """Where the counter records are. InstrProfilingPlatformWindows.c merges them into .data."""
        is_merged = self.format == "pe" and not self.has_section("__llvm_prf_data")
        return ".data" if is_merged else "__llvm_prf_data"

    def counter_records(self, record_size: int) -> bytes:
        """The records that each run copies into its raw profile, whose version gives their size."""
        data = self.section(self.records_section) or b""
        if self.records_section == ".data":
            return self.coverage.names.records_among(data, record_size)
        return data

    @property
    def writes_build_id(self) -> bool:
        """Whether its profile runtime is sure to record a build id that it has."""
        return self.format == "elf"

    @property
    def pads_counters(self) -> bool:
        """Whether its counters' section also holds the runtime's marks of their start and end."""
        return self.format == "pe"

    @cached_property
    def may_relocate_counters(self) -> bool:
        """Whether it may be built for `%c`, to count straight into its profile through a map.

        The compiler then defines the bias, which is otherwise an alias of the runtime's default:
        see `mmapForContinuousMode` in InstrProfilingFile.c. Without symbols we cannot tell.
        Apple's runtime needs no bias, and shows in its profiles when it maps them.
        """
        if self.format == "mach-o":
            return False
        with with_error_path(self.path):
            bias = self._image.address_of("__llvm_profile_counter_bias")
            return not bias or bias != self._image.address_of("__llvm_profile_counter_bias_default")

    @cached_property
    def uses_memprof(self) -> bool:
        """Programs export the runtime's entry point, and instrumented libraries import it."""
        return b"__memprof_init\0" in (self.section(".dynstr") or b"")

    @cached_property
    def linkage(self) -> Linkage:
        with with_error_path(self.path):
            return self._image.linkage()

    @cached_property
    def clang_major(self) -> int | None:
        """The oldest clang that compiled a part of it."""
        text = decode_name(self.section(".comment") or b"")
        if not _CLANG.search(text) and self.dwarf:
            text = self.dwarf.producer()
        return min(map(int, _CLANG.findall(text)), default=None)

    @cached_property
    def symbols(self) -> Sequence[Symbol]:
        """The functions that it defines, from its debug file if it is stripped."""
        with with_error_path(self._symbol_image.file.path):
            return list(self._symbol_image.symbols())

    def mentions(self, name: str) -> bool:
        """Whether a symbol, defined or not, ends in `name`. Far quicker than `symbols`."""
        if self.format == "pe":  # Short names are not in its string table.
            return any(symbol.name.endswith(name) for symbol in self.symbols)
        return encode_name(name) + b"\0" in self._symbol_strings

    @cached_property
    def calls(self) -> Calls:
        from profcore.binary.calls import Calls

        return Calls(self._image, self.symbols)

    @cached_property
    def coverage(self) -> CoverageMapping:
        from profcore.binary.coverage import CoverageMapping

        return CoverageMapping(self)

    @cached_property
    def dwarf(self) -> Dwarf | None:
        """From the file itself or from its debug file. None if neither has any."""
        if self._debug_image is None:
            return None
        from profcore.binary.dwarf import Dwarf

        return Dwarf(self._debug_image, self._image, self.debug_files)

    @cached_property
    def probes(self) -> Probes | None:
        """None unless it was built with -fpseudo-probe-for-profiling."""
        from profcore.binary.probes import DESCRIPTORS, Probes

        image = self._image if self._image.has(DESCRIPTORS) else self._debug_image
        return Probes(image, lambda: self.symbols) if image and image.has(DESCRIPTORS) else None

    @cached_property
    def _debug_image(self) -> Image | None:
        if self._image.has(".debug_info"):
            return self._image
        for image in self._debug_images:
            if image.build_id == self.build_id and image.has(".debug_info"):
                return image
        with with_error_path(self.path):
            return self.debug_files.find(self._image)

    @cached_property
    def _symbol_image(self) -> Image:
        stripped = self.format == "elf" and not self._image.has(".symtab")
        if stripped and self._debug_image and self._debug_image.has(".symtab"):
            return self._debug_image
        return self._image

    @cached_property
    def _symbol_strings(self) -> bytes:
        with with_error_path(self._symbol_image.file.path):
            return self._symbol_image.symbol_strings()
