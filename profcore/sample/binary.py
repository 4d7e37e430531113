"""Plain binary, and the compact binary of LLVM 16 and older."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from profcore.errors import TruncatedFile
from profcore.sample.decoding import FunctionReader, read_hashed_names, read_names, read_summary
from profcore.sample.model import Traits
from profcore.sample.names import Order
from profcore.sample.profile import DecodedProfile, SampleProfile
from profcore.sample.sniff import MAGICS, WRITTEN_VERSION
from profcore.wire.cursor import Cursor
from profcore.wire.leb128 import encode_uleb

if TYPE_CHECKING:
    from profcore.sample.table import SampleTable


def read(data: bytes) -> SampleProfile:
    cursor = Cursor(data, len(MAGICS["binary"]))
    cursor.uleb("the version")
    summary = read_summary(cursor)
    if data.startswith(MAGICS["compact"]):
        names = read_hashed_names(cursor)
        size = cursor.u64("the offset of the function table") - cursor.offset
    else:
        names = read_names(cursor)
        size = cursor.left
    functions = FunctionReader(names).read([cursor.take(size, "the functions")])
    # Nothing else marks the end, so a file cut between two functions would pass.
    if len(functions) < summary.functions and len(set(names)) == len(names):
        raise TruncatedFile(
            f"truncated: {len(functions):,} of {summary.functions:,} functions are there"
        )
    profile = DecodedProfile(functions, Traits())
    profile.summary = summary
    return profile


def write(profile: SampleProfile, table: SampleTable) -> Iterator[bytes]:
    """`table` has the profile's records."""
    from profcore.sample.encoding import RecordEncoder, encode_strings, encode_summary  # numpy.

    order = Order(profile.names)
    yield MAGICS["binary"] + encode_uleb(WRITTEN_VERSION) + encode_summary(profile.summary)
    yield encode_uleb(len(order.names)) + encode_strings(order.names)
    encoder = RecordEncoder(table, order, [order.index[name] for (name, _), *_ in table.contexts])
    bodies = encoder.bodies()
    yield from map(bodies.__getitem__, encoder.file_order())
