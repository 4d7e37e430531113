"""Real code against llvm-cov. PROFLENS_FULL=1 runs every library with every clang."""

import os
import sys

import pytest

from tests.support.builds import run_counted
from tests.support.counting import agrees_with_llvm_cov, build_and_run, merged, pairing, placed
from tests.support.tools import PROGRAMS, REPOSITORY, execute, need, need_path, run

GOOGLETEST = "/usr/src/googletest/googletest"
ALWAYS = {("json", 19), ("fmt", 14), ("fmt", 22), ("gtest", 22)}
only_in_full = pytest.mark.skipif(not os.environ.get("PROFLENS_FULL"), reason="set PROFLENS_FULL=1")
MATRIX = [
    pytest.param(library, clang, marks=() if (library, clang) in ALWAYS else only_in_full)
    for library in ("json", "fmt", "gtest")
    for clang in (14, 19, 22)
]
SMALL = PROGRAMS / "coverage"
FIXTURES = REPOSITORY / "tests/fixtures/coverage"


def library_arguments(library, folder):
    if library == "gtest":
        return [
            need_path(f"{GOOGLETEST}/src/gtest-all.cc"),
            f"-I{GOOGLETEST}",
            f"-I{GOOGLETEST}/include",
        ]
    # Headers found in a system folder get no mapping.
    name = {"json": "nlohmann", "fmt": "fmt"}[library]
    (folder / name).symlink_to(need_path(f"/usr/include/{name}"))
    return [f"-I{folder}"]


@pytest.mark.parametrize(("library", "clang"), MATRIX)
def test_libraries(tmp_path, library, clang):
    arguments = [PROGRAMS / f"parity/{library}.cpp", *library_arguments(library, tmp_path)]
    built = build_and_run(tmp_path, library, "-std=c++17", *arguments, clang=clang)
    checked = agrees_with_llvm_cov(*built)
    assert checked["lines"] > 3000
    assert checked["branches"] > 500
    assert checked["instantiated lines"] > 1000


@pytest.mark.parametrize("clang", [14, 19, 22])
def test_oddities(tmp_path, clang):
    built = build_and_run(tmp_path, "odd", "-std=c++20", SMALL / "oddities.cpp", clang=clang)
    assert agrees_with_llvm_cov(*built)["lines"] > 80


@pytest.mark.parametrize("optimize", ["-Copt-level=0", "-O"])
def test_rust(tmp_path, optimize):
    source, binary = PROGRAMS / "parity/shapes.rs", tmp_path / "shapes"
    run(
        "rustc",
        "--edition=2021",
        "-Awarnings",
        optimize,
        "-Cinstrument-coverage",
        source,
        "-o",
        binary,
    )
    profile = run_counted(binary, tmp_path / "run.profraw")
    assert agrees_with_llvm_cov(binary, profile)["lines"] > 50

    file = placed(source, pairing(profile, binary))
    larger = file.functions["shapes::larger"]
    assert source.read_text().split("\n")[larger.line - 1].startswith("fn larger")
    assert [(each.name, each.count) for each in larger.counts.instances] == [
        ("shapes::larger::<u32>", 100),
        ("shapes::larger::<f64>", 10),
    ]
    never_ran = [part.text for counts in file.lines.values() for part in counts.never_ran]
    assert {"four", "unused(i)"} <= set(never_ran)


@pytest.mark.parametrize("clang", [19, 22])
def test_mcdc(tmp_path, clang):
    built = build_and_run(tmp_path, "app", "-fcoverage-mcdc", SMALL / "decisions.c", clang=clang)
    assert agrees_with_llvm_cov(*built)["decisions"] == 9


def test_mcdc_in_the_arguments_of_macros(tmp_path):
    built = build_and_run(tmp_path, "odd", "-std=c++20", "-fcoverage-mcdc", SMALL / "oddities.cpp")
    assert agrees_with_llvm_cov(*built)["decisions"] == 3


def test_mcdc_bits_of_llvm_18_even_when_relabelled(tmp_path, monkeypatch):
    monkeypatch.chdir(SMALL)
    binary, profile = FIXTURES / "clang18.bin", FIXTURES / "clang18.indexed"
    assert agrees_with_llvm_cov(binary, profile)["decisions"] == 9
    relabelled = merged(tmp_path / "new.profdata", profile)
    before, after = (
        placed(SMALL / "decisions.c", pairing(p, binary)) for p in (profile, relabelled)
    )
    assert before.lines == after.lines


@pytest.fixture(scope="module")
def plain_profile(tmp_path_factory):
    return build_and_run(tmp_path_factory.mktemp("plain"), "plain", SMALL / "plain.c", clang=14)[1]


@pytest.mark.parametrize(("clang", "branches"), [(11, 0), (12, 4)])
def test_mapping_versions_4_and_5(plain_profile, clang, branches):
    checked = agrees_with_llvm_cov(FIXTURES / f"clang{clang}.bin", plain_profile)
    assert (checked["lines"], checked["branches"]) == (13, branches)


@pytest.mark.parametrize("clang", [19, 22])
def test_single_byte_counters(tmp_path, clang):
    flags = ("-mllvm", "-enable-single-byte-coverage")
    built = build_and_run(tmp_path, "app", *flags, PROGRAMS / "counts.cpp", clang=clang)
    assert agrees_with_llvm_cov(*built)["lines"] > 80


def test_the_command_tells_agreement_from_difference(tmp_path):
    need("llvm-cov-22")
    source = tmp_path / "plain.c"
    source.write_text((SMALL / "plain.c").read_text())
    command = [sys.executable, "-m", "tests.support.compare_coverage"]
    command += build_and_run(tmp_path, "plain", source)
    assert execute(command, cwd=REPOSITORY).stdout.startswith("0 differences in ")
    source.write_text("\n" + source.read_text())
    assert "steps: " in execute(command, cwd=REPOSITORY, status=1).stdout
