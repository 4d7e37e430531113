"""Real compilers write the runs, and then use our merge of them."""

import re
import shutil

import pytest

import profcore
from tests.support.builds import copy_programs, run_counted
from tests.support.merging import call, counts_in, profdata
from tests.support.raw_profiles import FIXTURES
from tests.support.tools import execute, run

STRICT = ("-Werror=profile-instr-missing", "-Werror=profile-instr-out-of-date")
STRICT += ("-Werror=profile-instr-unprofiled", "-Werror=backend-plugin")
STRICT += ("-mllvm", "-pgo-warn-missing-function")


@pytest.fixture(autouse=True)
def empty_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def entry_counts(ir):
    counts = dict(re.findall(r'^!(\d+) = !\{!"function_entry_count", i64 (\d+)', ir, re.M))
    defined = re.findall(r'^define .*?@"?([^("]+)"?\(.* !prof !(\d+)', ir, re.M)
    return {name: int(counts[node]) for name, node in defined}


@pytest.mark.parametrize("level", ["-fprofile-instr", "-fprofile"], ids=["front-end", "IR"])
@pytest.mark.parametrize("release", [14, 16, 19, 22, 23])
def test_clang_uses_our_merge_of_its_runs(tmp_path, release, level):
    copy_programs(tmp_path, "counts.cpp", "counts.h")
    clang = f"clang++-{release}"
    run(clang, f"{level}-generate", "-Wl,--build-id", "counts.cpp", "-oapp")
    raw = run_counted(tmp_path / "app", tmp_path / "app.profraw")
    assert call("merge", raw, raw, "-o", "app.profdata").stderr == ""

    use = (f"{level}-use=app.profdata", *STRICT, "-S", "-emit-llvm", "counts.cpp", "-o-")
    counts = entry_counts(run(clang, *use).stdout)
    assert counts["_Z8branchesi"] == 2000
    assert counts["main"] == 2
    assert {re.split("[:;]", name)[-1] for name in counts_in("app.profdata")} <= set(counts)


def test_the_wrong_version_would_lose_functions(tmp_path):
    """Which shows that the test above can fail."""
    copy_programs(tmp_path, "counts.cpp", "counts.h")
    run("clang++-22", "-fprofile-instr-generate", "counts.cpp", "-oapp")
    raw = run_counted(tmp_path / "app", tmp_path / "app.profraw")
    assert "unmatched" in call("merge", raw, "--for-llvm=19", "-o", "app.profdata").stderr
    run("clang++-22", "-fprofile-instr-use=app.profdata", *STRICT, "-c", "counts.cpp", status=1)


RUST = """
#[no_mangle] #[inline(never)] pub fn odd(n: u32) -> bool { std::hint::black_box(n) % 2 == 1 }
fn main() { std::process::exit((0..1000).filter(|n| odd(*n)).count() as i32 - 500) }
"""


def test_rustc_uses_our_merge_of_its_runs(tmp_path):
    (tmp_path / "app.rs").write_text(RUST)
    run("rustc", "-O", "-Cprofile-generate", "app.rs")
    raw = run_counted(tmp_path / "app", tmp_path / "app.profraw")
    call("merge", raw, raw, "-o", "app.profdata")
    use = ("-Cprofile-use=app.profdata", "-Cllvm-args=-pgo-warn-missing-function")
    assert run("rustc", "-O", *use, "--emit=llvm-ir,link", "app.rs").stderr == ""
    assert 2000 in entry_counts((tmp_path / "app.ll").read_text()).values()


def built(folder, *flags):
    shutil.copy(FIXTURES / "program.c", folder)
    run("clang-22", "-O1", "-Wl,--build-id", "program.c", *flags, "-oapp")
    return folder / "app"


@pytest.mark.parametrize(
    "flags",
    [
        "-fprofile-generate -m32",
        "-fcs-profile-generate",
        "-fprofile-generate -mllvm -pgo-instrument-loop-entries",
        "-fprofile-generate -mllvm -pgo-function-entry-coverage",
        "-fprofile-generate -mllvm -pgo-block-coverage -ftemporal-profile",
        "-fprofile-instr-generate -fcoverage-mapping -mllvm -enable-single-byte-coverage",
    ],
)
def test_each_way_of_counting_merges_as_in_llvm(tmp_path, flags):
    app = built(tmp_path, *flags.split())
    runs = run_counted(app, tmp_path / "one"), run_counted(app, tmp_path / "two", "more")
    call("merge", *runs, "-o", "ours")
    profdata("merge", *runs, "-o", "theirs")
    assert "main" in profdata("merge", "--text", "ours")
    assert profdata("merge", "--text", "ours") == profdata("merge", "--text", "theirs")
    assert profcore.read("ours").instr.flags == profcore.read("theirs").instr.flags


def test_entry_first_runs_merge_only_with_their_like(tmp_path):
    app = built(tmp_path, "-fprofile-generate", "-mllvm", "-pgo-instrument-entry")
    raw, ordinary = run_counted(app, tmp_path / "first"), FIXTURES / "v10-ir.profraw"
    assert call("merge", "--text", raw, raw).stdout == profdata("merge", "--text", raw, raw)
    message = call("merge", ordinary, raw, status=1).stderr
    assert all(str(word) in message for word in (raw, ordinary, "an entry-first profile"))


@pytest.mark.parametrize("level", ["-fprofile-instr-generate", "-fprofile-generate"])
def test_a_continuous_run_outlives_a_kill(tmp_path, level):
    (tmp_path / "die.c").write_text(
        "int raise(int);\n__attribute__((destructor)) static void die(void) { raise(9); }\n"
    )
    app = built(tmp_path, level, "-fprofile-continuous", "die.c")
    execute([app], env={"LLVM_PROFILE_FILE": "run%c.profraw"}, status=-9)
    call("merge", "run.profraw", "-o", "out")
    assert max(counts_in("out")["apply"]) == 100


def test_a_shared_library_appends_its_own_profile(tmp_path):
    (tmp_path / "lib.c").write_text("__attribute__((constructor)) void start(void) {}\n")
    run("clang-22", "-fprofile-generate", "-shared", "-fPIC", "-Wl,--build-id", "lib.c", "-olib.so")
    app = built(tmp_path, "-fprofile-generate", "-Wl,--no-as-needed", tmp_path / "lib.so")
    raw = run_counted(app, tmp_path / "run")
    assert len(profcore.read(raw).instr.binary_ids) == 2
    assert {"start", "main"} < set(counts_in(raw))
    assert call("merge", "--text", raw, raw).stdout == profdata("merge", "--text", raw, raw)


@pytest.mark.parametrize(
    ("flags", "option"),
    [
        ("-g -fprofile-generate -mllvm -profile-correlate=debug-info", "--debug-info"),
        ("-m32 -g -fprofile-generate -mllvm -profile-correlate=debug-info", "--debug-info"),
        ("-fprofile-generate -mllvm -profile-correlate=binary", "--binary-file"),
    ],
)
def test_correlated_ir_runs(tmp_path, flags, option):
    app = built(tmp_path, *flags.split(), "-mllvm", "-disable-vp")
    raw = run_counted(app, tmp_path / "run")
    expected = profdata("merge", "--text", raw, raw, option, app)
    assert "apply" in expected
    assert call("merge", "--text", raw, raw).stdout == expected
    app.unlink()
    assert "the binary that wrote it" in call("merge", "--text", raw, status=1).stderr
