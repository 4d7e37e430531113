"""Real sample profiles. Tracing takes seconds, so each program is traced once in a session."""

import sys
from pathlib import Path

from profcore.binary import open_binary
from profcore.place.base import Pairing
from profcore.place.samples.placer import SamplesPlacer
from profcore.sample import formats
from profcore.wire.files import InputFile
from tests.support.builds import copy_programs
from tests.support.placing import LocalSources
from tests.support.tools import execute, need, run

TRACER = Path(__file__).with_name("trace_branches.py")
LINES = ("-O2", "-g", "-fdebug-info-for-profiling")
PROBES = ("-O2", "-g", "-fpseudo-probe-for-profiling")
CONTEXTS = ("--csspgo-preinliner=0", "--gen-cs-nested-profile=0")

_SHARED = {}


def trace(binary, *, stacks=False):
    """Run `binary`, and return its branches in the form that llvm-profgen reads."""
    need("objdump")
    with_stacks = binary.with_name(f"{binary.name}.stacks")
    without = binary.with_name(f"{binary.name}.branches")
    if not without.exists():
        script = execute([sys.executable, TRACER, "--stacks", binary]).stdout
        mapping, leaf, *_, branches = script.rstrip().split("\n")
        with_stacks.write_text(script)
        without.write_text(f"{mapping}\n{leaf.strip():>16}{branches}\n")
    return with_stacks if stacks else without


def profile_of(binary, output, *flags, stacks=False):
    """With `stacks` the profile is context-sensitive, and nested unless CONTEXTS is given."""
    script = trace(binary, stacks=stacks)
    arguments = (f"--binary={binary}", f"--perfscript={script}", f"--output={output}")
    run("llvm-profgen-22", *arguments, *flags)
    return output


def build_samples(folder, flags=LINES):
    """Leave samples.cpp, build/samples and the text profile build/samples.afdo in `folder`."""
    copy_programs(folder, "samples.cpp")
    (folder / "build").mkdir(exist_ok=True)
    run("clang++-22", *flags, "-Wl,--build-id", "samples.cpp", "-obuild/samples", cwd=folder)
    profile_of(folder / "build/samples", folder / "build/samples.afdo", "--format=text")
    return folder


def shared_samples(tmp_path_factory, flags=LINES):
    """The session's `build_samples` folder. Copy it before changing anything."""
    if flags not in _SHARED:
        _SHARED[flags] = build_samples(tmp_path_factory.mktemp("samples"), flags)
    return _SHARED[flags]


def shared_contexts(tmp_path_factory, flags=LINES, layout=CONTEXTS):
    """A context-sensitive text profile of the `shared_samples` binary, outside its folder."""
    if (flags, layout) not in _SHARED:
        binary = shared_samples(tmp_path_factory, flags) / "build/samples"
        output = tmp_path_factory.mktemp("contexts") / "contexts.afdo"
        _SHARED[flags, layout] = profile_of(binary, output, "--format=text", *layout, stacks=True)
    return _SHARED[flags, layout]


def profdata(command, *arguments, version=22):
    return run(f"llvm-profdata-{version}", command, "--sample", *arguments).stdout


def load(path):
    return formats.read(InputFile.at(path))


def encoded(profile, format="text", options=None):
    return b"".join(formats.write(profile, format, options)[0])


def rewritten(path, output, format="extbinary", options=None):
    output.write_bytes(encoded(load(path), format, options))
    return output


def placer_for(root, profiles, *binaries):
    opened = tuple(open_binary(InputFile.at(binary)) for binary in binaries)
    pairings = [Pairing(load(profile), opened, profile) for profile in profiles]
    return SamplesPlacer(pairings, LocalSources(root))
