"""Give a profile's samples the names that remapping rules find for them in today's binaries."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from profcore.binary.remapping import Remapping
from profcore.errors import LimitExceeded, MalformedFile
from profcore.place.samples.functions import key_of
from profcore.sample.profile import SampleProfile

if TYPE_CHECKING:
    from profcore.binary import Binary


def remapped(
    profile: SampleProfile, remapping: Remapping, binaries: Iterable[Binary]
) -> SampleProfile:
    symbols: set[str] = set()
    for binary in binaries:
        with suppress(MalformedFile, LimitExceeded):  # A damaged binary is no candidate.
            if binary.dwarf:  # Only this names the functions that are always inlined.
                symbols.update(each.symbol for each in binary.dwarf.functions())
                symbols.update(each.name for each in binary.symbols)
    old_names = {*profile.names, *profile.symbols}
    new_keys = remapping.renames(set(map(key_of, old_names)), set(map(key_of, symbols)))
    renames = {name: new_keys[key_of(name)] for name in old_names if key_of(name) in new_keys}
    return profile.with_names(renames) if renames else profile
