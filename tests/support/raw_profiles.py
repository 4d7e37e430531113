"""Raw profiles that no compiler here can make. This shares no table with the reader."""

import struct
from hashlib import md5

from profcore.instr.model import NO_SITES, Record
from tests.support.tools import REPOSITORY

FIXTURES = REPOSITORY / "tests/fixtures/instr"
COUNTERS, BITMAP, UNIFORM, NAMES, DATA, CODE = (0x10000 * n for n in range(1, 7))

HEADERS = {
    1: "records counters names counters_at names_at",
    4: "records counters names counters_at names_at kinds",
    5: "records _ counters pad names counters_at names_at kinds",
    7: "ids records _ counters pad names counters_at names_at kinds",
    8: "ids records _ counters pad names counters_at names_at kinds",
    9: "ids records _ counters pad bitmap bitmap_pad names counters_at bitmap_at names_at kinds",
    10: "ids records _ counters pad bitmap bitmap_pad names counters_at bitmap_at names_at "
    "_ _ kinds",
    11: "ids records _ counters pad bitmap bitmap_pad uniform _ uniform_at names counters_at "
    "bitmap_at names_at _ _ kinds",
}
OLD = "Q:guid Q:hash P:counters P:function P:_ I:size H:calls H:sizes"
RECORDS = {
    1: "I:name_size I:size Q:hash P:name P:counters",
    **dict.fromkeys((4, 5, 7, 8), OLD),
    9: "Q:guid Q:hash P:counters P:bitmap P:function P:_ I:size H:calls H:sizes I:bitmap_size",
    10: "Q:guid Q:hash P:counters P:bitmap P:function P:_ I:size H:calls H:sizes H:_ H:_ "
    "I:bitmap_size",
    11: "Q:guid Q:hash P:counters P:uniform P:bitmap P:function P:_ I:size H:calls H:sizes H:_ H:_ "
    "I:bitmap_size",
}


def guid(name):
    return int.from_bytes(md5(name.encode()).digest()[:8], "little")


def record(name, *counts, hash=1, bitmap=b"", calls=(), sizes=(), vtables=(), uniformity=b""):
    """Each site is a list of (value, count) pairs, in which a name stands for its GUID."""
    sites = tuple(
        tuple(tuple((guid(v) if isinstance(v, str) else v, n) for v, n in site) for site in kind)
        for kind in (calls, sizes, vtables)
    )
    return Record(name, hash, counts, bitmap, sites, uniformity)


def padded(data):
    return data + bytes(-len(data) % 8)


def raw_profile(records, version=10, bits=64, order="<", *, flags=0, uniform=(), slide=0):
    """`uniform` has a count for each counter. `slide` moves the code, as in a PIE."""

    def pack(codes, *values):
        return struct.pack(order + codes.replace("P", "Q" if bits == 64 else "I"), *values)

    addresses = {guid(r.name): CODE + slide + 16 * n for n, r in enumerate(records)}
    data = counters = bitmap = names = values = b""
    for each in records:
        base = DATA + len(data) if version >= 8 else 0
        fields = {
            "_": 0,
            "guid": guid(each.name),
            "hash": each.hash,
            "name": NAMES + len(names),
            "name_size": len(each.name),
            "size": len(each.counts),
            "counters": (COUNTERS + len(counters) - base) % 2**bits,
            "uniform": (UNIFORM + len(counters) - base) % 2**bits if uniform else 0,
            "bitmap": (BITMAP + len(bitmap) - base) % 2**bits,
            "bitmap_size": len(each.bitmap),
            "function": addresses[guid(each.name)],
            "calls": len(each.sites[0]),
            "sizes": len(each.sites[1]),
        }
        layout = (field.split(":") for field in RECORDS[version].split())
        data += padded(b"".join(pack(code, fields[name]) for code, name in layout))
        counters += pack(f"{len(each.counts)}Q", *each.counts)
        bitmap += each.bitmap
        names += each.name.encode()
        values += _value_block(each, addresses, pack) if each.sites != NO_SITES else b""
    if version > 1 and records:
        joined = "\x01".join(each.name for each in records).encode()
        names = bytes([len(joined) & 127 | 128, len(joined) >> 7, 0]) + joined
    ids = pack("Q", 3) + padded(b"abc") if version >= 7 else b""
    base = DATA if version >= 8 else 0
    header = {
        "_": 0,
        "ids": len(ids),
        "records": len(records),
        "counters": len(counters) // 8,
        "pad": 16 if version >= 5 else 0,
        "bitmap": len(bitmap),
        "bitmap_pad": -len(bitmap) % 8,
        "uniform": len(uniform),
        "names": len(names),
        "counters_at": (COUNTERS - base) % 2**bits,
        "bitmap_at": (BITMAP - base) % 2**bits,
        "uniform_at": (UNIFORM - base) % 2**bits,
        "names_at": NAMES,
        "kinds": 2 if version >= 10 else 1,
    }
    magic = 0xFF6C70726F667281 if bits == 64 else 0xFF6C70726F665281
    words = [magic, flags | version, *map(header.get, HEADERS[version].split())]
    sections = [pack(f"{len(words)}Q", *words), ids, data, counters, bytes(header["pad"]), bitmap]
    sections += [pack(f"{len(uniform)}Q", *uniform), names, values]
    return b"".join(map(padded, sections))


def _value_block(each, addresses, pack):
    body, kinds = b"", 0
    for kind, sites in enumerate(each.sites):
        if sites:
            kinds += 1
            body += padded(pack("II", kind, len(sites)) + bytes(map(len, sites)))
            for value, count in (pair for site in sites for pair in site):
                body += pack("QQ", value if kind else addresses.get(value, 8), count)
    return pack("II", 8 + len(body), kinds) + body
