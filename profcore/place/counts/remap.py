"""Give a profile's counts the names that remapping rules find for them in today's binaries."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from profcore.binary.remapping import Remapping
from profcore.errors import LimitExceeded, MalformedFile
from profcore.instr.model import Record, ValueKind
from profcore.instr.profile import InstrProfile, RecordList
from profcore.wire.names import decode_name, guid_of

if TYPE_CHECKING:
    from profcore.binary import Binary


def remapped(
    profile: InstrProfile, remapping: Remapping, binaries: Iterable[Binary]
) -> InstrProfile:
    new_names: set[str] = set()
    for binary in binaries:
        with suppress(MalformedFile, LimitExceeded):  # A damaged binary is no candidate.
            for names in binary.coverage.names.by_unit():
                new_names.update(map(decode_name, names))
    records = list(profile)
    if not (renames := remapping.renames({record.name for record in records}, new_names)):
        return profile
    guids = {guid_of(old): guid_of(new) for old, new in renames.items()}
    copy = RecordList((_renamed(record, renames, guids) for record in records), profile.flags)
    copy.indexed_version, copy.raw_version = profile.indexed_version, profile.raw_version
    copy.binary_ids, copy.vtable_names = profile.binary_ids, profile.vtable_names
    return copy


def _renamed(record: Record, names: Mapping[str, str], guids: Mapping[int, int]) -> Record:
    sites = list(record.sites)
    sites[ValueKind.CALL_TARGET] = tuple(
        tuple((guids.get(target, target), count) for target, count in site)
        for site in record.call_sites
    )
    return record._replace(name=names.get(record.name, record.name), sites=tuple(sites))
