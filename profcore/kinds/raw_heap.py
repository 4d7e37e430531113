"""Raw heap profiles (MemProf): find the binaries that each run had loaded."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from profcore.binary import Binary
from profcore.binary.locate import BinaryFinder
from profcore.errors import errors_as_problems
from profcore.heap import raw
from profcore.heap.model import HeapProfile
from profcore.heap.raw import RawHeapProfile
from profcore.kinds.raw import Binaries, Builds, RawFormat, RunGroup
from profcore.store import Key
from profcore.symbolize.heap import symbolize
from profcore.symbolize.modules import modules_of
from profcore.wire.files import InputFile

_SYMBOLIZED_BYTES_PER_BYTE = 10


class RawHeap(RawFormat[RawHeapProfile, HeapProfile]):
    def read(
        self, file: InputFile, finder: BinaryFinder, cores: int, event: str | None
    ) -> HeapProfile:
        run = raw.read(file)
        return symbolize([run], finder.modules(run.build_ids), cores)

    def scan(self, file: InputFile) -> RawHeapProfile:
        return raw.read(file)

    def group(
        self, runs: Sequence[RawHeapProfile], builds: Builds
    ) -> Iterator[RunGroup[HeapProfile]]:
        groups: dict[tuple[bytes | None, Binaries], list[RawHeapProfile]] = defaultdict(list)
        for run in runs:
            groups[run.main_build_id, _binaries_of(run, builds)].append(run)
        for (build_id, binaries), group in groups.items():
            files = [run.file for run in group]
            if build_id and not binaries:  # `_binaries_of` has reported a run without an id.
                builds.report_unpaired(files, [build_id], _remedy_if_rebuilt(files, builds))
            build_ids = frozenset([build_id] if build_id else ())
            yield RunGroup(files, binaries, build_ids, partial(_add_up, group, binaries, builds))


FORMAT = RawHeap()


def _binaries_of(run: RawHeapProfile, builds: Builds) -> Binaries:
    by_id = tuple(filter(None, map(builds.by_id.get, run.build_ids)))
    if run.main_build_id is not None:
        return by_id
    # Old versions record no build ids, so the user must name the binary. In a newer one, a missing
    # id means that the program has none, so we try the instrumented programs without one.
    without_id = (b for b in builds.all if run.has_build_ids and not b.build_id)
    offered = (*builds.named, *by_id, *(b for b in without_id if _uses_memprof(b, builds)))
    return builds.find(
        Key("binaries of a heap run", (run.file, *offered)),
        lambda: tuple(dict.fromkeys(module.binary for module in modules_of(run, offered))),
    )


def _remedy_if_rebuilt(runs: Sequence[InputFile], builds: Builds) -> str:
    """A heap run holds addresses, which mean nothing in a later build."""
    ran = max(run.mtime_ns for run in runs)
    later = (b for b in builds.all if b.file.mtime_ns > ran and _uses_memprof(b, builds))
    if binary := next(later, None):
        return f"{binary.path.name} was built after this run. Run it again, and delete the old run."
    return ""


def _uses_memprof(binary: Binary, builds: Builds) -> bool:
    with errors_as_problems(builds.problems, binary.path):
        return binary.uses_memprof
    return False


def _add_up(runs: list[RawHeapProfile], binaries: Binaries, builds: Builds) -> list[HeapProfile]:
    total = builds.store.get(
        Key("sum of heap runs", binaries),
        partial(symbolize, runs, binaries),
        size=_SYMBOLIZED_BYTES_PER_BYTE * max(run.file.size for run in runs),
        is_current=lambda total: list(total.raws) == runs,
    )
    return [total]
