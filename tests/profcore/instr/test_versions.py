"""Which indexed version is written, and what is said about it."""

import pytest

import profcore
from tests.support.merging import call
from tests.support.raw_profiles import FIXTURES, raw_profile, record

WIDE, NARROW, SHORT = 2**63 + 1, 2**59 + 1, 24
ASSUMED, UNMATCHED, LOST = "version-assumed", "functions-unmatched", "counts-data-lost"


def chosen(folder, inputs, **options):
    total = profcore.merge(inputs)
    problems = profcore.write(total, folder / "out", **options)
    return profcore.read(folder / "out").info.version, [problem.code for problem in problems]


@pytest.mark.parametrize(
    ("names", "version", "codes"),
    [
        ("v4.profraw", 7, [UNMATCHED]),
        ("v5.profraw", 7, [UNMATCHED]),
        ("v7.profraw", 7, []),
        ("v8.profraw", 7, []),
        ("v9.profraw", 11, []),
        ("v10.profraw", 13, [ASSUMED]),
        ("v10-ir.profraw", 12, [ASSUMED]),
        ("v11.profraw", 14, []),
        ("v4.indexed", 7, [UNMATCHED]),
        ("v8.indexed", 9, []),
        ("v9.indexed", 11, []),
        ("v10-ir.indexed", 13, []),
        ("v10-ir.proftext", 12, [ASSUMED]),
        ("v7.profraw v8.indexed", 9, []),
        ("v10.indexed v11.profraw", 14, []),
    ],
)
def test_the_version_follows_the_inputs(tmp_path, names, version, codes):
    assert chosen(tmp_path, [FIXTURES / name for name in names.split()]) == (version, codes)


@pytest.mark.parametrize(
    ("function_hash", "release", "version", "codes"),
    [
        (WIDE, None, 12, [ASSUMED]),
        (NARROW, None, 13, [ASSUMED]),
        (WIDE, 19, 12, []),
        (WIDE, 23, 12, [ASSUMED]),
        (NARROW, 19, 12, [UNMATCHED]),
        (SHORT, 19, 12, []),
        (NARROW, 22, 13, []),
        (NARROW, 23, 14, []),
    ],
)
def test_front_end_hashes_tell_on_their_compiler(tmp_path, function_hash, release, version, codes):
    (tmp_path / "text").write_text(f"f\n{function_hash}\n1\n1\n")
    (tmp_path / "raw").write_bytes(raw_profile([record("f", 1, hash=function_hash)]))
    for name in ("text", "raw"):
        assert chosen(tmp_path, tmp_path / name, for_llvm=release) == (version, codes)


def test_inputs_that_need_different_versions_get_the_newest(tmp_path):
    (old := tmp_path / "old").write_bytes(raw_profile([record("f", 1, hash=WIDE)], 8))
    assert chosen(tmp_path, [old, FIXTURES / "v11.profraw"]) == (14, [UNMATCHED])


def test_every_release_can_be_written_for(tmp_path):
    run = FIXTURES / "v10-ir.profraw"
    versions = [chosen(tmp_path, run, for_llvm=release)[0] for release in range(12, 24)]
    assert versions == [7, 7, 7, 8, 9, 10, 11, 12, 12, 12, 13, 14]
    assert "24 is not between 12 and 23" in call("merge", run, "--for-llvm=24", status=2).stderr


@pytest.mark.parametrize(
    ("name", "release", "message"),
    [
        ("v10", 17, "MC/DC bitmaps are lost"),
        ("v10", 18, "MC/DC bitmaps made for indexed version 13 mean something else"),
        ("v10-temporal", 16, "temporal traces are lost"),
        ("v10-single-byte", 13, "LLVM 13 does not know single-byte counters"),
    ],
)
def test_an_older_release_is_warned_of(name, release, message):
    assert message in call("merge", FIXTURES / f"{name}.indexed", f"--for-llvm={release}").stderr
