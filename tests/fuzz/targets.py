"""What is fuzzed. A target takes any bytes, and may end only in a result or a ProfileError."""

import io
import shutil
import struct
from collections.abc import Callable
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from typing import NamedTuple

import profcore
from profcore.binary import open_binary
from profcore.binary.remapping import Remapping, read_rules
from profcore.kinds.formats import sniff
from profcore.wire.files import InputFile
from proflens.cli import annotate, coverage, export, merge, show, top
from tests.support.binaries import ask_everything
from tests.support.perf import our_stacks
from tests.support.tools import REPOSITORY

FIXTURES = REPOSITORY / "tests/fixtures"
SEEDS = FIXTURES / "seeds"
EXAMPLE = REPOSITORY / "examples/search"
RECORDINGS = FIXTURES / "perf"
WASM = FIXTURES / "wasm"
RUNS = EXAMPLE / "profiled"
SHOW_ALL = {
    "instr": "--all-functions --counts --ic-targets --memop-sizes --show-vtables --binary-ids "
    "--detailed-summary --temporal-profile-traces --topn=3",
    "heap": "--memory",
    "sample": "--detailed-summary --hot-func-list --show-prof-sym-list",
}
CONVERSIONS = {
    "instr": ["", "--text", "--sparse --for-llvm=16"],
    "heap": ["", "--text", "--memprof-version=1", "--memprof-version=4"],
    "sample": [
        "--text --convert-sample-profile-layout=flat",
        "--use-md5 --split-layout --convert-sample-profile-layout=nest",
        "--binary --sample-merge-cold-context --sample-trim-cold-context",
    ],
}


class Target(NamedTuple):
    seeds: Callable[[], list[bytes]]
    run: Callable[[bytes, Path], None]  # The path is a folder of the target's own.


@contextmanager
def refusals_allowed():
    output = io.TextIOWrapper(io.BytesIO(), "utf-8", "surrogateescape")
    with redirect_stdout(output), redirect_stderr(io.StringIO()):
        try:
            yield
        except profcore.ProfileError as error:
            assert error.cause  # noqa: PT017


def profiles_of(kind):
    paths = sorted(path for folder in (FIXTURES, RUNS) for path in folder.rglob("*"))
    files = [InputFile.at(path) for path in paths if path.is_file() and path.stat().st_size]
    return [file.read() for file in files if (info := sniff(file)) and kind in info.kinds]


def use_profile(kind, data, folder):
    (path := folder / "input").write_bytes(data)
    binary = f"--profiled-binary={RUNS / 'search-heap'}"
    try:
        profile = profcore.read(path, [RUNS / "search-heap"])
    except profcore.ProfileError as error:
        assert error.path, error  # noqa: PT017
        return
    if kind not in profile.info.kinds:
        return
    with refusals_allowed(), chdir(folder):  # Both look for binaries under the current one.
        show.run([str(path), binary, *SHOW_ALL[kind].split()])
    flags = CONVERSIONS[kind][len(data) % len(CONVERSIONS[kind])].split()
    with refusals_allowed(), chdir(folder):
        twice = [str(path), f"--weighted-input=3,{path}"]
        merge.run([*twice, binary, *flags, "-j1", f"--output={folder / 'output'}"])


def use_binary(data, folder):
    (path := folder / "binary").write_bytes(data)
    try:
        for binary in whole.slices if (whole := open_binary(InputFile.at(path))) else ():
            ask_everything(binary)
    except profcore.ProfileError as error:
        assert error.path, error  # noqa: PT017


def use_workspace(files, changed, data, folder):
    """Everything from discovery to words, with `data` in place of the file named `changed`."""
    for path in folder.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    for name, path in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(data if name == changed else path.read_bytes())
    root = ["--root", str(folder)]
    with refusals_allowed():
        annotate.run([*root, "--details", str(folder / next(iter(files)))])
        top.run([*root, "--json"])
        export.run([*root, "--format", "folded" if "app.prof" in files else "lcov"])
        coverage.run(root)


def recording(name):
    """Without this machine's C library, which takes most of the time to read."""
    return (RECORDINGS / f"{name}.perf").read_bytes().replace(b"/lib/x86_64", b"/lib/absent")


def use_for_unwinding(data, folder):
    (folder / "app").write_bytes(data)
    (folder / "perf.data").write_bytes(recording("piped"))
    with refusals_allowed():
        our_stacks(folder / "perf.data", folder / "app")


def use_recording(data, folder):
    """On lines, and as a profile for the compiler."""
    use_workspace(TIMED, "app.prof", data, folder)
    with refusals_allowed(), chdir(folder):
        merge.run(["app.prof", "-j1", "--output=output"])


def use_rules(data, folder):
    with refusals_allowed():
        remapping = Remapping(read_rules(folder / "rules", data))
        names = sorted(profcore.read(SAMPLES["app.prof"]).sample.names)
        names += data.decode(errors="replace").split()
        remapping.renames(set(names[::2]), set(names[1::2]))


