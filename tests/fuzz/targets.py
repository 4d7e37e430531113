"""What is fuzzed. A target takes any bytes, and may end only in a result or a ProfileError."""

import gzip
import io
import struct
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

from profcore import ProfileError
from profcore.kinds.formats import sniff
from profcore.wire.files import InputFile
from tests.fuzz import commands, readers
from tests.fuzz.commands import EXAMPLE, HEAP_PROGRAM, SAVED
from tests.support.tools import REPOSITORY

FIXTURES = REPOSITORY / "tests/fixtures"
SEEDS = FIXTURES / "seeds"
RECORDINGS = FIXTURES / "perf"
WASM = FIXTURES / "wasm"
RUNS = EXAMPLE / "profiled"


class Target(NamedTuple):
    """The fuzzer calls `read` on every input, and `use` on those that reached new code."""

    seeds: Callable[[], list[bytes]]
    read: Callable[[bytes], object]
    use: Callable[[bytes, Path], None]  # The path is a folder of the target's own.

    def quickly(self, data):
        try:
            self.read(data)
        except ProfileError as error:
            assert error.path, error  # noqa: PT017

    def wholly(self, data, folder):
        self.quickly(data)
        self.use(data, folder)


def contents(*paths):
    return lambda: [path.read_bytes() for path in paths]


def profiles_of(kind):
    def seeds():
        paths = sorted(path for folder in (FIXTURES, RUNS) for path in folder.rglob("*"))
        files = [InputFile.at(path) for path in paths if path.is_file() and path.stat().st_size]
        known = ((file, sniff(file)) for file in files)
        return [f.read() for f, i in known if i and kind in i.kinds and i.format != "perf"]

    read = partial(readers.decode_profile, HEAP_PROGRAM)
    return Target(seeds, read, partial(commands.show_and_merge, kind))


def recording(name):
    """Without this machine's C library, which takes most of the time to read."""
    return (RECORDINGS / f"{name}.perf").read_bytes().replace(b"/lib/x86_64", b"/lib/absent")


def elf_sections(elf):
    """{name: where its header is}, for a 64-bit little-endian file."""
    (table,), (count, names) = struct.unpack_from("<Q", elf, 40), struct.unpack_from("<2H", elf, 60)
    (strings,) = struct.unpack_from("<Q", elf, table + 64 * names + 24)
    headers = range(table, table + 64 * count, 64)
    starts = (strings + struct.unpack_from("<I", elf, header)[0] for header in headers)
    return dict(zip((elf[at : elf.index(0, at)].decode() for at in starts), headers, strict=True))


def in_sections(binaries, prefixes, read, use):
    """The input's first byte picks a section, and the rest replaces it, at any length."""
    places = [
        (path, name, header)
        for path in binaries
        for name, header in elf_sections(path.read_bytes()).items()
        if name.startswith(prefixes) and "loc" not in name
    ]

    def seeds():
        sections = (readers.opened(path).section(name) for path, name, _ in places)
        return [bytes([number]) + section for number, section in enumerate(sections)]

    def read_section(data):
        path, name, _ = picked(places, data)
        return read(readers.with_section(path, name, data[1:]))

    def use_file(data, folder):
        path, _, header = picked(places, data)
        elf = path.read_bytes()
        span = struct.pack("<2Q", len(elf), len(data[1:]))
        use(elf[: header + 24] + span + elf[header + 40 :] + data[1:], folder)

    return Target(seeds, read_section, use_file)


def in_saved_file():
    """The first byte picks a member or the whole archive. Checksums would stop other changes."""
    with ZipFile(SAVED) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    names = [*members, None]

    def seeds():
        plain = [gzip.decompress(m) if n.endswith(".gz") else m for n, m in members.items()]
        return [bytes([n]) + data for n, data in enumerate([*plain, SAVED.read_bytes()])]

    def packed(data):
        if not (changed := picked(names, data)):
            return data[1:]
        member = gzip.compress(data[1:], 0) if changed.endswith(".gz") else data[1:]
        with ZipFile(stream := io.BytesIO(), "w") as archive:
            for name, content in (members | {changed: member}).items():
                archive.writestr(name, content)
        return stream.getvalue()

    return Target(
        seeds,
        lambda data: readers.read_saved(packed(data)),
        lambda data, folder: commands.use_saved({**SEARCH, "app.proflens": packed(data)}, folder),
    )


def picked(choices, data):
    return choices[int.from_bytes(data[:1]) % len(choices)]


