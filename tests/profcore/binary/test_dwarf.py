"""Declarations, checksums, correlation variables and the evidence of missing flags."""

import hashlib
import os
import re
import shutil

import pytest

from profcore.binary.dwarf.ranges import RangeMap, without
from profcore.binary.paths import join
from profcore.errors import MalformedFile
from tests.support.binaries import LLD, binary_at, build_elf, with_section
from tests.support.symbolizer import call_sites
from tests.support.tools import run

HEADER = "src/../include/shapes.h"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return build_elf(tmp_path_factory.mktemp("dwarf"), "-g")


def address_of(binary, name):
    return next(symbol.address for symbol in binary.symbols if symbol.name == name)


def by_name(declarations):
    named = {declaration.name: declaration for declaration in declarations}
    assert len(named) == len(declarations)
    return named


@pytest.mark.parametrize("flags", [("-gdwarf-4",), ("-g",), ("-g", "-gsplit-dwarf")])
def test_a_header_declares_each_function_once(tmp_path, flags):
    binary = binary_at(build_elf(tmp_path, *flags))
    found = by_name(binary.dwarf.functions_in([f"{tmp_path}/{HEADER}"]))
    assert {
        name: (d.symbol, d.decl_line, d.inlined, d.artificial) for name, d in found.items()
    } == {
        "shared": ("_Z6sharedi", 3, False, False),
        "area": ("_ZNK3Box4areaEv", 8, True, False),  # The definition, not the class's line 6.
        "Box": ("_ZN3BoxC2Ev", 4, True, True),
    }
    assert found["area"].ranges == ()
    assert found["area"].units == ("src/main.cpp", "src/measure.cpp")
    assert [start for start, _ in found["shared"].ranges] == [address_of(binary, "_Z6sharedi")]


def test_lto_inlines_across_units(tmp_path):
    app = build_elf(tmp_path, "-g", "-flto", *LLD)
    dwarf = binary_at(app).dwarf
    stacks = [[(f.name, f.decl_file) for f in dwarf.frames(a)] for a in call_sites(app)]
    measure, main = f"{tmp_path}/src/measure.cpp", f"{tmp_path}/src/main.cpp"
    assert [("measure", measure), ("main", main)] in stacks
    assert {p.line for p in dwarf.places_of(by_name(dwarf.functions())["measure"])} >= {8, 9}


def test_one_file_needs_only_its_own_unit(app, tmp_path):
    info = binary_at(app).section(".debug_info")
    spoiled = with_section(app, ".debug_info", info[:-60] + b"\x7f" * 60, tmp_path / "app")
    dwarf, root = binary_at(spoiled).dwarf, app.parents[1]
    # Clang declares an implicit constructor in a file of this name.
    assert dwarf.source_files() - {f"{root}/<stdin>"} == {
        f"{root}/{n}" for n in ("src/main.cpp", "src/measure.cpp", HEADER)
    }
    assert set(by_name(dwarf.functions_in([f"{root}/src/main.cpp"]))) == {"main", "nested"}
    with pytest.raises(MalformedFile):
        dwarf.functions()


def test_places_are_those_of_the_frames(app):
    dwarf = binary_at(app).dwarf
    expected = {}
    (code,) = binary_at(app).code_segments
    for address in range(code.address, code.address + code.size):
        for frame in dwarf.frames(address):
            if frame.line and frame.name:  # The padding after a function has a line too.
                expected.setdefault(frame.name, set()).add((frame.file, frame.line, frame.column))
    assert {d.name: set(dwarf.places_of(d)) for d in dwarf.functions()} == expected


def compile_with_header(folder, unit, header, *flags):
    (folder / "one.h").write_text(header)
    (folder / f"{unit}.c").write_text(f'#include "./one.h"\nint {unit}() {{ return one(); }}')
    run("clang-22", "-g", *flags, "-c", f"{unit}.c", cwd=folder)
    run("clang-22", *folder.glob("*.o"), "-o", "app", cwd=folder)
    return binary_at(folder / "app").dwarf


def test_checksums(tmp_path):
    header = "static int one() { return 1; }"
    dwarf = compile_with_header(tmp_path, "main", header)
    digest = hashlib.md5(header.encode()).digest()
    assert dwarf.checksum(f"{tmp_path}/./one.h") == dwarf.checksum(f"{tmp_path}/one.h") == digest
    assert dwarf.checksum(f"{tmp_path}/other.h") is None

    changed_between_units = compile_with_header(tmp_path, "other", f"\n{header}")
    assert changed_between_units.checksum(f"{tmp_path}/one.h") is None
    assert changed_between_units.checksum(f"{tmp_path}/main.c")
    old = compile_with_header(tmp_path, "main", header, "-gdwarf-4")
    assert old.checksum(f"{tmp_path}/main.c") is None