def elf_sections(elf):
    """{name: where its header is}, for a 64-bit little-endian file."""
    (table,), (count, names) = struct.unpack_from("<Q", elf, 40), struct.unpack_from("<2H", elf, 60)
    (strings,) = struct.unpack_from("<Q", elf, table + 64 * names + 24)
    headers = range(table, table + 64 * count, 64)
    starts = (strings + struct.unpack_from("<I", elf, header)[0] for header in headers)
    return dict(zip((elf[at : elf.index(0, at)].decode() for at in starts), headers, strict=True))


def in_sections(binaries, prefixes, use):
    """The input's first byte picks a section, and the rest replaces it, at any length."""
    places = [
        (elf, header)
        for elf in map(Path.read_bytes, binaries)
        for name, header in elf_sections(elf).items()
        if name.startswith(prefixes) and "loc" not in name
    ]

    def seeds():
        spans = ((elf, *struct.unpack_from("<2Q", elf, header + 24)) for elf, header in places)
        return [bytes([n]) + elf[at : at + size] for n, (elf, at, size) in enumerate(spans)]

    def run(data, folder):
        elf, header = places[int.from_bytes(data[:1]) % len(places)]
        span = struct.pack("<2Q", len(elf), len(data[1:]))
        use(elf[: header + 24] + span + elf[header + 40 :] + data[1:], folder)

    return Target(seeds, run)


def tiny(binary, profile, name="app.prof"):
    return {"tiny.cpp": SEEDS / "tiny.cpp", "app": SEEDS / binary, name: SEEDS / profile}


def placed(files, changed, *seeds):
    return Target(
        lambda: [path.read_bytes() for path in (files[changed], *seeds)],
        partial(use_workspace, files, changed),
    )


COUNTS = tiny("counts.elf", "counts.profraw", "app.profraw")
PROBES = tiny("probes.elf", "contexts.afdo")
SEARCH = {f"src/{name}": EXAMPLE / "src" / name for name in ("search.cpp", "table.h")}
HEAP = {**SEARCH, "app": RUNS / "search-heap", "app.prof": RUNS / "search.memprofraw"}
SAMPLES = {**SEARCH, "app": RUNS / "search", "app.prof": RUNS / "production.afdo"}
TIMED = {
    "timed.cpp": REPOSITORY / "tests/programs/timed.cpp",
    "app": RECORDINGS / "timed.elf",
    "app.prof": RECORDINGS / "piped.perf",
}
RULES = [
    b"# Renamed.\nname 5Table 3Map\n\n  type j m\nencoding 4main 5start\n# _ZN3MapC2Ev\n",
    b"name 3std St3__1\nname St St7__cxx11\ntype N1a1XIiEE PKc\nencoding 5buildR5Indexj 1gl\n",
]
CONTAINERS = ("dwarf5.elf", "zstd32.elf", "zlib-big.elf", "tiny.macho", "tiny.pe")
DWARF = [SEEDS / "dwarf4.elf", SEEDS / "dwarf5.elf"]

TARGETS = {
    **{kind: Target(partial(profiles_of, kind), partial(use_profile, kind)) for kind in SHOW_ALL},
    "containers": Target(lambda: [(SEEDS / n).read_bytes() for n in CONTAINERS], use_binary),
    "wasm": Target(lambda: [path.read_bytes() for path in sorted(WASM.glob("*.wasm"))], use_binary),
    "dwarf": in_sections(DWARF, (".debug_",), use_binary),
    "probes": in_sections([SEEDS / "probes.elf"], (".pseudo_probe",), use_binary),
    "coverage": in_sections(
        [COUNTS["app"]], ("__llvm_cov", "__llvm_prf_names"), partial(use_workspace, COUNTS, "app")
    ),
    "remap": Target(lambda: RULES, use_rules),
    "placed-counts": placed(COUNTS, "app.profraw"),
    "placed-wasm": placed(
        {
            "sum.c": WASM / "sum.c",
            "app": WASM / "clang.wasm",
            "app.profraw": WASM / "clang.profraw",
        },
        "app",
    ),
    "placed-heap": placed(HEAP, "app.prof", *FIXTURES.glob("released/*/heap*")),
    "placed-samples": placed(SAMPLES, "app.prof", *FIXTURES.glob("released/*/samples*")),
    "placed-probes": placed(PROBES, "app.prof", SEEDS / "contexts-text.afdo"),
    "placed-perf": Target(lambda: [*map(recording, ("plain", "piped"))], use_recording),
    "unwinding": in_sections([TIMED["app"]], (".eh_frame",), use_for_unwinding),
    "placed-dwarf": in_sections(
        [PROBES["app"]], (".debug_", ".pseudo_probe"), partial(use_workspace, PROBES, "app")
    ),
}