class Project(NamedTuple):
    """A program with its profile. Either can be replaced by the fuzzer's input."""

    kind: str
    sources: dict[str, Path]
    program: Path
    profile: Path

    def files(self, program=None, profile=None):
        return self.sources | {
            "app": self.program if program is None else program,
            "app.profraw" if self.kind == "instr" else "app.prof": (
                self.profile if profile is None else profile
            ),
        }

    def place(self, profile, binary):
        source = next(iter(self.sources.values()))
        return readers.place(self.kind, profile.part(self.kind), binary, source)

    def place_with(self, binary):
        return binary and self.place(readers.profile_at(self.profile, self.program), binary)

    def use_with(self, program, folder):
        commands.use_workspace(self.files(program=program), folder)

    def with_any_profile(self, *seeds):
        def read(data):
            profile = readers.read_profile(data, self.program)
            return self.place(profile, readers.opened(self.program))

        def use(data, folder):
            commands.use_workspace(self.files(profile=data), folder)

        return Target(contents(self.profile, *seeds), read, use)


TINY = {"tiny.cpp": SEEDS / "tiny.cpp"}
SEARCH = {f"src/{name}": EXAMPLE / "src" / name for name in ("search.cpp", "table.h")}
COUNTS = Project("instr", TINY, SEEDS / "counts.elf", SEEDS / "counts.profraw")
PROBES = Project("sample", TINY, SEEDS / "probes.elf", SEEDS / "contexts.afdo")
HEAP = Project("heap", SEARCH, HEAP_PROGRAM, RUNS / "search.memprofraw")
SAMPLES = Project("sample", SEARCH, RUNS / "search", RUNS / "production.afdo")
MODULE = Project("instr", {"sum.c": WASM / "sum.c"}, WASM / "clang.wasm", WASM / "clang.profraw")
TIMED = Project(
    "sample",
    {"timed.cpp": REPOSITORY / "tests/programs/timed.cpp"},
    RECORDINGS / "timed.elf",
    RECORDINGS / "piped.perf",
)
RULES = [
    b"# Renamed.\nname 5Table 3Map\n\n  type j m\nencoding 4main 5start\n# _ZN3MapC2Ev\n",
    b"name 3std St3__1\nname St St7__cxx11\ntype N1a1XIiEE PKc\nencoding 5buildR5Indexj 1gl\n",
]
CONTAINERS = ("dwarf5.elf", "zstd32.elf", "zlib-big.elf", "tiny.macho", "tiny.pe")
DWARF = [SEEDS / "dwarf4.elf", SEEDS / "dwarf5.elf"]

TARGETS = {
    **{kind: profiles_of(kind) for kind in ("instr", "heap", "sample")},
    "perf": Target(
        lambda: [*map(recording, ("plain", "piped"))],
        lambda data: readers.read_stacks(data, readers.opened(TIMED.program)),
        lambda data, folder: commands.use_recording(TIMED.files(profile=data), folder),
    ),
    "saved": in_saved_file(),
    "remap": Target(
        lambda: RULES,
        partial(readers.remap, SAMPLES.profile),
        lambda data, folder: commands.use_workspace(
            SAMPLES.files() | {"rules": data, "proflens.toml": b'remap = "rules"'}, folder
        ),
    ),
    "containers": Target(
        contents(*(SEEDS / name for name in CONTAINERS)), readers.read_headers, commands.use_binary
    ),
    "wasm": Target(
        contents(*sorted(WASM.glob("*.wasm"))),
        readers.read_headers,
        lambda data, folder: (commands.use_binary(data, folder), MODULE.use_with(data, folder)),
    ),
    "dwarf": in_sections(DWARF, (".debug_",), readers.read_dwarf, commands.use_binary),
    "probes": in_sections(
        [PROBES.program], (".pseudo_probe",), readers.read_probes, commands.use_binary
    ),
    "unwinding": in_sections(
        [TIMED.program],
        (".eh_frame",),
        readers.read_frames,
        partial(commands.unwind, recording("piped")),
    ),
    "coverage": in_sections(
        [COUNTS.program], ("__llvm_cov", "__llvm_prf_names"), readers.read_coverage, COUNTS.use_with
    ),
    "placed-counts": COUNTS.with_any_profile(),
    "placed-heap": HEAP.with_any_profile(*FIXTURES.glob("released/0.1.0/heap*")),
    "placed-samples": SAMPLES.with_any_profile(*FIXTURES.glob("released/0.1.0/samples*")),
    "placed-probes": PROBES.with_any_profile(SEEDS / "contexts-text.afdo"),
    "placed-dwarf": in_sections(
        [PROBES.program], (".debug_", ".pseudo_probe"), PROBES.place_with, PROBES.use_with
    ),
}
