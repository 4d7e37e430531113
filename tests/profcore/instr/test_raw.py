"""Raw files: real ones of each version, and scripted ones for what cannot run here."""

import struct
import zlib

import pytest

import profcore
from profcore.instr.model import Flags
from profcore.instr.raw import add_runs, scan
from profcore.wire.files import InputFile
from profcore.wire.leb128 import encode_uleb
from tests.support.damage import damaged
from tests.support.merging import call, profdata
from tests.support.raw_profiles import FIXTURES, guid, padded, raw_profile, record

VERSIONS = (1, 4, 5, 7, 8, 9, 10, 11)


def records_for(version):
    """As much as the version can hold."""
    sites = {"calls": [[("leaf", 5), ("main", 2)], []], "sizes": [[(8, 3)]]} if version > 1 else {}
    return [
        record("main", 1, 2**40, 0, hash=2**63 + 5, **sites),
        record("a.c:local", 7, bitmap=b"\x05\x00\x80" if version >= 9 else b""),
        record("leaf", 3, 4, bitmap=b"\x01" if version >= 9 else b""),
    ]


@pytest.fixture
def saved(tmp_path):
    def save(data, name="a.profraw"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save


@pytest.mark.parametrize("expected", sorted(FIXTURES.glob("*.proftext")), ids=lambda p: p.stem)
def test_real_files_read_as_their_own_release_reads_them(expected):
    def records(path):
        return sorted(profcore.merge(path).instr)

    assert len(records(expected)) == 7
    assert records(expected.with_suffix(".profraw")) == records(expected)
    assert records(expected.with_suffix(".indexed")) == records(expected)


@pytest.mark.parametrize("name", ["v4", "v5", "v7", "v8", "v9", "v10", "v10-32bit", "v11"])
def test_real_files_hold_what_the_program_did(name):
    profile = profcore.read(FIXTURES / f"{name}.profraw")
    assert f"v{profile.info.version}" == name.partition("-")[0]
    records = {each.name: each for each in profile.instr}
    assert records["main"].counts[:3] == (1, 100, 90)
    assert records["never"].counts == (0, 0)
    (targets,) = records["apply"].call_sites
    assert dict(targets) == {guid("program.c:add_one"): 75, guid("program.c:negate"): 25}
    assert any(records["both"].bitmap) == (profile.info.version >= 9)


def test_runs_of_every_release_merge():
    total = profcore.merge(FIXTURES / f"v{version}.profraw" for version in VERSIONS[1:]).instr
    assert sum(each.counts[0] for each in total if each.name == "apply") == 700


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize("version", VERSIONS)
def test_every_version_width_and_byte_order(saved, version, bits, order):
    records = records_for(version)
    data = raw_profile(records, version, bits, order)
    profile = profcore.read(saved(data)).instr
    assert list(profile) == records
    assert profile.binary_ids == ((b"abc",) if version >= 7 else ())
    assert profile.records_of(guid("leaf")) == [records[2]]

    library = [record("shared", 9), records[2]]
    parts = (raw_profile(each, version, bits, order) for each in ([], library))
    assert list(profcore.read(saved(data + bytes(16) + b"".join(parts))).instr) == records + library


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize(
    ("version", "release", "order"), [(8, 16, "<"), (10, 22, "<"), (10, 22, ">")]
)
def test_llvm_reads_the_scripted_files_alike(saved, version, release, bits, order):
    path = saved(raw_profile(records_for(version), version, bits, order) * 2)
    assert call("merge", "--text", path).stdout == profdata("merge", "-text", path, release=release)


@pytest.mark.parametrize("version", [0, 2, 3, 6, 12])
def test_other_versions_are_refused_by_name(saved, version):
    data = bytearray(raw_profile(records_for(10)))
    data[8] = version
    message = f"version {version} is not supported: we know 1, 4, 5, 7, 8, 9, 10, 11"
    with pytest.raises(profcore.UnsupportedVersion, match=message):
        profcore.read(saved(data))


def test_a_timestamp_is_no_count(saved):
    runs = [record("late", 9, 1), record("never", 0, 0), record("early", 2, 5, 6)]
    profile = profcore.read(saved(raw_profile(runs, flags=Flags.TEMPORAL | Flags.IR))).instr
    assert [each.counts for each in profile] == [(1,), (0,), (5, 6)]
    assert profile.traces == ((1, (guid("early"), guid("late"))),)


def test_uniformity_is_worked_out_from_the_sum_of_the_runs(saved):
    one = saved(raw_profile([record("k", 100, 100, 10)], 11, uniform=(90, 89, 0)), "one")
    two = saved(raw_profile([record("k", 0, 100, 10)], 11, uniform=(0, 100, 10)), "two")
    assert [each.uniformity for each in profcore.read(one).instr] == [b"\xf9"]
    assert [each.uniformity for each in profcore.merge([one, two]).instr] == [b"\xfb"]


def test_targets_are_named_by_the_addresses_of_their_own_run(saved):
    records = [record("f", 1, calls=[[("g", 2), ("unknown", 1)]]), record("g", 2)]
    runs = [saved(raw_profile(records, slide=16 * n), str(n)) for n in range(11)]
    (merged,) = profcore.merge(runs).instr.records_of(guid("f"))
    assert merged.call_sites == (((guid("g"), 22), (0, 11)),)


@pytest.mark.parametrize("order", "<>")
def test_values_that_look_like_the_start_of_a_block(saved, order):
    lure = 1 << 32 | 40 if order == "<" else 40 << 32 | 1
    records = [record(name, 1, sizes=[[(lure, lure), (lure + 8, 2)]] * 3) for name in "abc"]
    assert list(profcore.read(saved(raw_profile(records, order=order) * 2)).instr) == records * 2


def test_value_data_longer_than_one_read(saved):
    site = [(size, 1) for size in range(255)]
    records = [record(f"f{n}", 1, sizes=[site] * 3) for n in range(100)]
    assert list(profcore.read(saved(raw_profile(records) * 2)).instr) == records * 2


@pytest.mark.parametrize(
    "other",
    [
        [record("f", 1, 1, hash=2), record("g", 1)],
        [record("f", 1), record("g", 1, 1)],
        [record("g", 1, 1), record("f", 1)],
        [record("f", 1, 1), record("h", 1)],
    ],
    ids=["hash", "counters", "order", "name"],
)
def test_builds_with_one_id_and_equal_sizes_are_still_told_apart(saved, tmp_path, other):
    builds = [record("f", 5, 6), record("g", 7)], other
    runs = [saved(raw_profile(build), f"{n}.profraw") for n, build in enumerate(builds)]
    for run in runs:
        profcore.write(profcore.read(run), run.with_suffix(".text"), format="text")
    assert list(profcore.merge(runs).instr) == list(profcore.merge(tmp_path.glob("*.text")).instr)
    with pytest.raises(profcore.MalformedFile, match="its records differ"):
        add_runs([part for run in runs for part in scan(InputFile.at(run))])


def test_extending_a_sum_leaves_the_old_sum_as_it_was(saved):
    parts = scan(InputFile.at(saved(raw_profile([record("f", 1, sizes=[[(8, 1)]])]))))
    three = add_runs(parts * 3)
    nine = add_runs(parts * 6, three)
    assert list(three) == [record("f", 3, sizes=[[(8, 3)]])]
    assert list(add_runs(parts, nine)) == [record("f", 10, sizes=[[(8, 10)]])]
    assert list(nine) == [record("f", 9, sizes=[[(8, 9)]])]


def test_a_cut_file_is_refused_unless_it_ends_as_a_continuous_one_does(saved):
    data = (FIXTURES / "v10-ir.profraw").read_bytes()
    accepted = []
    for size in range(1, len(data), 3):
        try:
            accepted.append(list(profcore.merge(saved(data[: size // 8 * 8 or size])).instr))
        except profcore.ProfileError as error:
            assert error.path.name == "a.profraw"  # noqa: PT017
    whole = [each.counts for each in profcore.merge(saved(data)).instr]
    assert 0 < len(accepted) <= 3
    assert all([each.counts for each in records] == whole for records in accepted)


def with_names(section):
    data = bytearray(raw_profile([record("f", 1)])[:-8])
    struct.pack_into("<Q", data, 72, len(section))
    return data + padded(section)


def compressed(names, size=None):
    packed = zlib.compress(names, 1)
    return encode_uleb(size or len(names)) + encode_uleb(len(packed)) + packed


def test_a_name_is_found_among_any_number_of_repeats(saved):
    for chunks in ([b"f", b"g"], [b"g", b"g\x01h", b"h\x01f\x01f", b"f"], [b"g\x01g\x01f"]):
        data = with_names(b"".join(map(compressed, chunks)))
        assert list(profcore.read(saved(data)).instr) == [record("f", 1)]


def test_names_are_checked_and_bounded(saved):
    assert list(profcore.read(saved(with_names(compressed(b"f")))).instr) == [record("f", 1)]
    for section, message in (
        (compressed(b"g"), "has no name"),
        (compressed(b"f", 1 << 29), "over the limit"),
        (compressed(b"\x01" * (1 << 24)), "the number of names"),
    ):
        with pytest.raises(profcore.ProfileError, match=message):
            profcore.merge(saved(with_names(section)))


@pytest.mark.parametrize("name", ["v4.profraw", "v10-32bit.profraw", "v11.profraw", "v10.indexed"])
def test_damage_gives_a_result_or_an_error_that_names_the_file(saved, tmp_path, name):
    refused = 0
    for data in damaged((FIXTURES / name).read_bytes(), 120):
        try:
            list(profcore.read(saved(data)).instr)
            profcore.write(profcore.merge(tmp_path / "a.profraw"), tmp_path / "out")
        except profcore.ProfileError as error:
            refused += 1
            assert "a.profraw" in str(error)  # noqa: PT017
    assert refused > 30
