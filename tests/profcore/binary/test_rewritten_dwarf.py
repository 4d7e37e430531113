"""Debug information gives the same answers after a tool has packed or re-encoded it."""

import re
import shutil

import pytest

from tests.support.binaries import UNITS, binary_at, build_elf, write_sources
from tests.support.symbolizer import assert_bulk_agrees, differences, instructions
from tests.support.tools import run

CLANG = ("clang++-22", "-gdwarf-4", "-fdebug-info-for-profiling")  # dwz lacks clang's DWARF 5.


def answers(path, addresses):
    dwarf = binary_at(path).dwarf
    declarations = sorted(dwarf.functions(), key=repr)
    frames = list(map(dwarf.frames, addresses))
    assert_bulk_agrees(path, addresses)
    assert any(len(each) > 2 for each in frames)
    places = [list(dwarf.places_of(each)) for each in declarations]
    return frames, declarations, places, dwarf.source_files(), dwarf.producer(), dwarf.problems()


def sections(path):
    return run("llvm-readelf-22", "--sections", path).stdout


def packed(folder, compiler, *flags, dwz=()):
    """A program that shares build/common.debug with its copy. Also returns it as it was."""
    app = build_elf(folder, *flags, compiler=compiler)
    plain, other = (shutil.copy(app, app.with_name(name)) for name in ("plain", "other"))
    run("dwz", *dwz, "-m", "common.debug", app.name, other.name, cwd=app.parent)
    return app, plain


@pytest.mark.parametrize("dwz", [(), ("--dwarf-5",)], ids=["gnu", "standard"])
@pytest.mark.parametrize("build", [CLANG, ("g++", "-gdwarf-4"), ("g++", "-gdwarf-5")], ids=" ".join)
def test_after_dwz(tmp_path, build, dwz):
    app, plain = packed(tmp_path, *build, dwz=dwz)
    assert (".debug_sup" if dwz else ".gnu_debugaltlink") in sections(app)
    if build != CLANG:
        assert "DW_AT_inline" in run("readelf", "-wi", app.with_name("common.debug")).stdout
    addresses = instructions(plain)
    assert answers(app, addresses) == answers(plain, addresses)


def test_after_dwz_of_one_program(tmp_path):
    app = build_elf(tmp_path, "-g", compiler="g++")
    addresses = instructions(app)
    before = answers(app, addresses)
    run("dwz", app)
    assert "DW_TAG_partial_unit" in run("readelf", "-wi", app).stdout
    assert answers(app, addresses) == before


def test_the_supplement_in_an_unpacked_package_and_without_it(tmp_path):
    recorded = "/usr/lib/debug/.dwz/proflens-test/common.debug"
    app, plain = packed(tmp_path / "work", "g++", "-g", dwz=("-M", recorded))
    addresses = instructions(plain)
    moved = app.with_name("common.debug").rename(tmp_path / "elsewhere")
    dwarf = binary_at(app).dwarf
    (problem,) = dwarf.problems()
    assert (problem.code, recorded in problem.message) == ("missing-dwz-file", True)
    assert not any(map(dwarf.frames, addresses))

    (place := tmp_path / recorded[1:]).parent.mkdir(parents=True)
    another, _ = packed(tmp_path / "another", "g++", "-g", "-O1")
    shutil.copy(another.with_name("common.debug"), place)
    assert binary_at(app).dwarf.problems() == [problem]
    moved.replace(place)
    assert answers(app, addresses) == answers(plain, addresses)


def test_zdebug_sections(tmp_path):
    app = build_elf(tmp_path, "-g")
    addresses = instructions(app)
    before = answers(app, addresses)
    run("objcopy", "--compress-debug-sections=zlib-gnu", app)
    assert ".zdebug_info" in sections(app)
    assert answers(app, addresses) == before


def with_indirect_forms(assembly):
    """Move each form of clang's annotated assembly out of the abbreviations, into the entries."""
    head, abbreviations, entries = re.split(r"(?=\t.section\t.debug_(?:abbrev|info),)", assembly)
    form = re.compile(r"\.byte\t(\d+) +# DW_FORM_(?!implicit_const|flag_present)")
    forms = {
        code: dict(re.findall(r"# (DW_AT_\w+)\n\t" + form.pattern, text))
        for code, text in re.findall(r"(\d+) +# Abbreviation Code(.*?)EOM", abbreviations, re.S)
    }
    lines, own = [], {}
    for line in entries.split("\n"):
        if entry := re.search(r"# Abbrev \[(\d+)\] (0x\w+)", line):
            own = forms[entry[1]]
            lines.append(f".Lentry{int(entry[2], 16)}:")
        elif (attribute := re.search(r"# (DW_AT_\w+)$", line)) and attribute[1] in own:
            lines.append(f".byte {own[attribute[1]]}")
            if own[attribute[1]] == "19":  # DW_FORM_ref4, to an entry that is now further on.
                line = f".long .Lentry{line.split()[1]}-.Lcu_begin0"
        lines.append(line)
    return head + form.sub(".byte 22 # was ", abbreviations) + "\n".join(lines)


@pytest.mark.parametrize("version", [4, 5])
def test_indirect_forms(tmp_path, version):
    write_sources(tmp_path)
    flags = ("-O2", "-fno-exceptions", "-DLONG=", f"-gdwarf-{version}", "-S")
    run("clang++-22", *flags, *UNITS, cwd=tmp_path)
    run("clang++-22", "main.s", "measure.s", "-o", "plain", cwd=tmp_path)
    for path in tmp_path.glob("*.s"):
        path.write_text(with_indirect_forms(path.read_text()))
    run("clang++-22", "main.s", "measure.s", "-o", "app", cwd=tmp_path)
    app, addresses = tmp_path / "app", instructions(tmp_path / "app")
    assert (
        "DW_AT_low_pc\tDW_FORM_indirect" in run("llvm-dwarfdump-22", "--debug-abbrev", app).stdout
    )
    assert answers(app, addresses) == answers(tmp_path / "plain", addresses)
    compared, wrong = differences(app)
    assert (compared > 10, wrong) == (True, {})
