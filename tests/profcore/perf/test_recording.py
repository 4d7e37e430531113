"""Reading perf.data in each of its forms, with perf as the judge."""

import json
import struct
import sys
from dataclasses import replace

import pytest

from profcore.errors import LimitExceeded, MalformedFile, ProfileError, UnsupportedVersion
from profcore.perf import events
from profcore.perf.recording import read_recording
from profcore.perf.stacks import CONTEXT_USER, CONTEXT_USER_DEFERRED, read_stacks
from profcore.wire.files import InputFile
from tests.support.perf import (
    CLOCK,
    FIXTURES,
    FRAME_POINTERS,
    Writer,
    build,
    our_stacks,
    perf,
    perfs_stacks,
    perfs_totals,
    record,
)
from tests.support.tools import REPOSITORY

PUBLIC = REPOSITORY.parent / "shared/perf-inputs"


def read(path):
    return read_recording(InputFile.at(path))


def totals(path):
    return {each.name: (each.samples, each.period) for each in read(path).events if each.samples}


def codes(path):
    return [problem.code for problem in read(path).problems()]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build(tmp_path_factory.mktemp("timed"), "timed.cpp", *FRAME_POINTERS).parent


@pytest.mark.parametrize("name", ["stacks", "dwarf", "events", "plain", "piped"])
def test_committed_recordings_have_perfs_totals(name):
    assert totals(FIXTURES / f"{name}.perf") == perfs_totals(FIXTURES / f"{name}.perf")


@pytest.mark.parametrize(
    "flags",
    [
        (*CLOCK, "-g"),
        (*CLOCK, "-g", "-z", "-m", "8"),
        ("-e", "cpu-clock:u,page-faults:u", "-d", "--sample-cpu"),
        ("-e", "{cpu-clock,page-faults}:uS"),
        ("-e", "cpu-clock:u", "-c", "300000"),
    ],
    ids=" ".join,
)
def test_totals_are_perfs(built, flags):
    path = record(built, *flags, "./app", "20")
    assert totals(path) == perfs_totals(path) != {}
    assert "recording-incomplete" not in codes(path)


def test_a_folder_from_threads(built):
    folder = record(built, *CLOCK, "-g", "--threads", "./app", "20", output="threads")
    assert totals(folder / "data") == perfs_totals(folder) != {}
    assert read(folder / "data").path == folder


def test_a_pipe_with_perfs_messages_in_it(built):
    record(built, *CLOCK, "true")
    piped = perf(
        "record",
        "-N",
        "--no-bpf-event",
        "-o-",
        *CLOCK,
        "./app",
        "20",
        cwd=built,
        encoding=None,
        errors=None,
    )
    (clean := built / "clean").write_bytes(piped.stdout)
    (noisy := built / "noisy").write_bytes(b"Lowering the rate\n" + piped.stdout + piped.stderr)
    assert totals(noisy) == totals(clean) == perfs_totals(clean) != {}
    assert codes(noisy) == []


def test_frame_pointer_stacks_are_perfs(built):
    """`perf script` prints return addresses, and we keep the call before each."""
    path = record(built, *CLOCK, "-g", "sh", "-c", "./app 20 & ./app 20; wait")
    app = str(built / "app")

    def in_app(stacks, shift):
        return sorted(
            (stack[0], *(at + shift for module, at in stack[1:] if module == app))
            for stack in stacks.elements()
            if stack[0][0] == app
        )

    assert in_app(our_stacks(path), 1) == in_app(perfs_stacks(path), 0) != []


def test_every_whole_record_of_a_killed_recording_is_used(built):
    data = bytearray(record(built, *CLOCK, "./app", "20").read_bytes())
    at, size = struct.unpack_from("<QQ", data, 40)
    end, samples = at + size, []
    while at < end:
        samples += [at] * (data[at] == 9)
        at += struct.unpack_from("<H", data, at + 6)[0]
    data[48:56] = bytes(8)
    for tail in (data[samples[30] :][:20], bytes(4096)):
        (path := built / "killed").write_bytes(data[: samples[30]] + tail)
        assert read(path).events[0].samples == 30
        assert codes(path) == ["recording-incomplete"]


@pytest.mark.parametrize("order", "<>")
def test_mappings_follow_forks_execs_and_plugins(tmp_path, order):
    writer = Writer(order=order)
    writer.map("/first.so", 0x1000, 0x3000, 0x100)
    writer.fork(2, 1)
    writer.sample(0x2010)
    writer.map("/second.so", 0x2000, 0x1000)
    writer.sample(0x2020)
    writer.sample(0x3030)
    writer.sample(0x2040, pid=2)
    writer.exec(2)
    writer.sample(0x2050, pid=2)
    writer.map("//anon", 0x2000, 0x1000, pid=2)
    writer.sample(0x2060, pid=1)
    writer.sample(0xFFFF_FFFF_8000_0000, mode=1, period=7)
    path = writer.save(tmp_path / "perf.data")
    assert totals(path) == {"cpu-clock": (7, 13)}
    assert [stack for (stack,) in our_stacks(path)] == [
        ("/first.so", 0x1110),
        ("/second.so", 0x20),
        ("/first.so", 0x2130),
        ("/first.so", 0x1140),
        ("[unknown]", 0),
        ("/second.so", 0x60),
        ("[kernel]", 0),
    ]


