"""Our frames against llvm-symbolizer's, for each way of building."""

import shutil

import pytest

from tests.support.binaries import LLD, binary_at, build_bare, build_elf, build_macho, build_pe
from tests.support.symbolizer import assert_bulk_agrees, call_sites, differences, instructions
from tests.support.tools import need_path, run

JSON_PROGRAM = """\
#include <cstdio>
#include <nlohmann/json.hpp>
int main(int argc, char **argv) {
  auto document = nlohmann::json::parse(argc > 1 ? argv[1] : R"({"a": [1, 2.5, "x"]})");
  for (auto &item : document["a"])
    if (item.is_number()) item = item.get<double>() * 2;
  std::puts(document.dump(2).c_str());
}
"""
RUST_PROGRAM = """\
use std::collections::BTreeMap;
fn tally<K: Ord>(keys: impl Iterator<Item = K>) -> BTreeMap<K, usize> {
    keys.fold(BTreeMap::new(), |mut map, key| { *map.entry(key).or_default() += 1; map })
}
fn main() {
    println!("{:?}", tally(std::env::args().map(|word| word.len())));
}
"""
GC = ("-ffunction-sections", "-Wl,--gc-sections")
LONG = '-DLONG=asm(".fill 20000")'
BUILDS = {
    "pie": ("-g",),
    "no-pie": ("-g", "-no-pie", "-fno-pic"),
    "unoptimised": ("-g", "-O0"),
    "library": ("-g", "-shared", "-fPIC"),
    "frame-pointers": ("-g", "-fno-omit-frame-pointer"),
    "dwarf2": ("-gdwarf-2",),
    "dwarf3": ("-gdwarf-3",),
    "dwarf64": ("-g", "-gdwarf64"),
    "32-bit": ("-g", "-m32", "-nostdlib++"),
    "zlib": ("-g", "-gz=zlib"),
    "zstd": ("-g", "-gz=zstd", *LLD),
    "type-units": ("-g", "-fdebug-types-section"),
    "bfd-gc-4": ("-gdwarf-4", *GC),
    "bfd-gc-5": ("-gdwarf-5", *GC),
    "lld-gc-4": ("-gdwarf-4", *GC, *LLD),
    "lld-gc-5": ("-gdwarf-5", *GC, *LLD),
    "lto": ("-g", "-flto", *LLD),
    "thin-lto": ("-g", "-flto=thin", *LLD),
    "block-sections": ("-g", "-fbasic-block-sections=all", *LLD),
    "line-tables": ("-gline-tables-only",),
    "line-tables-for-profiling": ("-gline-tables-only", "-fdebug-info-for-profiling"),
    "relative-folder": ("-g", "-fdebug-compilation-dir=."),
    "split-single": ("-g", "-gsplit-dwarf=single"),
    "split-type-units": ("-g", "-gsplit-dwarf", "-fdebug-types-section"),
    "split-gc-4": ("-gdwarf-4", "-gsplit-dwarf", *GC, *LLD),
    "split-thin-lto": ("-g", "-gsplit-dwarf", "-flto=thin", *LLD),
    "split-lto": ("-g", "-gsplit-dwarf", "-flto", *LLD),
}


def code_of(path):
    """Every instruction of the program's own functions."""
    ours = ("main", "_Z")
    spans = [s for s in binary_at(path).symbols if s.name.startswith(ours)]
    return [a for a in instructions(path) if any(0 <= a - s.address < s.size for s in spans)]


