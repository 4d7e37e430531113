"""A small program of two units with no headers, which clang can link for any target."""

from profcore.binary import open_binary
from profcore.wire.files import InputFile
from profcore.wire.names import guid_of
from tests.support.tools import run

SOURCES = {
    "include/shapes.h": """\
extern volatile int sink;
void emit(int);
inline __attribute__((noinline)) int shared(int n) { emit(n); return n + sink; }
struct Box {
  int side = sink;
  int area() const;
};
inline int Box::area() const {
  for (int i = 0; i < side; ++i) {
    int twice = 2 * i;
    emit(twice);
  }
  return side * side;
}
int measure(int);
""",
    "src/main.cpp": """\
#include "../include/shapes.h"
static __attribute__((always_inline)) int nested(int n) {
  emit(n);
  if (n > 2) {
    Box box;
    n += box.area();
  }
  return n;
}
int main(int argc, char **) {
  int total = nested(argc);
  {
    int again = nested(total);
    total += again;
  }
  return measure(total) + shared(total) == 12345;
}
""",
    "src/measure.cpp": """\
#include "../include/shapes.h"
volatile int sink;
__attribute__((noinline)) void emit(int n) { sink = n; }
// Unused, and with LONG far longer than the headers of an ELF file.
int discarded(int n) { emit(n); LONG; return n; }
static __attribute__((noinline)) void local(int n) { if (n) emit(n); }
int measure(int n) {
  local(n);
  return shared(n) + Box().area();
}
""",
}
LLD = ("-fuse-ld=lld-22",)
UNITS = ("src/main.cpp", "src/measure.cpp")


def binary_at(path):
    return open_binary(InputFile.at(path))


def ask_everything(binary):
    assert binary.clang_major != -1
    assert binary.uses_memprof in (True, False)
    assert None not in binary.linkage.needed
    for symbol in binary.symbols:
        guid = guid_of(symbol.name)
        if binary.probes:
            binary.probes.descriptor(guid)
            binary.probes.probes_of(guid)
        if binary.dwarf:
            binary.dwarf.keeps_frame_pointer(symbol.address)
            for address in range(symbol.address, symbol.address + 100, 7):
                binary.dwarf.frames(address)
    if dwarf := binary.dwarf:
        dwarf.checksum("main.cpp")
        dwarf.checksum("tiny.cpp")
        dwarf.problems()
        dwarf.frames_at([s.address + step for s in binary.symbols for step in range(0, 100, 7)])
        dwarf.profile_variables()
        for declaration in dwarf.functions():
            list(dwarf.places_of(declaration))


def write_sources(folder):
    for name, text in SOURCES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    (folder / "build").mkdir(exist_ok=True)


def compile_units(folder, *flags, compiler="clang++-22"):
    write_sources(folder)
    objects = [f"build/{unit[4:-4]}.o" for unit in UNITS]
    for unit, output in zip(UNITS, objects, strict=True):
        run(
            compiler,
            "-O2",
            "-fno-exceptions",
            "-DLONG=",
            *flags,
            "-c",
            unit,
            "-o",
            output,
            cwd=folder,
        )
    return objects


def build_elf(folder, *flags, compiler="clang++-22"):
    """Leave the sources, and return build/app."""
    objects = compile_units(folder, *flags, compiler=compiler)
    run(compiler, "-O2", *flags, *objects, "-o", "build/app", cwd=folder)
    return folder / "build/app"


def build_bare(folder, target, *flags):
    """For a processor that has no libraries here."""
    return build_elf(
        folder, f"--target={target}", "-nostdlib", "-static", *LLD, "-Wl,-emain", *flags
    )


def build_macho(folder, architecture, *flags, link=()):
    objects = compile_units(folder, f"--target={architecture}-apple-macos12", *flags)
    output = folder / f"build/{architecture}"
    platform = ("-arch", architecture, "-platform_version", "macos", "12.0", "12.0")
    undefined = ("-undefined", "dynamic_lookup", "-alias", "_sink", "___llvm_profile_runtime")
    run("ld64.lld-22", *platform, *undefined, *link, *objects, "-o", output, cwd=folder)
    return output


def build_pe(folder, architecture, *flags, link=()):
    objects = compile_units(folder, f"--target={architecture}-pc-windows-msvc", *flags)
    options = ("/nodefaultlib", "/entry:main", "/force:unresolved", "/out:build/app.exe")
    run("lld-link-22", *options, *link, *objects, cwd=folder)
    return folder / "build/app.exe"


def with_section(path, name, content, output):
    """A copy of an ELF file in which one section's bytes are replaced."""
    (blob := output.with_suffix(".blob")).write_bytes(content)
    run("llvm-objcopy-22", f"--update-section={name}={blob}", path, output)
    return output