@pytest.mark.parametrize(
    "flags",
    [(), ("-gdwarf64",), ("--target=aarch64_be-linux-gnu",), ("-Wl,-O2",), ("-gz",)],
    ids=["plain", "64-bit", "big-endian", "shared-ends", "compressed"],
)
def test_a_search_for_one_checksum_finds_what_decoding_them_all_does(tmp_path, flags):
    names = [f"{'sub/' * (n % 3)}{'x' * n}.h" for n in range(1, 41)]
    for number, name in enumerate(names):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"int variable{number};")
    (tmp_path / "a.c").write_text("".join(f'#include "{name}"\n' for name in names))
    (tmp_path / "b.c").write_text("int main() {}")
    bare = ("-g", "-nostdlib", "-static", *LLD, "-Wl,-emain")
    run("clang-22", *bare, *flags, "b.c", "a.c", "-o", "app", cwd=tmp_path)
    asked_for_all = binary_at(tmp_path / "app").dwarf
    for path in (tmp_path / name for name in (*names, "a.c", "b.c")):
        digest = hashlib.md5(path.read_bytes()).digest()
        assert binary_at(tmp_path / "app").dwarf.checksum(str(path)) == digest
        assert asked_for_all.checksum(str(path)) == digest


@pytest.mark.parametrize("flags", [("-gdwarf-4",), ("-g", *LLD), ("-g", "-gsplit-dwarf")])
def test_profile_variables_describe_the_records_of_an_ordinary_build(tmp_path, flags):
    plain = build_elf(tmp_path / "plain", "-fprofile-generate", *flags)
    run(plain, env={"LLVM_PROFILE_FILE": tmp_path / "plain.profraw"})
    shown = run("llvm-profdata-22", "show", "--all-functions", tmp_path / "plain.profraw").stdout
    records = re.findall(r"  (\S+):\n    Hash: (\w+)\n    Counters: (\d+)", shown)
    correlate = ("-mllvm", "-profile-correlate=debug-info")
    binary = binary_at(build_elf(tmp_path, "-fprofile-generate", *correlate, *flags))
    variables = binary.dwarf.profile_variables()
    assert [v[:3] for v in variables] == [(n, int(h, 16), int(c)) for n, h, c in records]
    assert variables[0].address == binary.section_address("__llvm_prf_cnts")


@pytest.mark.parametrize("debug", ["-g", "-gline-tables-only"])
@pytest.mark.parametrize("kept", [True, False])
def test_frame_pointers(tmp_path, debug, kept):
    flag = "-fno-omit-frame-pointer" if kept else "-fomit-frame-pointer"
    binary = binary_at(build_elf(tmp_path, debug, flag))
    assert binary.dwarf.keeps_frame_pointer(address_of(binary, "main")) is kept
    assert binary.dwarf.keeps_frame_pointer(address_of(binary, "_start")) is None


def test_bare_line_tables_name_the_missing_flag(app, tmp_path):
    bare = binary_at(build_elf(tmp_path, "-gline-tables-only"))
    (problem,) = bare.dwarf.problems()
    assert (problem.code, problem.path) == ("line-tables-only", bare.path)
    assert "src/main.cpp and 1 more" in problem.message
    assert "-fdebug-info-for-profiling" in problem.remedy
    assert bare.dwarf.frames(address_of(bare, "main"))[-1].decl_line is None
    assert bare.dwarf.functions() == []
    mended = binary_at(build_elf(tmp_path, "-gline-tables-only", "-fdebug-info-for-profiling"))
    assert not mended.dwarf.problems()
    assert not binary_at(app).dwarf.problems()


@pytest.mark.parametrize("fate", ["deleted", "rebuilt", "text", "pipe", "device"])
def test_a_lost_dwo_leaves_lines_and_a_problem(tmp_path, fate):
    app = build_elf(tmp_path, "-g", "-gsplit-dwarf")
    (dwo := tmp_path / "build/main.dwo").unlink()
    if fate == "rebuilt":
        shutil.copy(tmp_path / "build/measure.dwo", dwo)
    elif fate == "text":
        dwo.write_text("not an object file")
    elif fate == "pipe":
        os.mkfifo(dwo)
        os.mkfifo(f"{app}.dwp")
    elif fate == "device":
        dwo.symlink_to("/dev/zero")
    binary = binary_at(app)
    (frame,) = binary.dwarf.frames(address_of(binary, "main"))
    assert (frame.symbol, frame.line, frame.decl_line) == (None, 10, None)
    assert binary.dwarf.frames(address_of(binary, "_Z7measurei"))[0].name == "measure"
    (problem,) = binary.dwarf.problems()
    assert problem.code == "missing-split-dwarf"
    assert problem.message.endswith(str(dwo))


@pytest.mark.parametrize(
    ("folder", "path", "joined"),
    [
        ("/ws", "a.c", "/ws/a.c"),
        ("/ws/", "/usr/a.h", "/usr/a.h"),
        (".", "src/a.c", "./src/a.c"),
        ("", "a.c", "a.c"),
        ("C:\\ws", "src\\a.c", "C:\\ws\\src\\a.c"),
        ("C:\\ws", "D:/a.h", "D:/a.h"),
    ],
)
def test_recorded_paths_join_on_any_system(folder, path, joined):
    assert join(folder, path) == joined


def test_ranges():
    found = RangeMap([(10, 20, "first"), (10, 20, "twin"), (15, 30, "overlap"), (40, 41, "last")])
    assert [found.get(a) for a in (9, 10, 19, 20, 30, 40, 41)] == [
        *(None, "first", "first", "overlap", None, "last", None)
    ]
    holes = [(0, 2), (4, 5), (8, 22), (29, 40)]
    assert list(without([(20, 30), (0, 10)], holes)) == [(2, 4), (5, 8), (22, 29)]
