"""The counters' descriptions that `-profile-correlate=debug-info` leaves in the debug info."""

from __future__ import annotations

from collections import defaultdict

from profcore.binary.dwarf import constants as dw
from profcore.binary.dwarf.forms import BYTES, NUMBER, uleb
from profcore.binary.dwarf.model import ProfileVariable
from profcore.binary.dwarf.units import Entry, Unit


def profile_variables(unit: Unit) -> list[ProfileVariable]:
    annotations: defaultdict[int, dict[str | None, Entry]] = defaultdict(dict)
    for offset, parent, abbreviation in zip(
        *unit.walk({dw.TAG_VARIABLE, dw.TAG_LLVM_ANNOTATION}), strict=True
    ):
        if parent and abbreviation.tag == dw.TAG_LLVM_ANNOTATION:
            entry = unit.entry(offset)
            annotations[parent][unit.string(entry, dw.AT_NAME)] = entry
    found = []
    for variable, notes in annotations.items():
        if not notes.keys() >= {"Function Name", "CFG Hash", "Num Counters"}:
            continue
        name = unit.string(notes["Function Name"], dw.AT_CONST_VALUE)
        cfg_hash, counters = _number(notes["CFG Hash"]), _number(notes["Num Counters"])
        address = _address(unit, unit.entry(variable))
        if name and cfg_hash is not None and counters is not None and address is not None:
            found.append(ProfileVariable(name, cfg_hash, counters, address))
    return found


def _number(annotation: Entry) -> int | None:
    if annotation.meanings.get(dw.AT_CONST_VALUE) != NUMBER:
        return None
    return int(annotation.values[dw.AT_CONST_VALUE]) % (1 << 64)


def _address(unit: Unit, variable: Entry) -> int | None:
    if variable.meanings.get(dw.AT_LOCATION) != BYTES:
        return None
    expression = variable.values[dw.AT_LOCATION]
    if expression[0] == dw.OP_ADDR:
        return int.from_bytes(expression[1 : 1 + unit.encoding.address_size], unit.encoding.order)
    if expression[0] in (dw.OP_ADDRX, dw.OP_GNU_ADDR_INDEX):
        return unit.indexed_address(uleb(expression, 1)[0])
    return None