def test_perf_agrees_with_the_big_endian_writer(tmp_path):
    writer = Writer(order=">")
    writer.sample(0x10, period=5)
    path = writer.save(tmp_path / "perf.data")
    assert [*totals(path).values()] == [*perfs_totals(path).values()] == [(1, 5)]


def test_kernel_time_goes_to_the_user_code_that_caused_it(tmp_path):
    writer, kernel = Writer(events.CALLCHAIN), (2**64 - 128, 2**64 - 2**31)
    writer.map("/app", 0x1000, 0x1000)
    writer.sample(kernel[1], mode=1, chain=(*kernel, CONTEXT_USER, 0x1010, 0x1021))
    writer.sample(kernel[1], mode=1, chain=(*kernel, CONTEXT_USER_DEFERRED, 99))
    writer.add_timed(22, 2, 1, writer.words(99, 2, 0x1010, 0x1021))
    stack = ("[kernel]", 0), ("/app", 0x10), ("/app", 0x20)
    assert our_stacks(writer.save(tmp_path / "perf.data")) == {stack: 2}


def test_a_call_stack_from_branch_records(tmp_path):
    writer = Writer(events.BRANCH_STACK, branches=events.BRANCH_CALL_STACK)
    writer.map("/app", 0x1000, 0x1000)
    writer.sample(0x1310, branches=[(0x1220, 0x1300), (0x1130, 0x1200)])
    stack = ("/app", 0x310), ("/app", 0x220), ("/app", 0x130)
    assert our_stacks(writer.save(tmp_path / "perf.data")) == {stack: 1}


def test_one_loss_that_is_recorded_twice_is_reported_once(tmp_path):
    writer = Writer()
    writer.sample(0x10)
    writer.add_timed(2, 0, 1, writer.words(1, 3))
    writer.add_timed(13, 0, 1, writer.words(3))
    (problem,) = read(writer.save(tmp_path / "perf.data")).problems()
    assert problem.code == "samples-lost"
    assert "3 samples, 75.0%" in problem.message


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (struct.pack("<IHH", 9, 2, 4), "shorter than its own header"),
        (struct.pack("<IHHQ", 9, 2, 16, 0), "too short for the fields"),
        (struct.pack("<IHH8s", 81, 0, 16, b"not zstd"), "cannot decompress"),
        (struct.pack("<IHHII", 64, 0, 16, 0, 9999), "impossible size"),
    ],
)
def test_damage_is_named(tmp_path, record, cause):
    (path := tmp_path / "perf.data").write_bytes(Writer().data + record)
    with pytest.raises(MalformedFile, match=cause) as caught:
        read(path)
    assert caught.value.path == path


def test_an_event_of_one_kind_of_core_says_so():
    names = "cpu_atom/cycles/P", "cpu_core/cycles/P", "cpu_core/instructions/P"
    totals = tuple(events.EventTotal(name, 10 * n, n) for n, name in enumerate(names, 1))
    recording = replace(read(FIXTURES / "plain.perf"), events=totals)
    (problem,) = recording.other_cores(totals[0])
    assert "cpu_core/cycles/P has 20 more" in problem.message
    assert not list(recording.other_cores(totals[2]))


def test_the_first_format_is_refused(tmp_path):
    (path := tmp_path / "perf.data").write_bytes(b"PERFFILE" + bytes(200))
    with pytest.raises(UnsupportedVersion):
        read(path)


@pytest.mark.parametrize("unit", [struct.pack("<IHH", 68, 0, 8), b"D" * 8], ids=["small", "large"])
def test_a_compression_bomb_is_refused(tmp_path, unit):
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    writer, stream = Writer(), zstd.ZstdCompressor()
    chunk = unit * 2**19
    for _ in range(256):
        writer.add(81, 0, stream.compress(chunk, stream.FLUSH_BLOCK))
    with pytest.raises(LimitExceeded):
        read(writer.save(tmp_path / "perf.data"))


def test_a_file_cut_anywhere_is_refused_or_called_incomplete(tmp_path):
    data, path = (FIXTURES / "stacks.perf").read_bytes(), tmp_path / "perf.data"
    for size in [*range(0, 400, 7), *range(400, len(data), 499)]:
        path.write_bytes(data[:size])
        try:
            assert codes(path) == ["recording-incomplete"]
        except ProfileError as error:
            assert error.path == path  # noqa: PT017


@pytest.mark.skipif(not PUBLIC.is_dir(), reason="../shared/perf-inputs is absent")
def test_other_peoples_recordings():
    for row in (PUBLIC / "INDEX.tsv").read_text().splitlines()[1:]:
        name, _, _, wanted, _ = row.split("\t")
        recording = read(PUBLIC / name)
        found = [(each.samples, each.period) for each in recording.events if each.samples]
        if wanted != "-":
            assert found == [(each["samples"], each["period"]) for each in json.loads(wanted)], name
        weights = read_stacks(recording, recording.event_named(None), None).weights.values()
        assert tuple(map(sum, zip(*weights, strict=True))) == found[0], name
