"""What the function hashes of a front-end profile show of the compiler that made them.

See `PGOHash` in clang's CodeGenPGO.cpp. A function with up to ten statements of interest lists
them in its hash, 6 bits for each, in every release. A longer one gets an MD5, whose top 4 bits
clang 22 and later clear. rustc makes 64-bit hashes of its own, whichever LLVM it uses.
"""

from __future__ import annotations

import numpy as np

from profcore.instr.model import Flags, Hashes
from profcore.wire.arrays import Array, Ragged

_NARROW_BITS = 60
_STATEMENT_BITS, _LAST_STATEMENT = 6, 32
_SHORTEST_MD5_BITS = 40  # One in a million is shorter.
_MOST_NARROW_BY_CHANCE = 8  # One in 16 of rustc's hashes is narrow.
_LEGACY_RUST_ENDING = 20  # `17h`, 16 hexadecimal digits and `E`.


def classify_hashes(flags: Flags, hashes: Array, names: Ragged) -> Hashes:
    if Flags.IR in flags or not len(hashes):
        return Hashes.ANY_CLANG
    wide = hashes >> _NARROW_BITS != 0
    narrow = ~wide & ~_lists_statements(hashes)
    if not wide.any() and narrow.sum() > _MOST_NARROW_BY_CHANCE:
        return Hashes.NARROW
    is_rust, is_mangled = _manglings(names)
    if is_rust.any():
        # A plain name with an MD5 may be a C function's, or a `#[no_mangle]` Rust function's.
        if (is_rust | (~is_mangled & (wide | narrow))).all():
            return Hashes.RUSTC
        wide, narrow = wide & ~is_rust, narrow & ~is_rust
        if wide.sum() <= narrow.sum():
            wide &= is_mangled
    return Hashes.WIDE if wide.any() else Hashes.NARROW if narrow.any() else Hashes.ANY_CLANG


def _lists_statements(hashes: Array) -> Array:
    """Which hashes are too short for an MD5, or have a statement's code in every 6 bits."""
    lists: Array = hashes >> _SHORTEST_MD5_BITS == 0
    rows = np.flatnonzero(~lists)
    rest = hashes[rows]
    while len(rows):
        valid = np.flatnonzero((rest & (1 << _STATEMENT_BITS) - 1) - 1 < _LAST_STATEMENT)
        rows, rest = rows[valid], rest[valid] >> _STATEMENT_BITS
        lists[rows[rest == 0]] = True
    return lists


def _manglings(names: Ragged) -> tuple[Array, Array]:
    """Which names are mangled by rustc, in either of its schemes, and which as C++ is."""
    data, starts, sizes = names.spans(np.arange(len(names.sizes)))

    def holds(text: bytes, rows: Array, at: Array) -> Array:
        """Those of `rows` whose name has `text` at `at`."""
        for offset, byte in enumerate(text):
            rows = rows[data[at[rows] + offset] == byte]
        return rows

    is_rust, is_mangled = np.zeros((2, len(sizes)), bool)
    rows = np.flatnonzero(sizes > 3)
    is_mangled[holds(b"_Z", rows, starts)] = True
    v0 = holds(b"_R", rows, starts)
    is_rust[v0[np.isin(data[starts[v0] + 2], tuple(b"INCMXY"))]] = True
    rows, ends = np.flatnonzero(is_mangled & (sizes > _LEGACY_RUST_ENDING)), starts + sizes
    is_rust[holds(b"E", holds(b"17h", rows, ends - _LEGACY_RUST_ENDING), ends - 1)] = True
    return is_rust, is_mangled
