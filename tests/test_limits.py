"""Small files that ask for too much are refused by name, under a 2 GB cap on memory."""

import shutil
import struct
import zlib
from functools import cache

import pytest

from profcore.wire.leb128 import encode_uleb
from tests.fuzz.targets import RUNS, SEEDS, elf_sections
from tests.support.tools import proflens
from tests.support.workspaces import write

resource = pytest.importorskip("resource")
GIB = 1 << 30


def capped(*arguments, **options):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2_000_000_000, 2_000_000_000))

    return proflens(*arguments, preexec_fn=cap, timeout=120, **options)


@cache
def zeros(size):
    """A zlib stream of one mebibyte, repeated."""
    stream = zlib.compressobj(9, wbits=-15)
    block = stream.compress(bytes(1 << 20)) + stream.flush(zlib.Z_FULL_FLUSH)
    checksum = (size % 65521) << 16 | 1
    return b"\x78\xda" + block * (size >> 20) + stream.flush() + checksum.to_bytes(4)


def packed_samples(announced, real):
    """The example's samples, with zeros for their compressed names."""
    data = bytearray((RUNS / "production.afdo").read_bytes())
    entries = range(18, 18 + 32 * struct.unpack_from("<Q", data, 10)[0], 32)
    names = next(at for at in entries if data[at] == 2)
    section = encode_uleb(announced) + encode_uleb(len(zeros(real))) + zeros(real)
    struct.pack_into("<3Q", data, names + 8, 1, len(data), len(section))
    return bytes(data) + section


def with_word(path, offset, value):
    data = path.read_bytes()
    return data[:offset] + struct.pack("<Q", value) + data[offset + 8 :]


def nested_samples():
    return "main:1:1\n" + "".join(f"{' ' * depth}1: f:1\n" for depth in range(1, 3000))


def doubling_yaml():
    rows = (f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
    return "---\nHeapProfileRecords: &a0 []\n" + "".join(rows)


PROFILES = {
    "announced too large": lambda: packed_samples(4 * GIB, 4 * GIB),
    "larger than announced": lambda: packed_samples(100, 4 * GIB),
    "at the very limit": lambda: packed_samples(GIB, GIB),
    "records": lambda: with_word(RUNS / "long.profraw", 24, 1 << 40),
    "counters": lambda: with_word(RUNS / "long.profraw", 40, 1 << 60),
    "heap segments": lambda: with_word(RUNS / "search.memprofraw", 48, 1 << 40),
    "counters in text": lambda: ":ir\nmain\n1\n1000000000000\n1\n",
    "inlinees": nested_samples,
    "yaml aliases": doubling_yaml,
    "yaml nesting": lambda: "---\nHeapProfileRecords: " + "[" * 100_000,
}


@pytest.mark.parametrize("name", PROFILES)
def test_a_profile(tmp_path, name):
    path = write(tmp_path / "greedy.prof", PROFILES[name]())
    error = capped("merge", path, "-o", tmp_path / "out", status=1).stderr
    assert error.startswith(f"error: {path}")
    assert "[unknown-format]" not in error
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("size", [GIB, 4 * GIB])
def test_a_binary(tmp_path, size):
    elf = bytearray((SEEDS / "probes.elf").read_bytes())
    header = elf_sections(bytes(elf))[".debug_info"]
    section = struct.pack("<IIQQ", 1, 0, size, 1) + zeros(size)
    struct.pack_into("<4Q", elf, header + 8, 0x800, 0, len(elf), len(section))  # SHF_COMPRESSED
    path = write(tmp_path / "app", bytes(elf) + section)
    shutil.copy(SEEDS / "contexts.afdo", tmp_path)
    assert f"{path.name}: " in (status := capped("status", "--root", tmp_path).stdout)
    # At the very limit, the zeros fit in memory under some Pythons, and are then no DWARF.
    assert "[limit-exceeded]" in status or (size == GIB and "version 0" in status)
