"""The quick way through: one reader, and at most a placer, on an input that stays in memory."""

import io
from contextlib import contextmanager
from copy import copy
from functools import cache
from itertools import count
from pathlib import Path

from profcore.binary import Binary, open_binary
from profcore.binary.cfi import FrameTable
from profcore.binary.coverage.decode import decode
from profcore.binary.locate import BinaryFinder, Places
from profcore.binary.remapping import Remapping, read_rules
from profcore.compare.saved import SavedFile
from profcore.compare.side import Roots
from profcore.errors import with_error_path
from profcore.heap.classify import Thresholds
from profcore.kinds import KINDS
from profcore.kinds.formats import identify
from profcore.kinds.read import read_known
from profcore.perf.recording import read_recording
from profcore.place.base import Pairing
from profcore.source.checked import CheckedText, Evidence
from profcore.store import Store
from profcore.symbolize.perf.binaries import RecordedBinaries
from profcore.symbolize.perf.profile import symbolize
from profcore.wire.files import InputFile
from profcore.wire.names import guid_of
from tests.support.binaries import binary_at

INPUT = Path("/input")
_NODES = count(1)  # Caches tell files apart by their inode, among other things.


class MemoryFile(InputFile):
    @classmethod
    def of(cls, data):
        file = cls(INPUT, len(data), 0, 0, next(_NODES))
        file.data = data
        return file

    def is_current(self):
        return True

    @contextmanager
    def open(self):
        with with_error_path(self.path):
            yield io.BytesIO(self.data)

    def read_all(self, spans, what="data"):
        if all(0 <= span.start <= span.stop <= self.size for span in spans):
            return [self.data[span.start : span.stop] for span in spans]
        return super().read_all(spans, what)  # It refuses them.


class OneSource:
    """Implements `Sources`: a recorded path is this file if it has this file's name."""

    def __init__(self, path):
        self.path, self.text = path, path.read_bytes()

    def locate(self, recorded):
        return self.path if recorded.endswith(self.path.name) else None

    def in_workspace(self, path):
        return True


opened, source_at = cache(binary_at), cache(OneSource)


@cache
def finder_of(program):
    return BinaryFinder(Places((program,)))


@cache
def profile_at(path, program):
    return read_profile(path.read_bytes(), program)


def with_section(path, name, data):
    """The binary at `path` with other bytes for one section. Its headers are not read again."""
    intact = opened(path)
    image = copy(intact._image)
    image.sections = {**image.sections, name: image.sections[name]._replace(size=len(data))}
    image.read = lambda wanted: data if wanted == name else _section(path, wanted)
    binary = Binary([image], Store(), intact.debug_files)
    binary.symbols = intact.symbols
    return binary


@cache
def _section(path, name):
    return opened(path).section(name) or b""


def read_profile(data, program):
    file = MemoryFile.of(data)
    return read_known(file, identify(file), finder_of(program))


def decode_profile(program, data):
    profile = read_profile(data, program)
    return (
        profile.instr and list(profile.instr),
        profile.heap and dict(profile.heap.records),
        profile.sample and dict(profile.sample.functions),
    )


def read_headers(data):
    whole = open_binary(MemoryFile.of(data))
    return [
        (binary.symbols, binary.linkage, binary.section(".debug_line"), binary.coverage.units)
        for binary in (whole.slices if whole else ())
    ]


def read_dwarf(binary):
    if dwarf := binary.dwarf:
        for symbol in binary.symbols[:2]:
            dwarf.frames(symbol.address + 4)


def read_probes(binary):
    for symbol in binary.symbols if binary.probes else ():
        binary.probes.descriptor(guid := guid_of(symbol.name))
        binary.probes.probes_of(guid)


def read_coverage(binary):
    mapping = binary.coverage
    records = mapping.records_in(mapping.source_files())
    for record in records:
        mapping.names.name_of(mapping.header_of(record)[0])
    if records:
        with with_error_path(binary.path):
            decode(records, binary.byte_order, lambda unit, index: index)


def read_frames(binary):
    data, address = binary.section(".eh_frame") or b"", binary.section_address(".eh_frame")
    with with_error_path(binary.path):
        table = FrameTable(data, address, binary.byte_order, binary.pointer_size)
        return [table.rows_of_function(symbol.address) for symbol in binary.symbols]


def place(kind, profile, binary, source):
    if profile is None:
        return None
    sources = source_at(source)
    placer = KINDS[kind].placer([Pairing(profile, (binary,), INPUT)], sources, Thresholds())
    evidence = Evidence(set(), {}, {}, set(), has_one_binary=True)
    return placer.place(CheckedText(source, sources.text, evidence, False, {}))


def read_stacks(data, binary):
    recording = read_recording(MemoryFile.of(data))
    binaries = RecordedBinaries(recording, (binary,), (), lambda path: None)
    return symbolize(binaries, recording.event_named(None))


def read_saved(data):
    saved = SavedFile(INPUT, Roots([INPUT]), data)
    for file in map(saved.file, saved.paths):
        file.text_at(1)
    for kind in saved.summary.kinds:
        saved.stacks(kind)


def remap(profile, data):
    remapping = Remapping(read_rules(INPUT, data))
    names = [
        *sorted(profile_at(profile, None).sample.names),
        *data.decode(errors="replace").split(),
    ]
    return remapping.renames(set(names[::2]), set(names[1::2]))