def assert_agrees(path, addresses, *, at_least=40, oracle=None):
    compared, wrong = differences(path, addresses, oracle)
    assert not wrong, next(iter(wrong.items()))
    assert compared >= max(at_least, len(addresses) // 2)


@pytest.fixture(scope="module")
def json_code(tmp_path_factory):
    """Optimised once. Each DWARF version then needs only code generation."""
    need_path("/usr/include/nlohmann/json.hpp")
    folder = tmp_path_factory.mktemp("json")
    (folder / "app.cpp").write_text(JSON_PROGRAM)
    flags = ("-O2", "-g", "-fdebug-info-for-profiling", "-emit-llvm", "-c")
    run("clang++-22", *flags, "app.cpp", cwd=folder)
    return folder / "app.bc"


@pytest.mark.parametrize("split", [False, True], ids=["whole", "split"])
@pytest.mark.parametrize("version", [4, 5])
def test_every_call_of_an_optimised_json_program(json_code, tmp_path, version, split):
    dwo = tmp_path / "app.dwo"
    flags = (f"--split-dwarf-file={dwo}", f"--split-dwarf-output={dwo}") if split else ()
    options = (f"--dwarf-version={version}", "--relocation-model=pic", "--filetype=obj")
    run("llc-22", *options, *flags, json_code, "-o", tmp_path / "app.o")
    run("clang++-22", "app.o", "-o", "app", cwd=tmp_path)
    app = tmp_path / "app"
    listing = run("llvm-dwarfdump-22", "--recurse-depth=0", "--debug-info", app).stdout
    assert f"version = 0x000{version}" in listing
    assert ("dwo_name" in listing) == split
    addresses = call_sites(app)
    assert_agrees(app, addresses, at_least=3_000)
    assert any(len(frames) > 5 for frames in map(binary_at(app).dwarf.frames, addresses))


@pytest.mark.parametrize("flags", [(), ("-Clto", "-Csplit-debuginfo=packed")], ids=["plain", "dwp"])
def test_every_call_of_a_rust_program(tmp_path, flags):
    (tmp_path / "app.rs").write_text(RUST_PROGRAM)
    run("rustc", "-O", "-g", *flags, "app.rs", cwd=tmp_path)
    app = tmp_path / "app"
    assert_agrees(app, call_sites(app), at_least=5_000)
    dwarf = binary_at(app).dwarf
    lines = {(d.name, d.decl_line) for d in dwarf.functions_in([str(tmp_path / "app.rs")])}
    assert ("main", 5) in lines
    assert any(name.startswith("tally<usize") and line == 2 for name, line in lines)
    assert not dwarf.problems()


@pytest.mark.parametrize("build", BUILDS)
def test_each_way_of_building(tmp_path, monkeypatch, build):
    monkeypatch.chdir(tmp_path)
    app = build_elf(tmp_path, *BUILDS[build])
    assert_agrees(app, code_of(app))


@pytest.mark.parametrize("compiler", ["clang++-14", "clang++-19", "clang++-23", "g++"])
def test_other_compilers(tmp_path, compiler):
    app = build_elf(tmp_path, "-g", compiler=compiler)
    assert_agrees(app, code_of(app))


@pytest.mark.parametrize(
    "target", ["powerpc64-linux-gnu", "powerpc-linux-gnu", "aarch64-linux-gnu"]
)
@pytest.mark.parametrize("flags", [("-gdwarf-4", "-gz=zlib"), ("-gdwarf-5", "-gsplit-dwarf")])
def test_other_processors(tmp_path, target, flags):
    abi = ("-mabi=elfv2",) if "powerpc64" in target else ()
    app = build_bare(tmp_path, target, *abi, *flags)
    assert_agrees(app, code_of(app))


def test_line_programs_with_fixed_advances(tmp_path):
    app = build_bare(tmp_path, "riscv64-linux-gnu", "-g")
    assert "fixed_advance_pc" in run("llvm-dwarfdump-22", "-v", "--debug-line", app).stdout
    assert_agrees(app, code_of(app))


@pytest.mark.parametrize("version", [4, 5])
def test_mach_o_with_its_dsym(tmp_path, version):
    app = build_macho(tmp_path, "arm64", f"-gdwarf-{version}")
    assert binary_at(app).dwarf is None
    run("dsymutil-22", app)
    assert_agrees(app, instructions(app)[:150])


def test_pe_with_dwarf(tmp_path):
    app = build_pe(tmp_path, "x86_64", "-gdwarf", link=["/debug:dwarf"])
    assert_agrees(app, instructions(app)[:150])


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("linker", [(), LLD], ids=["bfd", "lld"])
def test_a_discarded_function_claims_no_code(tmp_path, version, linker):
    """Its ranges start at 0, and are long enough to cover the start of a PIE's code."""
    app = build_elf(tmp_path, f"-gdwarf-{version}", LONG, *GC, *linker)
    binary = binary_at(app)
    start = next(symbol.address for symbol in binary.symbols if symbol.name == "_start")
    (discarded,) = (d for d in binary.dwarf.functions() if d.name == "discarded")
    assert start < 20_000
    assert discarded.ranges == ()
    assert binary.dwarf.frames(start) == []
    assert list(binary.dwarf.places_of(discarded)) == []


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("packed", [False, True], ids=["dwo", "dwp"])
def test_split_units_in_a_moved_tree(tmp_path, version, packed):
    app = build_elf(tmp_path / "old", f"-gdwarf-{version}", "-gsplit-dwarf", "-ffunction-sections")
    addresses = code_of(app)
    assert_agrees(app, addresses)
    before = list(map(binary_at(app).dwarf.frames, addresses))
    if packed:
        run("llvm-dwp-22", "-e", app, "-o", f"{app}.dwp")
        for dwo in app.parent.glob("*.dwo"):
            dwo.unlink()
    (tmp_path / "old").rename(tmp_path / "new")
    (tmp_path / "new/bin").mkdir()
    for path in (tmp_path / "new/build").glob("app*"):
        shutil.move(path, tmp_path / "new/bin")
    dwarf = binary_at(tmp_path / "new/bin/app").dwarf
    assert list(map(dwarf.frames, addresses)) == before
    assert not dwarf.problems()


def test_units_with_lines_but_no_functions(tmp_path):
    app = build_elf(tmp_path, "-g", "-gsplit-dwarf", "-fno-split-dwarf-inlining")
    for dwo in app.parent.glob("*.dwo"):
        dwo.unlink()
    addresses = code_of(app)
    assert_bulk_agrees(app, addresses)
    (frame,) = binary_at(app).dwarf.frames_at(addresses)[addresses[0]]
    assert (frame.name, frame.line > 0) == (None, True)
