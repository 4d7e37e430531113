"""ELF, Mach-O and PE headers against LLVM's tools, and separate debug files."""

import os
import re
import shutil
import uuid

import pytest

from profcore.errors import FileChanged, TruncatedFile
from tests.support.binaries import (
    LLD,
    binary_at,
    build_bare,
    build_elf,
    build_macho,
    build_pe,
)
from tests.support.builds import COVERAGE
from tests.support.tools import run


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return build_elf(tmp_path_factory.mktemp("elf"), "-g", "-Wl,--build-id=0xc0ffee1234", *COVERAGE)


def dumped(path, section):
    listing = run("llvm-objdump-22", "-s", f"--section={section}", path).stdout
    rows = re.findall(r"^ ([0-9a-f]+) (.{35})", listing, re.MULTILINE)
    return int(rows[0][0], 16), bytes.fromhex("".join(text for _, text in rows))


def assert_section(binary, name, stored_name=None, path=None):
    expected = dumped(path or binary.path, stored_name or name)
    assert (binary.section_address(name), binary.section(name)) == expected
    assert binary.section_size(name) == len(expected[1])


def assert_symbols(binary, count, prefix=""):
    rows = (row.split() for row in run("llvm-nm-22", binary.path).stdout.splitlines())
    listed = {(row[2].removeprefix(prefix), int(row[0], 16)) for row in rows if len(row) == 3}
    assert {symbol[:2] for symbol in binary.symbols} <= listed
    assert len(binary.symbols) >= count
    main = next(symbol.address for symbol in binary.symbols if symbol.name == "main")
    assert any(0 <= main - s.address < s.size for s in binary.code_segments)


def test_an_elf_program(app):
    binary = binary_at(app)
    assert (binary.format, binary.architecture, binary.slices) == ("elf", "x86_64", (binary,))
    assert (binary.build_id.hex(), binary.clang_major) == ("c0ffee1234", 22)
    assert (binary.has_coverage, binary.has_counters, binary.uses_memprof) == (True, True, False)
    assert (binary.is_debug_file, binary.probes) == (False, None)
    assert (binary.section(".absent"), binary.section_address(".absent")) == (None, None)
    assert_section(binary, "__llvm_prf_names")
    assert_symbols(binary, 5)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (("-pie",), (True, False)),
        (("-no-pie",), (False, False)),
        (("-static-pie", "-nostdlib++"), (True, False)),
        (("-shared",), (True, True)),
    ],
)
def test_programs_and_libraries(tmp_path, flags, expected):
    binary = binary_at(build_elf(tmp_path, "-fPIC", *flags))
    assert (binary.position_independent, binary.is_library) == expected
    assert (binary.dwarf, binary.has_coverage, binary.has_counters) == (None, False, False)


@pytest.mark.parametrize("flags", [(), ("-shared", "-fPIC")])
def test_memprof_is_noticed(tmp_path, flags):
    assert binary_at(build_elf(tmp_path, "-fmemory-profile", *flags)).uses_memprof


@pytest.mark.parametrize(
    ("target", "order", "size"),
    [
        ("i386-linux-gnu", "little", 4),
        ("powerpc-linux-gnu", "big", 4),
        ("aarch64_be-linux-gnu", "big", 8),
    ],
)
@pytest.mark.parametrize("compression", ["zlib", "zstd"])
def test_word_sizes_byte_orders_and_compression(tmp_path, target, order, size, compression):
    plain = build_bare(tmp_path, target, "-g", "-Wl,--build-id=0x0102")
    run("llvm-objcopy-22", f"--compress-debug-sections={compression}", plain, tmp_path / "small")
    binary = binary_at(tmp_path / "small")
    assert (binary.byte_order, binary.pointer_size, binary.build_id) == (order, size, b"\1\2")
    assert binary.section(".debug_line") == dumped(plain, ".debug_line")[1]
    assert binary.section_size(".debug_line") < len(binary.section(".debug_line"))
    assert_symbols(binary, 5)


def test_a_program_without_section_headers_keeps_its_id(app, tmp_path):
    run("llvm-objcopy-22", "--strip-sections", app, tmp_path / "app")
    binary = binary_at(tmp_path / "app")
    assert (binary.build_id.hex(), binary.symbols) == ("c0ffee1234", [])


def test_mach_o_thin_and_universal(tmp_path):
    thin = [build_macho(tmp_path, name, *COVERAGE) for name in ("x86_64", "arm64")]
    run("llvm-lipo-22", "-create", *thin, "-output", tmp_path / "both")
    universal = binary_at(tmp_path / "both")
    assert [one.architecture for one in universal.slices] == ["x86_64", "aarch64"]
    for path, one in zip(thin, universal.slices, strict=True):
        shown = run("llvm-dwarfdump-22", "--uuid", path).stdout.split()[1]
        assert (one.format, one.build_id.hex()) == ("mach-o", shown.replace("-", "").lower())
        assert (one.has_coverage, one.has_counters, one.is_library) == (True, True, False)
        assert_section(one, "__llvm_covmap", path=path)
        assert one.symbols == binary_at(path).symbols
        assert_symbols(binary_at(path), 5, "_")
    assert binary_at(build_macho(tmp_path, "arm64", link=["-dylib"])).is_library


