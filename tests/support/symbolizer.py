"""llvm-symbolizer as the oracle of our DWARF reader."""

import json
import re
from itertools import pairwise

from tests.support.binaries import binary_at
from tests.support.tools import run


def instructions(path, pattern=r"\w"):
    """The address of the last byte of each instruction that matches, as MemProf records it."""
    listing = run("llvm-objdump-22", "-d", "--no-show-raw-insn", path).stdout
    rows = re.findall(r"^ *([0-9a-f]+):\s+(.*)", listing, re.MULTILINE)
    return [
        int(following, 16) - 1
        for (_, text), (following, _) in pairwise(rows)
        if re.match(pattern, text)
    ]


def call_sites(path):
    return instructions(path, r"call|bl\b")


def llvm_frames(path, addresses):
    """{address: [(symbol, file, line, column, discriminator, declaration file and line)]}"""
    output = run(
        "llvm-symbolizer-22",
        "--no-demangle",
        "--no-debuginfod",
        "--output-style=JSON",
        f"--obj={path}",
        input="".join(f"{address:#x}\n" for address in addresses),
    ).stdout
    keys = "FunctionName FileName Line Column Discriminator StartFileName StartLine".split()
    answers = (json.loads(line)["Symbol"] for line in output.splitlines())
    return {
        address: [tuple(frame[key] for key in keys) for frame in frames]
        for address, frames in zip(addresses, answers, strict=True)
    }


def assert_bulk_agrees(path, addresses):
    """Looking up all addresses at once gives what looking up each does."""
    singly, in_bulk = binary_at(path).dwarf, binary_at(path).dwarf
    assert in_bulk.frames_at(addresses) == {
        address: singly.frames(address) for address in addresses
    }
    for address in addresses[:: len(addresses) // 50 + 1]:
        assert in_bulk.keeps_frame_pointer(address) == singly.keeps_frame_pointer(address)


def differences(path, addresses=None, oracle=None):
    """Return how many frames were compared, and the addresses at which we disagree.

    The oracle names the outermost function from the symbol table, where aliases share an address.
    """
    binary = binary_at(path)
    addresses = addresses or call_sites(oracle or path)
    starts = {}
    for symbol in binary.symbols:
        starts.setdefault(symbol.name, set()).add(symbol.address)
    assert_bulk_agrees(path, addresses)
    compared, wrong = 0, {}
    for address, theirs in llvm_frames(oracle or path, addresses).items():
        frames = binary.dwarf.frames(address)
        ours = [
            (
                f.symbol,
                f.file or "",
                f.line,
                f.column,
                f.discriminator,
                f.decl_file or "",
                f.decl_line or 0,
            )
            for f in frames
        ]
        assert [frame.inlined for frame in frames] == [i < len(ours) - 1 for i in range(len(ours))]
        if not ours and len(theirs) == 1 and not any(theirs[0][2:]):
            continue
        if ours and _same_function(frames[-1], theirs[-1][0], starts):
            ours[-1] = (theirs[-1][0], *ours[-1][1:])
        # It loses a declaration's file where GCC stores that in the abbreviation.
        for n, (mine, other) in enumerate(zip(ours, theirs, strict=False)):
            if other[6] and not other[5]:
                ours[n] = (*mine[:5], "", mine[6])
        compared += len(ours)
        if ours != theirs:
            wrong[hex(address)] = (ours, theirs)
    return compared, wrong


def _same_function(frame, theirs, starts):
    if (ours := frame.symbol) is None:
        return True
    if not frame.linkage_name and re.match(rf"_ZL?{len(ours)}{re.escape(ours)}", theirs):
        return True  # Bare line tables, and GCC for static functions, record only the short name.
    return theirs.startswith(f"{ours}.") or bool(
        starts.get(ours, set()) & starts.get(theirs, set())
    )
