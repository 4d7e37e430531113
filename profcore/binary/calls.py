"""Find the calls in x86 and AArch64 code, tail calls included, without a disassembler.

On x86 we look at every byte that could start a call. Other bytes hardly ever spell the exact
distance to a function, so direct calls are reliable. Some of the indirect calls are imagined.
"""

from __future__ import annotations

import re
import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from profcore.binary.image import Image, Symbol

_X86 = re.compile(
    rb"(?:(?P<call>\xe8)|\xe9|\x0f[\x80-\x8f])(?=(?P<far>.{4}))"  # call, jmp, jcc
    rb"|[\xeb\x70-\x7f](?=(?P<near>.))"  # Short jmp and jcc.
    rb"|\xff(?=[\x10-\x17\x20-\x27\x50-\x57\x60-\x67\x90-\x97\xa0-\xa7\xd0-\xd7\xe0-\xe7])",
    re.DOTALL,
)
_LONGEST_CALL = 6  # In bytes, of a direct one.
# AArch64's direct branches: the mask and value of the opcode, and the distance's position and bits.
_BL = 0xFC00_0000, 0x9400_0000, 0, 26
_BRANCHES = (
    _BL,
    (0xFC00_0000, 0x1400_0000, 0, 26),  # b
    (0xFF00_0000, 0x5400_0000, 5, 19),  # b.cond
    (0x7E00_0000, 0x3400_0000, 5, 19),  # cbz, cbnz
    (0x7E00_0000, 0x3600_0000, 5, 14),  # tbz, tbnz
)
_REGISTER_BRANCH_MASK, _REGISTER_BRANCH = 0xFEDF_0000, 0xD61F_0000  # br, blr


class Call(NamedTuple):
    address: int
    # The symbols at its target. There are none for an indirect call, or one into another library.
    callees: Sequence[str]


class Calls:
    def __init__(self, image: Image, symbols: Iterable[Symbol]) -> None:
        self._image = image
        self._code = image.code_span()
        self._names: dict[int, list[str]] = defaultdict(list)
        for symbol in symbols:
            self._names[symbol.address].append(symbol.name)
        scanners: dict[str, Callable[[bytes, int], Iterator[Call]]]
        scanners = {"x86_64": self._x86, "i386": self._x86, "aarch64": self._aarch64}
        self._scan = scanners.get(image.architecture) if image.role == "program" else None

    @property
    def are_known(self) -> bool:
        """False for other processors, and for a debug file, which holds no code."""
        return self._scan is not None

    def within(self, spans: Iterable[tuple[int, int]]) -> Iterator[Call]:
        """The calls in these ranges of addresses. Each must start at an instruction."""
        if not self._scan:
            return
        in_file = {
            start: range(start + shift, end + shift)
            for start, end in spans
            for segment in self._image.code_segments
            if segment.address <= start < end <= segment.address + segment.size
            for shift in [segment.offset - segment.address]
        }
        contents = self._image.file.read_all([*in_file.values()], "a function's code")
        for start, code in zip(in_file, contents, strict=True):
            yield from self._scan(code, start)

    def callees_at(self, address: int) -> Sequence[str]:
        """Those of the call instruction at `address`."""
        calls = self.within([(address, address + _LONGEST_CALL)])
        return next((call.callees for call in calls if call.address == address), ())

    def _x86(self, code: bytes, start: int) -> Iterator[Call]:
        end_of_last = 0
        for match in _X86.finditer(code):
            if match.start() < end_of_last:
                continue
            address = start + match.start()
            if not (distance := match["far"] or match["near"]):
                yield Call(address, ())
                continue
            end = match.end() + len(distance)
            target = start + end + int.from_bytes(distance, "little", signed=True)
            if target in self._names:
                end_of_last = end if match["far"] else 0
                yield Call(address, self._names[target])
            elif match["call"] and target in self._code:
                yield Call(address, ())

    def _aarch64(self, code: bytes, start: int) -> Iterator[Call]:
        for number, (word,) in enumerate(struct.iter_unpack("<I", code[: len(code) & ~3])):
            address = start + 4 * number
            if word & _REGISTER_BRANCH_MASK == _REGISTER_BRANCH:
                yield Call(address, ())
            for branch in _BRANCHES:
                mask, opcode, position, bits = branch
                if word & mask == opcode:
                    distance = word >> position & (1 << bits) - 1
                    target = address + 4 * (distance - (distance >> bits - 1 << bits))
                    if target in self._names or branch is _BL:
                        yield Call(address, self._names.get(target, ()))