@pytest.mark.parametrize(("architecture", "size"), [("x86_64", 8), ("i686", 4), ("aarch64", 8)])
def test_pe(tmp_path, architecture, size):
    app = build_pe(tmp_path, architecture, *COVERAGE, link=["/build-id", "/debug:symtab"])
    binary = binary_at(app)
    assert (binary.format, binary.pointer_size, binary.is_library) == ("pe", size, False)
    assert binary.has_coverage
    assert binary.has_counters
    assert_section(binary, "__llvm_covmap", ".lcovmap")
    assert_section(binary, "__llvm_prf_names", ".lprfn")
    assert_symbols(binary, 4, "_" * (size == 4))
    directory = run("llvm-readobj-22", "--coff-debug-directory", app).stdout
    assert binary.build_id == uuid.UUID(re.search(r"PDBGUID: (\S+)", directory)[1]).bytes_le


def test_a_dll_without_symbols_or_id(tmp_path):
    binary = binary_at(build_pe(tmp_path, "x86_64", link=["/dll"]))
    assert (binary.is_library, binary.build_id, binary.symbols) == (True, None, [])


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"#!/bin/sh\n",
        b"MZ is a text too\n" * 9,
        b"\xca\xfe\xba\xbe\0\0\0\x41 Java",
        b"\x7fELF",
    ],
)
def test_other_files_are_no_binaries(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    assert binary_at(tmp_path / "file") is None


def test_object_files_are_no_binaries(app, tmp_path):
    build_macho(tmp_path, "arm64")
    assert binary_at(app.with_name("main.o")) is None
    assert binary_at(tmp_path / "build/main.o") is None


def test_a_half_written_program_is_named(app, tmp_path):
    (tmp_path / "app").write_bytes(app.read_bytes()[:-100])
    with pytest.raises(TruncatedFile) as caught:
        binary_at(tmp_path / "app")
    assert caught.value.path == tmp_path / "app"


def test_a_relinked_program_is_not_read_as_the_old_one(app, tmp_path):
    binary = binary_at(shutil.copy(app, tmp_path))
    dwarf = binary.dwarf
    (tmp_path / "app").write_bytes(b"\0" * 10)
    with pytest.raises(FileChanged):
        dwarf.functions()
    with pytest.raises(FileChanged):
        binary.section("__llvm_covmap")


def split_off(app, folder, debug_name, *, link):
    (debug := folder / debug_name).parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", app, debug)
    run("objcopy", "-S", *[f"--add-gnu-debuglink={debug}"] * link, app, folder / "app")
    return folder / "app", debug


@pytest.mark.parametrize(
    ("name", "link"),
    [
        ("other.dbg", True),
        (".debug/other.dbg", True),
        ("app.debug", False),
        (".build-id/c0/ffee1234.debug", False),
    ],
)
def test_debug_files_are_found(app, tmp_path, name, link):
    stripped, debug = map(binary_at, split_off(app, tmp_path, name, link=link))
    assert (stripped.has_section(".debug_info"), debug.is_debug_file) == (False, True)
    assert stripped.dwarf.functions() == debug.dwarf.functions() == binary_at(app).dwarf.functions()
    assert sorted(stripped.symbols) == sorted(binary_at(app).symbols)
    assert debug.section("__llvm_prf_cnts") is None
    assert debug.section_address("__llvm_prf_cnts") == stripped.section_address("__llvm_prf_cnts")


def test_a_debug_file_from_elsewhere_must_have_the_build_id(app, tmp_path):
    stripped, debug = map(binary_at, split_off(app, tmp_path, "far/away", link=False))
    assert stripped.dwarf is None
    assert stripped.with_debug_file(debug).dwarf.functions() == binary_at(app).dwarf.functions()
    assert stripped.with_debug_file(binary_at(build_elf(tmp_path, "-g", *LLD))).dwarf is None


@pytest.mark.parametrize("build_id", ["none", "sha1"])
def test_a_debuglink_to_another_build_is_not_followed(tmp_path, build_id):
    flags = ("-g", f"-Wl,--build-id={build_id}")
    stripped, debug = split_off(build_elf(tmp_path, *flags), tmp_path, "app.dbg", link=True)
    assert binary_at(stripped).dwarf
    run("objcopy", "--only-keep-debug", build_elf(tmp_path, *flags, "-O1"), debug)
    assert binary_at(stripped).dwarf is None


def test_a_debuglink_to_a_pipe_or_a_device_does_not_hang(app, tmp_path):
    stripped, debug = split_off(app, tmp_path, "app.dbg", link=True)
    debug.unlink()
    os.mkfifo(debug)
    (tmp_path / "app.debug").symlink_to("/dev/zero")
    assert binary_at(stripped).dwarf is None
