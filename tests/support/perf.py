"""Recordings: real ones from perf, and written ones for hardware that this machine lacks."""

import functools
import re
import shutil
import struct
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from profcore.binary import open_binary
from profcore.errors import ProfileError
from profcore.perf import events
from profcore.perf.recording import read_recording
from profcore.perf.stacks import read_stacks
from profcore.symbolize.perf.binaries import RecordedBinaries
from profcore.symbolize.perf.unwind import Unwinder
from profcore.wire.files import InputFile
from tests.support.builds import copy_programs
from tests.support.tools import REPOSITORY, run

FIXTURES = REPOSITORY / "tests/fixtures/perf"
FRAME_POINTERS = ("-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer")
CLOCK = ("-e", "cpu-clock:u", "-F", "4000")


def perf(*arguments, cwd, **options):
    """perf keeps copies of binaries under HOME, and may ask a server for symbols."""
    return run("perf", *arguments, cwd=cwd, env={"HOME": cwd, "DEBUGINFOD_URLS": ""}, **options)


@functools.cache
def can_record():
    with tempfile.TemporaryDirectory() as folder:
        result = perf(
            "record", "-N", "--no-bpf-event", "-ox", *CLOCK, "true", cwd=folder, status=None
        )
    return result.returncode == 0


def record(folder, *arguments, output="perf.data", cache=False, **options):
    """Skips the test where the kernel forbids recording, as in most containers."""
    if not can_record():
        pytest.skip("perf may not record on this machine")
    keep = () if cache else ("-N",)
    perf("record", "-q", "--no-bpf-event", *keep, "-o", output, *arguments, cwd=folder, **options)
    return folder / output


def build(folder, program, *flags, compiler="clang++-22"):
    copy_programs(folder, program)
    run(compiler, "-O2", "-g", "-Wl,--build-id", *flags, program, "-o", "app", cwd=folder)
    return folder / "app"


def timed_workspace(folder, **recordings):
    """timed.cpp and its committed build, with each committed recording under the given name."""
    copy_programs(folder, "timed.cpp")
    shutil.copyfile(FIXTURES / "timed.elf", folder / "app")
    for fixture, name in recordings.items():
        shutil.copyfile(FIXTURES / f"{fixture}.perf", folder / name)
    return folder


def _open(path):
    try:
        return open_binary(InputFile.at(path))
    except ProfileError:
        return None


def binaries_of(path, *builds, named=False):
    opened = [_open(each) for each in builds]
    recording = read_recording(InputFile.at(path))
    return RecordedBinaries(recording, opened, opened if named else (), functools.cache(_open))


def our_stacks(path, *builds):
    """The samples of each stack of (module, file offset), innermost first."""
    binaries = binaries_of(path, *builds)
    found = read_stacks(binaries.recording, 0, Unwinder(binaries))
    addresses, stacks = [(module.path, offset) for module, offset in found.addresses], Counter()
    for stack, (samples, _) in found.weights.items():
        stacks[tuple(addresses[index] for index in stack)] += samples
    return stacks


def perfs_stacks(path):
    """As `our_stacks`, from `perf script`."""
    text = perf("script", "-i", path, "-F", "ip,dso", "--no-inline", cwd=path.parent).stdout
    text = re.sub(r"\n\s*f{16} .*", "", text)  # It ends a stack that is cut with this address.
    frames = (re.findall(r"(\w+) \((.*)\)", sample) for sample in text.strip().split("\n\n"))
    return Counter(tuple((module, int(at, 16)) for at, module in stack) for stack in frames)


def perfs_totals(path):
    """{event: (samples, period)}, from `perf script`."""
    text = perf("script", "-i", path, "-G", "-F", "event,period", cwd=path.parent).stdout
    samples, periods = Counter(), Counter()
    for period, event in map(str.split, text.splitlines()):
        samples[event[:-1]] += 1
        periods[event[:-1]] += int(period)
    return {event: (samples[event], periods[event]) for event in samples}


class Writer:
    """Writes a recording of one event in pipe mode, which perf reads too."""

    def __init__(self, fields=0, *, order="<", machine="x86_64", registers=0, branches=0):
        self._order, self._time, self._fields = order, 0, fields
        sample_type = events.IP | events.TID | events.TIME | events.PERIOD | fields
        bits = [events.SAMPLE_ID_ALL] + [events.EXCLUDE_CALLCHAIN_USER] * bool(
            fields & events.STACK_USER
        )
        flags = sum(1 << (bit if order == "<" else 63 - bit) for bit in bits)
        self.data = bytearray(self._pack("QQ", int.from_bytes(b"PERFILE2", "little"), 16))
        attr = self._pack("II5Q24xQQ24x", 1, 112, 0, 1, sample_type, 0, flags, branches, registers)
        self.add(64, 0, attr + self._pack("Q", 1))
        self.add(80, 0, self._pack("QI12s", 6, 12, machine.encode()))

    def add(self, kind, misc, body):
        self.data += self._pack("IHH", kind, misc, 8 + len(body)) + body

    def add_timed(self, kind, misc, pid, body):
        self._time += 1
        self.add(kind, misc, body + self._pack("iiQ", pid, pid, self._time))

    def map(self, path, start, size, offset=0, *, pid=1, build_id=b""):
        name = str(path).encode()
        name += bytes(8 - len(name) % 8)
        body = self._pack(
            "ii3QB3x20sII", pid, pid, start, size, offset, len(build_id), build_id, 5, 2
        )
        self.add_timed(10, 2 | bool(build_id) << 14, pid, body + name)

    def map_binary(self, path, bias=0):
        """Map its code `bias` bytes above where it was linked."""
        binary = _open(Path(path))
        for address, size, offset in binary.code_segments:
            self.map(path, address + bias, size, offset, build_id=binary.build_id)

    def fork(self, pid, parent):
        self.add_timed(7, 0, pid, self._pack("4iQ", pid, parent, pid, parent, self._time + 1))

    def exec(self, pid):
        self.add_timed(3, 1 << 13, pid, self._pack("ii8s", pid, pid, b"new"))

    def sample(
        self, ip, *, pid=1, period=1, mode=2, chain=(), branches=(), registers=(), stack=b""
    ):
        self._time += 1
        body = self._pack("QiiQQ", ip, pid, pid, self._time, period)
        if self._fields & events.CALLCHAIN:
            body += self.words(len(chain), *chain)
        if self._fields & events.BRANCH_STACK:
            body += self.words(len(branches), *(word for pair in branches for word in (*pair, 0)))
        if self._fields & events.REGS_USER:
            body += self.words(2, *registers)
        if self._fields & events.STACK_USER:
            body += self.words(len(stack)) + (stack and stack + self.words(len(stack)))
        self.add(9, mode, body)

    def words(self, *values):
        return self._pack(f"{len(values)}Q", *values)

    def save(self, path):
        path.write_bytes(self.data)
        return path

    def _pack(self, layout, *values):
        return struct.pack(self._order + layout, *values)
