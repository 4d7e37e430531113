"""Which indexed version is written, and what is said about it."""

import pytest

import profcore
from tests.support.builds import run_counted
from tests.support.merging import call, counts_in
from tests.support.raw_profiles import FIXTURES, raw_profile, record
from tests.support.tools import run

WIDE, NARROW, SHORT = 2**63 + 1, 2**59 + 1, 24
TEN_STATEMENTS = sum(24 << 6 * n for n in range(10))  # Which every release hashes alike.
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
        ("v10.profraw", 12, [ASSUMED]),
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
        (SHORT, None, 12, [ASSUMED]),
        (TEN_STATEMENTS, None, 12, [ASSUMED]),
        (TEN_STATEMENTS, 19, 12, []),
        (SHORT, 22, 13, []),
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


RUST = ["_RNvCs1_3app4main", "_ZN3app4main17h0123456789abcdefE"]


@pytest.mark.parametrize("rust", RUST)
@pytest.mark.parametrize(
    ("others", "version", "codes"),
    [
        ({}, 12, []),
        ({"no_mangle": WIDE, "by_chance": NARROW}, 12, []),
        ({"_Z1fv": NARROW}, 13, [ASSUMED]),
        ({"_Z1fv": WIDE, "_Z1gv": NARROW}, 12, [ASSUMED]),
        ({"no_mangle": WIDE, "in_c": NARROW, "short_in_c": SHORT}, 13, [ASSUMED]),
    ],
)
def test_rustcs_hashes_say_nothing_of_clang(tmp_path, rust, others, version, codes):
    records = [record(name, 1, hash=each) for name, each in {rust: WIDE, **others}.items()]
    (tmp_path / "raw").write_bytes(raw_profile(records))
    assert chosen(tmp_path, tmp_path / "raw") == (version, codes)


def test_a_rust_run_beside_its_binary_merges_without_a_word(tmp_path):
    (tmp_path / "app.rs").write_text(
        '#[no_mangle] pub extern "C" fn plain(n: u32) -> u32 { n + 1 }\n'
        "fn main() { assert_eq!((0..4).map(|n| plain(n)).sum::<u32>(), 10); }\n"
    )
    run("rustc", "-Cinstrument-coverage", "app.rs", cwd=tmp_path)
    raw = run_counted(tmp_path / "app", tmp_path / "app.profraw")
    assert chosen(tmp_path, raw)[1] == chosen(tmp_path, raw, for_llvm=22)[1] == []
    assert counts_in(tmp_path / "out")["plain"] == (4,)


@pytest.mark.parametrize("release", [19, 22])
def test_a_small_program_away_from_its_binary_suits_its_clang(tmp_path, release):
    (tmp_path / "app.c").write_text(
        "int sign(int n) { if (n < 0) return -1; if (n) return 1; }\n"
        "int main(void) { return sign(3) - 1; }\n"
    )
    run(f"clang-{release}", "-w", "-fprofile-instr-generate", "app.c", cwd=tmp_path)
    raw = run_counted(tmp_path / "a.out", tmp_path / "app.profraw")
    (tmp_path / "a.out").unlink()
    assert max(each.hash for each in profcore.read(raw).instr) >> 50
    assert chosen(tmp_path, raw) == (12, [ASSUMED])
    strict = ("-Werror=profile-instr-missing", "-Werror=profile-instr-out-of-date")
    run(f"clang-{release}", *strict, "-fprofile-instr-use=out", "-c", "app.c", cwd=tmp_path)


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
