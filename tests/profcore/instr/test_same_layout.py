"""A run with a known layout is added by a shortcut, which may change no sum and hide no damage."""

from unittest.mock import Mock

import pytest

import profcore
from profcore.instr.merge import Merger
from profcore.instr.model import Flags
from profcore.instr.raw import layout, same_layout
from profcore.instr.raw.records import AddressMap
from tests.support.merging import FRONT_END, TEMPORAL, call, profdata, shared_runs
from tests.support.raw_profiles import raw_profile, record

NO_VALUES = ("-mllvm", "-disable-vp")


@pytest.fixture
def shortcuts(monkeypatch):
    """For each raw file after the first, whether it was added by the shortcut."""
    add_if_same_layout, found = Merger.add_if_same_layout, []
    monkeypatch.setattr(
        Merger, "add_if_same_layout", lambda *a: found.append(add_if_same_layout(*a)) or found[-1]
    )
    return found


def outcome(paths):
    total = profcore.merge(paths, failure_mode="all")
    return list(total.instr), total.instr.binary_ids, total.instr.flags, total.problems


@pytest.mark.parametrize("flags", [FRONT_END, TEMPORAL], ids=["counts", "traces"])
def test_runs_of_a_program_that_moves_take_the_shortcut(
    tmp_path_factory, tmp_path, shortcuts, flags
):
    folder = shared_runs(tmp_path_factory, (*flags, "-fpie", "-pie", *NO_VALUES))
    one, two = folder / "one.profraw", folder / "two.profraw"
    inputs = (one, f"--weighted-input=3,{two}", one)
    call("merge", *inputs, "-o", tmp_path / "ours")
    assert shortcuts == [True, True]
    profdata("merge", *inputs, "-o", tmp_path / "theirs")
    ours, theirs = (profcore.read(tmp_path / name).instr for name in ("ours", "theirs"))
    assert sorted(ours) == sorted(theirs)
    assert {trace.functions for trace in ours.traces} == {t.functions for t in theirs.traces}


@pytest.mark.parametrize(
    ("version", "bits", "order"),
    [(4, 64, "<"), (5, 32, ">"), (8, 64, "<"), (10, 32, "<"), (11, 64, ">")],
)
def test_any_changed_byte_has_the_same_effect_on_the_shortcut(
    tmp_path, monkeypatch, shortcuts, version, bits, order
):
    monkeypatch.setattr(same_layout, "_RECORDS_AT_ONCE", 1)
    bitmap = b"\x05" if version >= 9 else b""
    first, second = tmp_path / "first", tmp_path / "second"
    runs = [
        raw_profile(
            [record("main", n, 2 * n), record("f", 3 * n, bitmap=bitmap)],
            version,
            bits,
            order,
            slide=4096 * n,
        )
        for n in (1, 10)
    ]
    first.write_bytes(runs[0])
    second.write_bytes(runs[1])
    assert {r.name: r.counts for r in outcome([first, second])[0]} == {"main": (11, 22), "f": (33,)}
    assert shortcuts == [True]

    for at in range(16, len(runs[1])):  # Other flags are refused, below.
        second.write_bytes(runs[1][:at] + bytes([runs[1][at] ^ 8]) + runs[1][at + 1 :])
        found = outcome([first, second])
        with monkeypatch.context() as without:
            without.setattr(Merger, "add_if_same_layout", lambda *_: False)
            assert found == outcome([first, second]), at
    assert {*shortcuts} == {True, False}


def test_other_flags_take_no_shortcut(tmp_path):
    for name, flags in (("first", 0), ("second", Flags.IR.value)):
        (tmp_path / name).write_bytes(raw_profile([record("f", 1)], flags=flags))
    with pytest.raises(profcore.IncompatibleProfiles):
        profcore.merge([tmp_path / "first", tmp_path / "second"])


def test_the_runs_in_one_file_share_a_layout(tmp_path, monkeypatch):
    (tmp_path / "all").write_bytes(
        b"".join(raw_profile([record("fg"[n % 2], n)]) for n in range(6))
    )
    decode = Mock(wraps=layout._name_records)
    monkeypatch.setattr(layout, "_name_records", decode)
    assert sorted(r.counts for r in profcore.merge(tmp_path / "all").instr) == [(6,), (9,)]
    assert len(list(profcore.read(tmp_path / "all").instr)) == 6
    assert decode.call_count == 2 + 2


def test_runs_with_values_at_the_same_addresses_share_their_map(tmp_path, monkeypatch):
    for n, slide in enumerate((0, 0, 0, 4096)):
        records = [record("main", 1, calls=[[("f", n + 1)]]), record("f", 1)]
        (tmp_path / f"{n}").write_bytes(raw_profile(records, slide=slide))
    make_map = Mock(wraps=AddressMap.of_functions)
    monkeypatch.setattr(AddressMap, "of_functions", make_map)
    total = profcore.merge(sorted(tmp_path.iterdir()))
    assert record("main", 4, calls=[[("f", 10)]]) in list(total.instr)
    assert make_map.call_count == 2


def test_no_part_of_a_file_is_lost_to_the_shortcut(tmp_path):
    parts = [raw_profile([record(name, 1)]) for name in "fgh"]
    for name, data in (("a", parts[0] + parts[1]), ("b", parts[0] + parts[2]), ("c", parts[2] * 2)):
        (tmp_path / name).write_bytes(data)
    assert {r.name: r.counts for r in outcome(tmp_path)[0]} == {"f": (2,), "g": (1,), "h": (3,)}
