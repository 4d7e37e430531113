"""Which binary each module of a raw heap profile was loaded from."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from profcore.binary import Binary
from profcore.errors import BinaryNeeded
from profcore.heap.raw import RawHeapProfile, Segment

_PAGE = 4096
# Without frame pointers, a stack may hold a few words that are not return addresses.
_LEAST_SHARE_OF_CALLS = 0.95
_RUNTIME_LIBRARY = re.compile(
    r"ld-|libclang_rt|lib(c|m|dl|rt|pthread|resolv|gcc_s|atomic|unwind|(std)?c\+\+(abi)?)\.so"
)
_SYSTEM_FOLDERS = ("/usr/lib", "/usr/lib64", "/usr/lib/x86_64-linux-gnu")


class Module(NamedTuple):
    """An address with `start < address <= end` was linked at `address - bias`."""

    start: int
    end: int
    bias: int
    binary: Binary


def modules_of(raw: RawHeapProfile, binaries: Sequence[Binary]) -> list[Module]:
    """The segments whose binary is among `binaries`. The program's own comes first."""
    modules = []
    for segment in raw.segments:
        if segment.build_id:
            copies = [binary for binary in binaries if binary.build_id == segment.build_id]
            fitting = [Module(segment.start, segment.end, segment.offset, b) for b in copies]
        else:
            fitting = [module for b in binaries if (module := _fitted(raw, segment, b))]
        if fitting:
            modules.append(next((m for m in fitting if m.binary.dwarf), fitting[0]))
    if not modules or not (has_program(raw, modules) or any(map(_is_instrumented, modules))):
        raise program_needed(raw, binaries)
    return modules


def has_program(raw: RawHeapProfile, modules: Sequence[Module]) -> bool:
    return modules[0].start == raw.segments[0].start


def program_needed(raw: RawHeapProfile, offered: Sequence[Binary]) -> BinaryNeeded:
    if raw.main_build_id:
        cause = f"needs the binary with build id {raw.main_build_id.hex()}"
        if len(offered) == 1:
            its = offered[0].build_id
            cause += f", but {offered[0].path} has {its.hex() if its else 'none'}"
    elif offered:
        names = ", ".join(str(binary.path) for binary in offered[:3])
        cause = f"names no build id, and its addresses do not fit the code of {names}"
    else:
        cause = "names no build id, so its binary must be named"
    return BinaryNeeded(cause, raw.file.path)


def absent_libraries(binaries: Sequence[Binary]) -> list[str]:
    """Those that a run's binaries link, but that are neither among them nor the system's."""
    if any(binary.is_debug_file for binary in binaries):  # It does not say what it stands for.
        return []
    needed = {os.path.basename(name) for binary in binaries for name in binary.linkage.needed}
    present = {name for binary in binaries for name in (binary.path.name, binary.linkage.name)}
    return sorted(
        name
        for name in needed - present
        if not _RUNTIME_LIBRARY.match(name)
        and not any(os.path.exists(f"{folder}/{name}") for folder in _SYSTEM_FOLDERS)
    )


def _is_instrumented(module: Module) -> bool:
    return module.binary.is_debug_file or module.binary.uses_memprof


def _fitted(raw: RawHeapProfile, segment: Segment, binary: Binary) -> Module | None:
    """With no build id, the code must have the right size, and calls in the right places."""
    if binary.format != "elf" or (raw.has_build_ids and binary.build_id):
        return None
    for code in binary.code_segments:
        low, high = code.address, code.address + code.size
        if not raw.has_build_ids:  # These versions record whole pages.
            low, high = low - low % _PAGE, high + -high % _PAGE
        module = Module(segment.start, segment.end, segment.start - low, binary)
        if (
            segment.end - segment.start == high - low
            and (binary.position_independent or not module.bias)
            and _holds_calls(raw, module)
        ):
            return module
    return None


def _holds_calls(raw: RawHeapProfile, module: Module) -> bool:
    binary = module.binary
    text, start = binary.section(".text"), binary.section_address(".text")
    if text is None or start is None or binary.architecture != "x86_64":
        return binary.is_debug_file or binary.uses_memprof
    addresses = {address for stack, _ in raw.contexts() for address in stack}
    # The runtime records the last byte of each call.
    ends = [a - module.bias - start + 1 for a in addresses if module.start < a <= module.end]
    calls = [_ends_in_call(text[end - 7 : end]) for end in ends if 7 <= end <= len(text)]
    if not calls:
        return binary.uses_memprof
    return sum(calls) >= _LEAST_SHARE_OF_CALLS * len(calls)


def _ends_in_call(code: bytes) -> bool:
    """x86-64 calls are E8 with a 4-byte target, or FF /2 with 0, 1, 2, 4 or 5 more bytes."""
    return code[-5] == 0xE8 or any(
        code[-size] == 0xFF and code[1 - size] >> 3 & 7 == 2 for size in (2, 3, 4, 6, 7)
    )
