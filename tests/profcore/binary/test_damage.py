"""Damaged binaries give a result or our own error, which names a file."""

import re
import struct

import pytest

from profcore.errors import LimitExceeded, MalformedFile, ProfileError, UnsupportedVersion
from tests.support.binaries import (
    LLD,
    ask_everything,
    binary_at,
    build_bare,
    build_elf,
    build_macho,
    build_pe,
    with_section,
)
from tests.support.damage import damaged
from tests.support.tools import run

SMALL = ("-ffunction-sections", "-Wl,--gc-sections", "-fpseudo-probe-for-profiling", *LLD)
MUTANTS = 40


def survives(path):
    """Ask everything. Return whether there was an error."""
    try:
        for binary in whole.slices if (whole := binary_at(path)) else ():
            ask_everything(binary)
    except ProfileError as error:
        assert error.path, error  # noqa: PT017
        return True
    return False


def sections_of(path):
    listing = run("llvm-readelf-22", "-SW", path).stdout
    rows = re.findall(r"\] (\.(?:debug|pseudo)\S*) +\w+ +\w+ (\w+) (\w+)", listing)
    return [(int(offset, 16), int(size, 16)) for name, offset, size in rows if "loc" not in name]


def damage_sections(path, app):
    data, errors = path.read_bytes(), 0
    for offset, size in sections_of(path):
        for mutant in damaged(data[offset : offset + size], MUTANTS, seed=offset):
            path.write_bytes(data[:offset] + mutant.ljust(size, b"\xff") + data[offset + size :])
            errors += survives(app)
    assert errors > MUTANTS


def build_small(folder, *flags):
    return build_bare(folder, "x86_64-linux-gnu", *SMALL, *flags)


@pytest.mark.parametrize("version", [4, 5])
def test_damaged_sections(tmp_path, version):
    app = build_small(tmp_path, f"-gdwarf-{version}")
    assert not survives(app)
    damage_sections(app, app)


@pytest.mark.parametrize("version", [4, 5])
def test_a_damaged_package(tmp_path, version):
    app = build_small(tmp_path, f"-gdwarf-{version}", "-gsplit-dwarf")
    run("llvm-dwp-22", "-e", app, "-o", f"{app}.dwp")
    damage_sections(app.with_suffix(".dwp"), app)


@pytest.mark.parametrize("kind", ["elf", "compressed", "mach-o", "pe"])
def test_damaged_containers(tmp_path, kind):
    if kind == "mach-o":
        app = build_macho(tmp_path, "x86_64")
    elif kind == "pe":
        app = build_pe(tmp_path, "x86_64", "-gdwarf", link=["/debug:dwarf", "/build-id"])
    else:
        app = build_small(tmp_path, "-g", *["-gz=zstd"] * (kind == "compressed"))
    errors = 0
    for mutant in damaged(app.read_bytes(), 4 * MUTANTS):
        app.write_bytes(mutant)
        errors += survives(app)
    assert errors > 10


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return build_elf(tmp_path_factory.mktemp("host"), "-gdwarf-4", "-ffunction-sections")


def crafted(host, folder, abbreviations, entries, version=4, **others):
    """A unit that covers `main`. Its root has abbreviation 1; `entries` start at byte 28."""
    main = next(symbol.address for symbol in binary_at(host).symbols if symbol.name == "main")
    body = struct.pack("<HIBBQQ", version, 0, 8, 1, main, 1) + entries.replace(
        b"<<main>>", struct.pack("<Q", main)
    )
    root = b"\x01\x11\x01\x11\x01\x12\x07\0\0"
    sections = {"info": struct.pack("<I", len(body)) + body, "abbrev": root + abbreviations + b"\0"}
    for name, content in {**sections, **others}.items():
        host = with_section(host, f".debug_{name}", content, folder / "app")
    return lambda: binary_at(host).dwarf.frames(main)


@pytest.mark.parametrize("attribute", [b"\x31", b"\x47"], ids=["origin", "specification"])
def test_a_cycle_of_references(host, tmp_path, attribute):
    function = b"\x02\x2e\x00\x11\x01\x12\x0b" + attribute + b"\x11\0\0"
    frames = crafted(host, tmp_path, function, b"\x02<<main>>\x01\x27\x02<<main>>\x01\x1c")
    with pytest.raises(MalformedFile, match="cycle") as caught:
        frames()
    assert caught.value.path == tmp_path / "app"


def test_endless_inlining(host, tmp_path):
    shapes = b"\x02\x2e\x01\x11\x01\x12\x0b\0\0\x03\x1d\x01\x11\x01\x12\x0b\0\0"
    frames = crafted(host, tmp_path, shapes, b"\x02<<main>>\x01" + b"\x03<<main>>\x01" * 1500)
    assert len(frames()) == 1501
    frames = crafted(host, tmp_path, shapes, b"\x02<<main>>\x01" + b"\x03<<main>>\x01" * 5000)
    with pytest.raises(LimitExceeded, match="depth of inlining"):
        frames()


def test_one_long_range_list_for_every_function(host, tmp_path):
    ranges = struct.pack("<QQ", 1, 2) * 20_000 + bytes(16)
    frames = crafted(host, tmp_path, b"\x02\x2e\x00\x55\x0b\0\0", b"\x02\0" * 20_000, ranges=ranges)
    with pytest.raises(LimitExceeded, match="debug_ranges"):
        frames()


def test_a_future_version_is_named(host, tmp_path):
    with pytest.raises(UnsupportedVersion, match="DWARF version 6"):
        crafted(host, tmp_path, b"", b"", version=6)()
