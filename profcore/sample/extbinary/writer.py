"""Writing sections in LLVM's order, so that equal profiles give equal bytes."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from profcore.sample.encoding import FunctionWriter, encode_numbers, encode_strings, encode_summary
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
from profcore.sample.model import Context, Function, discriminator_of, offset_of
from profcore.sample.names import Order, hash_of
from profcore.sample.options import SampleOptions
from profcore.sample.profile import SampleProfile
from profcore.sample.sniff import MAGICS, WRITTEN_VERSION
from profcore.wire.leb128 import encode_uleb

Records = list[tuple[Context, Function]]


class _Draft(NamedTuple):
    kind: int
    data: bytes
    flags: dict[str, bool]


def write(profile: SampleProfile, options: SampleOptions) -> Iterator[bytes]:
    listed, stored = _Writer(profile, options).sections()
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
    def __init__(self, profile: SampleProfile, options: SampleOptions) -> None:
        self.profile = profile
        self.traits = profile.traits
        self.options = options
        self.order = Order(profile.names)
        self.records = self.order.functions(profile.functions)
        if self.traits.context_sensitive:
            self.contexts = sorted(profile.functions, key=self.order.of_context)
            self.index = {context: index for index, context in enumerate(self.contexts)}
        else:
            self.contexts = []
            self.index = {key: self.order.index[key[0][0]] for key in profile.functions}
        # In the order in which they lie in memory, which is quicker than that of the file.
        encode = FunctionWriter(self.order, options.write_vtables).encode
        self.encoded = {
            self.index[key]: encode(f, self.index[key]) for key, f in profile.functions.items()
        }

    def sections(self) -> tuple[list[_Draft], list[_Draft]]:
        """As the table lists them, which is the order of reading, and as the file stores them."""
        first = [self._summary(), self._names()]
        if self.traits.context_sensitive or not self.options.split_layout:
            first.append(self._contexts())
        symbols = _Draft(SYMBOLS, encode_strings(sorted(self.profile.symbols)), {})
        metadata = self._metadata()
        if not self.options.split_layout:
            offsets, functions = self._functions(self.records, flat=False)
            listed, stored = [offsets, functions, symbols], [functions, symbols, offsets]
        else:
            nested = self._functions([r for r in self.records if r[1].inlinees], flat=False)
            flat = self._functions([r for r in self.records if not r[1].inlinees], flat=True)
            listed, stored = [*nested, *flat, symbols], [*nested[::-1], *flat[::-1], symbols]
        return [*first, *listed, metadata], [*first, *stored, metadata]

    def _summary(self) -> _Draft:
        flags = {
            "partial": self.traits.partial,
            "context": self.traits.context_sensitive,
            "preInlined": self.traits.preinlined,
            "fs-discriminator": self.traits.flow_sensitive,
            "vtables": self.options.write_vtables,
        }
        return _Draft(SUMMARY, encode_summary(self.profile.summary), flags)

    def _names(self) -> _Draft:
        names, hashed = self.order.names, self.options.use_md5
        if hashed:
            table = struct.pack(f"<{len(names)}Q", *map(hash_of, names))
        else:
            table = encode_strings(names)
        unique = self.traits.unique_suffixes if hashed else self.profile.has_unique_suffixes
        flags = {"md5": hashed, "fixlenmd5": hashed, "uniq": unique}
        return _Draft(NAMES, encode_uleb(len(names)) + table, flags)

    def _contexts(self) -> _Draft:
        numbers = [len(self.contexts)]
        for context in self.contexts:
            numbers.append(len(context))
            for name, place in context:
                numbers += (self.order.index[name], offset_of(place), discriminator_of(place))
        return _Draft(CONTEXTS, encode_numbers(numbers), {})

    def _functions(self, chosen: Records, *, flat: bool) -> tuple[_Draft, _Draft]:
        """Their offsets, then themselves."""
        payload, starts = bytearray(), []
        for context, _ in chosen:
            index = self.index[context]
            starts.append((index, len(payload)))
            payload += self.encoded.pop(index)
        ordered = self.traits.context_sensitive  # The compiler loads a context's callees in a run.
        if ordered:
            starts.sort()
        table = encode_uleb(len(starts)) + b"".join(map(encode_numbers, starts))
        return (
            _Draft(OFFSETS, table, {"flat": flat, "ordered": ordered}),
            _Draft(FUNCTIONS, bytes(payload), {"flat": flat}),
        )

    def _metadata(self) -> _Draft:
        checksums = self.traits.probe_based
        attributes = self.traits.context_sensitive or self.traits.preinlined
        numbers: list[int] = []

        def describe(function: Function) -> None:
            if checksums:
                numbers.append(function.checksum)
            if attributes:
                numbers.append(function.attributes)
            if not self.traits.context_sensitive:
                numbers.append(len(function.inlinees))
                for (place, name), inlinee in self.order.inlinees(function):
                    numbers.extend((offset_of(place), discriminator_of(place)))
                    numbers.append(self.order.index[name])
                    describe(inlinee)

        for context, function in self.records if checksums or attributes else ():
            numbers.append(self.index[context])
            describe(function)
        return _Draft(METADATA, encode_numbers(numbers), {"probe": checksums, "attr": attributes})
