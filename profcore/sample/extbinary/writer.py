"""Writing extbinary, with the sections in the order of LLVM's `SampleProfileWriterExtBinary`."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from profcore.sample.encoding import RecordEncoder, encode_numbers, encode_strings, encode_summary
from profcore.sample.extbinary.sections import (
    CONTEXTS,
    ENTRY,
    FUNCTIONS,
    METADATA,
    NAMES,
    OFFSETS,
    SUMMARY,
    SYMBOLS,
    flag_bits,
)
from profcore.sample.model import discriminator_of, offset_of
from profcore.sample.names import Order, hash_of
from profcore.sample.options import SampleOptions
from profcore.sample.profile import SampleProfile
from profcore.sample.sniff import MAGICS, WRITTEN_VERSION
from profcore.sample.table import SampleTable
from profcore.wire.leb128 import encode_uleb


class _Section(NamedTuple):
    kind: int
    data: bytes
    flags: dict[str, bool]


def write(profile: SampleProfile, table: SampleTable, options: SampleOptions) -> Iterator[bytes]:
    """`table` has the profile's records."""
    listed, stored = _Writer(profile, table, options).sections()
    header = MAGICS["extbinary"] + encode_uleb(WRITTEN_VERSION) + struct.pack("<Q", len(listed))
    offset = len(header) + len(listed) * ENTRY.size
    entries, payloads = {}, []
    for section in stored:
        data = _compressed(section.data) if options.compress else section.data
        bits = flag_bits(section.kind)
        flags = {**section.flags, "compressed": options.compress}
        mask = sum(1 << bits[flag] for flag, is_set in flags.items() if is_set)
        entries[id(section)] = ENTRY.pack(section.kind, mask, offset, len(data))
        payloads.append(data)
        offset += len(data)
    yield header + b"".join(entries[id(section)] for section in listed)
    yield from payloads


def _compressed(data: bytes) -> bytes:
    if not data:
        return data
    packed = zlib.compress(data, zlib.Z_BEST_COMPRESSION)
    return encode_numbers((len(data), len(packed))) + packed


class _Writer:
    def __init__(self, profile: SampleProfile, table: SampleTable, options: SampleOptions) -> None:
        self.profile = profile
        self.traits = profile.traits
        self.options = options
        self.order = Order(profile.names)
        if self.traits.context_sensitive:
            self.contexts = sorted(table.contexts, key=self.order.of_context)
            index = {context: index for index, context in enumerate(self.contexts)}
            self.indexes = [index[context] for context in table.contexts]
        else:
            self.contexts = []
            self.indexes = [self.order.index[context[0][0]] for context in table.contexts]
        self.encoder = RecordEncoder(table, self.order, self.indexes)
        self.records = self.encoder.file_order()
        self.bodies = self.encoder.bodies(vtables=options.write_vtables)

    def sections(self) -> tuple[list[_Section], list[_Section]]:
        """As the table lists them, which is the order of reading, and as the file stores them."""
        first = [self._summary(), self._names()]
        if self.traits.context_sensitive or not self.options.split_layout:
            first.append(self._contexts())
        symbols = _Section(SYMBOLS, encode_strings(sorted(self.profile.symbols)), {})
        metadata = self._metadata()
        if not self.options.split_layout:
            offsets, functions = self._functions(self.records, flat=False)
            listed, stored = [offsets, functions, symbols], [functions, symbols, offsets]
        else:
            inlines = self.encoder.with_inlinees()
            nested = self._functions([r for r in self.records if inlines[r]], flat=False)
            flat = self._functions([r for r in self.records if not inlines[r]], flat=True)
            listed, stored = [*nested, *flat, symbols], [*nested[::-1], *flat[::-1], symbols]
        return [*first, *listed, metadata], [*first, *stored, metadata]

    def _summary(self) -> _Section:
        flags = {
            "partial": self.traits.partial,
            "context": self.traits.context_sensitive,
            "preInlined": self.traits.preinlined,
            "fs-discriminator": self.traits.flow_sensitive,
            "vtables": self.options.write_vtables,
        }
        return _Section(SUMMARY, encode_summary(self.profile.summary), flags)

    def _names(self) -> _Section:
        names, hashed = self.order.names, self.options.use_md5
        if hashed:
            table = struct.pack(f"<{len(names)}Q", *map(hash_of, names))
        else:
            table = encode_strings(names)
        unique = self.traits.unique_suffixes if hashed else self.profile.has_unique_suffixes
        flags = {"md5": hashed, "fixlenmd5": hashed, "uniq": unique}
        return _Section(NAMES, encode_uleb(len(names)) + table, flags)

    def _contexts(self) -> _Section:
        numbers = [len(self.contexts)]
        for context in self.contexts:
            numbers.append(len(context))
            for name, place in context:
                numbers += (self.order.index[name], offset_of(place), discriminator_of(place))
        return _Section(CONTEXTS, encode_numbers(numbers), {})

    def _functions(self, chosen: list[int], *, flat: bool) -> tuple[_Section, _Section]:
        """The table of these records' offsets, and the records."""
        bodies = [self.bodies[record] for record in chosen]
        offsets = accumulate(map(len, bodies), initial=0)
        starts = list(zip(map(self.indexes.__getitem__, chosen), offsets, strict=False))
        ordered = self.traits.context_sensitive  # The compiler loads a context's callees in a run.
        if ordered:
            starts.sort()
        table = encode_uleb(len(starts)) + b"".join(map(encode_numbers, starts))
        return (
            _Section(OFFSETS, table, {"flat": flat, "ordered": ordered}),
            _Section(FUNCTIONS, b"".join(bodies), {"flat": flat}),
        )

    def _metadata(self) -> _Section:
        checksums = self.traits.probe_based
        attributes = self.traits.context_sensitive or self.traits.preinlined
        data = b""
        if checksums or attributes:
            nested = not self.traits.context_sensitive
            each = self.encoder.metadata(checksums=checksums, attributes=attributes, nested=nested)
            data = b"".join(map(each.__getitem__, self.records))
        return _Section(METADATA, data, {"probe": checksums, "attr": attributes})
