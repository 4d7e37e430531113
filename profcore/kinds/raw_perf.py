"""Recordings of Linux perf: a raw format of samples, with one or more events."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from profcore.binary.locate import BinaryFinder
from profcore.errors import ProfileError
from profcore.kinds.raw import Builds, RawFormat, RecordingInfo, RunGroup
from profcore.perf.events import EventTotal
from profcore.perf.recording import Recording, read_recording
from profcore.perf.records import parts_of
from profcore.sample.profile import SampleProfile
from profcore.store import Key
from profcore.symbolize.perf.binaries import RecordedBinaries
from profcore.symbolize.perf.profile import PerfProfile, symbolize
from profcore.wire.files import InputFile

_MAX_SYMBOLIZED_BYTES = 1 << 28  # Memory follows the number of stacks, and not the file's size.


class RawPerf(RawFormat[Recording, Any]):
    """On lines, a recording keeps its stacks. Elsewhere it becomes an LLVM sample profile."""

    def read(
        self, file: InputFile, finder: BinaryFinder, cores: int, event: str | None
    ) -> SampleProfile:
        from profcore.symbolize.perf.autofdo import to_sample_profile

        recording = read_recording(file)
        index = recording.event_named(event)
        build_ids = {module.build_id for module in recording.modules if module.build_id}
        builds = Builds(tuple(finder.modules(build_ids)), tuple(finder.named), finder.store)
        return to_sample_profile(_binaries_of(recording, builds), index)

    def scan(self, file: InputFile) -> Recording:
        return read_recording(file)

    def events(self, run: Recording) -> tuple[EventTotal, ...]:
        """perf adds a dummy event to some recordings, only to be told of mappings."""
        return tuple(each for each in run.events if not each.name.startswith("dummy"))

    def group(self, runs: Sequence[Recording], builds: Builds) -> Iterator[RunGroup[PerfProfile]]:
        """Each recording is a group of its own."""
        for recording in runs:
            binaries = _binaries_of(recording, builds)
            builds.watched.update(parts_of(recording.file) if recording.header.is_directory else ())
            try:
                event = recording.events[recording.event_named(builds.event)]
                problems = [] if binaries.own else [*binaries.why_none(), *recording.problems()]
            except ProfileError as error:
                event, problems = None, [error.problem]
            info = RecordingInfo(recording.path, event, binaries.programs, problems)
            build_ids = frozenset(binary.build_id for binary in binaries.own if binary.build_id)
            add_up = partial(_symbolized, binaries, builds)
            yield RunGroup([recording.file], binaries.own, build_ids, add_up, recording=info)


FORMAT = RawPerf()


def _binaries_of(recording: Recording, builds: Builds) -> RecordedBinaries:
    return RecordedBinaries(recording, builds.all, builds.named, builds.open)


def _symbolized(binaries: RecordedBinaries, builds: Builds) -> list[PerfProfile]:
    recording = binaries.recording
    event, matches = recording.event_named(builds.event), [*map(binaries.match, recording.modules)]
    found = dict.fromkeys(match.binary for match in matches if match.binary)
    key = Key("symbolized recording", (recording.file, *found), (event, *matches))
    size = min(10 * recording.file.size, _MAX_SYMBOLIZED_BYTES)
    return [builds.store.get(key, partial(symbolize, binaries, event), size)]
