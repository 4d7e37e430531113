"""Joining a raw profile that holds only counters with the records that its binary kept."""

from __future__ import annotations

from dataclasses import replace

from profcore.binary import Binary
from profcore.errors import BinaryNeeded
from profcore.instr.raw.formats import RawFormat
from profcore.instr.raw.header import Correlation
from profcore.instr.raw.parts import RawPart
from profcore.store import Key
from profcore.wire.names import encode_name, md5_64, write_name_chunk


def correlate(part: RawPart, binary: Binary) -> RawPart:
    """`part` with its records. Raises BinaryNeeded if `binary` cannot supply them."""
    other_id = binary.build_id and part.binary_ids and binary.build_id not in part.binary_ids
    size = binary.section_size("__llvm_prf_cnts")
    same_size = size is not None and (
        binary.pads_counters or size == len(part.sections["counters"])
    )
    if other_id or not same_size:
        raise _unfit(part, f"{binary.path} did not write it")
    # Every run of a binary needs the same records, and finding them can take all its debug info.
    key = Key("correlation", (binary,), part.format)
    found = binary.store.get(key, lambda: _correlation(part, binary), size=4 * (size or 0))
    return replace(part, correlation=found)


def _correlation(part: RawPart, binary: Binary) -> Correlation:
    """Mirrors `InstrProfCorrelator::correlateProfileData` in InstrProfCorrelator.cpp."""
    # The binary tells which kind it is. A front-end run lacks the flag for debug info.
    read = _from_sections if binary.has_section("__llvm_covdata") else _from_debug_info
    records, names = read(binary, part.format)
    if not records:
        raise _unfit(part, f"{binary.path} was stripped of their descriptions")
    counters, bitmap = map(binary.section_address, ("__llvm_prf_cnts", "__llvm_prf_bits"))
    return Correlation(records, names, counters or 0, bitmap or 0)


def _from_sections(binary: Binary, _: RawFormat) -> tuple[bytes, bytes]:
    return binary.section("__llvm_covdata") or b"", binary.section("__llvm_covnames") or b""


def _from_debug_info(binary: Binary, raw: RawFormat) -> tuple[bytes, bytes]:
    """The sections that binary correlation would have had."""
    variables = binary.dwarf.profile_variables() if binary.dwarf else []
    names = [encode_name(variable.function) for variable in variables]
    record = raw.record
    records = b"".join(
        record.pack(
            raw.order,
            guid=md5_64(name),
            hash=variable.hash,
            counters=variable.address,
            counters_size=variable.counters,
        )
        for name, variable in zip(names, variables, strict=True)
    )
    return records, write_name_chunk(names)


def _unfit(part: RawPart, reason: str) -> BinaryNeeded:
    error = part.binary_needed()
    return BinaryNeeded(f"{error.cause}, and {reason}", error.path, remedy=error.remedy)
