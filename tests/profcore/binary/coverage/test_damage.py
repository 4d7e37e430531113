"""Damaged and hostile mappings give a result or our own error."""

import struct

import numpy as np
import pytest

from profcore.binary.coverage.counters import evaluate, in_evaluation_order
from profcore.binary.coverage.decisions import FunctionDecisions, decision_graphs
from profcore.binary.coverage.decode import MAX_MACRO_DEPTH, decode
from profcore.binary.coverage.units import MAX_LIST_BYTES, read_units
from profcore.errors import LimitExceeded, MalformedFile, UnsupportedVersion
from profcore.place.base import Pairing
from profcore.place.counts.matching import matching_binaries
from profcore.place.counts.placer import CountsPlacer
from profcore.wire.leb128 import encode_uleb
from tests.support.counting import build_and_run, opened, pairing, placed
from tests.support.damage import damaged
from tests.support.placing import LocalSources, UnchangedSource
from tests.support.tools import PROGRAMS

SOURCE = PROGRAMS / "coverage/decisions.c"
RANGE = (1, 1, 0, 9)


class CredulousSource(UnchangedSource):
    def matches_source(self, anchor):
        return True


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    flags = ("-fcoverage-mcdc", "-mllvm", "-enable-name-compression=false")
    return build_and_run(tmp_path_factory.mktemp("mcdc"), "app", *flags, SOURCE)


def with_section(path, name, data):
    binary = opened(path)
    intact = binary.section
    binary.section = lambda wanted: data if wanted == name else intact(wanted)
    return binary


def function(*numbers):
    mapping = b"".join(map(encode_uleb, numbers))
    return decode([struct.pack("<QIQQ", 1, len(mapping), 1, 1) + mapping], "little", lambda *_: 0)


def expansion(view):
    return (4 + (view << 3), *RANGE)


@pytest.mark.parametrize(
    ("name", "count"), [("__llvm_covfun", 1200), ("__llvm_covmap", 200), ("__llvm_prf_names", 100)]
)
def test_damage_never_escapes_and_names_a_file(program, name, count):
    path, run = program
    profile = pairing(run, path).profile
    profile.binary_ids = ()  # So that matching reads the mapping too.
    refusals = 0
    for data in damaged(opened(path).section(name), count):
        binary = with_section(path, name, data)
        matching_binaries(profile, [binary])
        placer = CountsPlacer([Pairing(profile, (binary,), run)], LocalSources(PROGRAMS))
        problems = [*placer.problems(), *placer.place(CredulousSource(SOURCE)).problems]
        assert {problem.path for problem in problems} <= {path, SOURCE}
        refusals += any(problem.path == path for problem in problems)
    assert refusals or name == "__llvm_prf_names"


def test_a_damaged_binary_does_not_hide_a_sound_one(program):
    path, run = program
    sound = pairing(run, path)
    cut = with_section(path, "__llvm_covfun", opened(path).section("__llvm_covfun")[:-9])
    file = placed(SOURCE, Pairing(sound.profile, (cut,), run), sound)
    assert file.lines == placed(SOURCE, sound).lines
    assert [(problem.code, problem.path) for problem in file.problems] == [("truncated-file", path)]


@pytest.mark.parametrize("version", [1, 3, 8])
def test_other_versions_are_refused_by_name(program, version):
    path, run = program
    section = bytearray(opened(path).section("__llvm_covmap"))
    section[12:16] = struct.pack("<I", version - 1)
    binary = with_section(path, "__llvm_covmap", bytes(section))
    with pytest.raises(UnsupportedVersion, match=f"{path}: .* has version {version}, .* 4 to 7"):
        binary.coverage.source_files()
    placer = CountsPlacer([Pairing(pairing(run).profile, (binary,), run)], LocalSources(PROGRAMS))
    assert [problem.code for problem in placer.problems()] == ["unsupported-version"]


def test_a_file_list_that_would_be_huge():
    stored = encode_uleb(1) + encode_uleb(MAX_LIST_BYTES + 1) + encode_uleb(1) + b"x"
    with pytest.raises(LimitExceeded):
        read_units(struct.pack("<4I", 0, len(stored), 0, 6) + stored, "little")


def test_expressions_in_a_cycle():
    with pytest.raises(MalformedFile, match="cycle"):
        function(1, 0, 2, 1 << 2 | 3, 1, 0 << 2 | 3, 1, 1, 3, *RANGE)


def test_a_long_chain_of_doublings_needs_neither_recursion_nor_large_numbers():
    doublings = [(n + 1) << 2 | 3 for n in range(5000) for _ in "ab"]
    mappings = function(1, 0, 5001, *doublings, 1, 1, 2, 3, *RANGE, 4998 << 2 | 3, *RANGE)
    values = np.zeros(mappings.slots, np.uint64)
    values[1] = 1
    evaluate(in_evaluation_order(mappings.expressions), values)
    assert values[mappings.regions.slot].tolist() == [0, 8]


def test_expansions_in_a_cycle():
    with pytest.raises(MalformedFile, match="cycle"):
        function(3, 0, 0, 0, 0, 1, 1, *RANGE, 1, *expansion(2), 1, *expansion(1))


def test_expansions_nested_too_deep():
    views = MAX_MACRO_DEPTH + 2
    nested = [number for view in range(1, views) for number in (1, *expansion(view))]
    with pytest.raises(LimitExceeded, match="depth of macro"):
        function(views, *[0] * views, 0, *nested, 1, 1, *RANGE)


def test_conditions_in_a_cycle():
    def condition(number, if_true):
        return (48, 1, 1, number, if_true, 0, 0, 2, 0, 3)

    decision = (40, 4, 3, *RANGE)
    conditions = (*condition(1, 2), *condition(2, 3), *condition(3, 2))
    mappings = function(1, 0, 0, 5, 1, 0, 1, 0, 9, *decision, *conditions)
    with pytest.raises(MalformedFile, match="do not fit together"):
        decision_graphs(FunctionDecisions.of(mappings, 0))
