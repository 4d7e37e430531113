"""Other systems' binaries cannot run here, but the profile of a Linux build fits them."""

import pytest

from profcore.place.counts.matching import matching_binaries
from tests.support.builds import COVERAGE
from tests.support.counting import agrees_with_llvm_cov, build_and_run, pairing, placed, write
from tests.support.tools import PROGRAMS, run

SOURCE = PROGRAMS / "coverage/plain.c"
WINDOWS_RUNTIME = """
int __llvm_profile_runtime;
__attribute__((section(".lprfn$A"))) const char first = 0;
__attribute__((section(".lprfn$Z"))) const char last = 0;
"""


def compiled(folder, target, *flags):
    run(
        "clang-22",
        f"--target={target}",
        *COVERAGE,
        *flags,
        "-c",
        SOURCE,
        "-o",
        folder / f"{target}.o",
    )
    return folder / f"{target}.o"


def mach_o(folder, architecture, *flags):
    code, output = compiled(folder, f"{architecture}-apple-macos12"), folder / architecture
    platform = ("-platform_version", "macos", "12.0", "12.0", "-undefined", "dynamic_lookup")
    run("ld64.lld-22", "-arch", architecture, *platform, *flags, code, "-o", output)
    return output


def universal(folder):
    slices = mach_o(folder, "x86_64", "-dylib"), mach_o(folder, "arm64", "-dylib")
    run("llvm-lipo-22", "-create", *slices, "-output", folder / "universal")
    return folder / "universal"


def pe(folder, *flags):
    write(folder, {"runtime.c": WINDOWS_RUNTIME})
    run("clang-22", "--target=x86_64-pc-windows-msvc", "-c", "runtime.c", "-oruntime.o", cwd=folder)
    code = compiled(folder, "x86_64-pc-windows-msvc")
    run("lld-link-22", "/nodefaultlib", *flags, code, "runtime.o", "/out:app.exe", cwd=folder)
    return folder / "app.exe"


def elf_library(folder, target):
    run("ld.lld-22", "-shared", compiled(folder, target, "-fPIC"), "-o", folder / "library.so")
    return folder / "library.so"


LINKS = {
    "mach-o": lambda folder: mach_o(folder, "arm64"),
    "dylib": lambda folder: mach_o(folder, "x86_64", "-dylib"),
    "universal": universal,
    "pe": lambda folder: pe(folder, "/entry:main"),
    "dll": lambda folder: pe(folder, "/dll", "/noentry"),
    "32-bit": lambda folder: elf_library(folder, "i386-linux-gnu"),
    "big-endian": lambda folder: elf_library(folder, "powerpc64-linux-gnu"),
}


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    return build_and_run(tmp_path_factory.mktemp("native"), "plain", SOURCE)


@pytest.mark.parametrize("link", LINKS)
def test_cross_linked_files_give_the_same_lines(tmp_path, native, link):
    binary, profile = LINKS[link](tmp_path), native[1]
    assert agrees_with_llvm_cov(binary, profile)["lines"] == 13
    paired = pairing(profile, binary)
    assert matching_binaries(paired.profile, paired.binaries) == paired.binaries
    file = placed(SOURCE, paired)
    assert file.lines == placed(SOURCE, pairing(profile, native[0])).lines
    assert (file.counts[7], file.problems) == (111, [])
