"""WebAssembly modules from clang and rustc, with runs that node made. llvm-cov is the oracle."""

import shutil

import pytest

import profcore
from profcore.binary import open_binary
from profcore.wire.files import InputFile
from tests.support.builds import COVERAGE
from tests.support.compare_coverage import lcov_lines
from tests.support.counting import merged
from tests.support.tools import REPOSITORY, run
from tests.support.workspaces import counts

FIXTURES = REPOSITORY / "tests/fixtures/wasm"


def copied(folder, *names):
    return [shutil.copyfile(FIXTURES / name, folder / name) for name in names]


def ours(source):
    return counts(profcore.Workspace([source.parent]).snapshot.report(source))


def theirs(module, profile):
    done = run("llvm-cov-22", "export", "-format=lcov", module, f"-instr-profile={profile}")
    (lines,) = lcov_lines(done.stdout).values()
    return lines


@pytest.mark.parametrize(("compiler", "source"), [("clang", "sum.c"), ("rustc", "sum.rs")])
def test_raw_and_merged_runs_give_the_counts_of_llvm_cov(tmp_path, compiler, source):
    source, module, raw = copied(tmp_path, source, f"{compiler}.wasm", f"{compiler}.profraw")
    from_raw = ours(source)
    profile = merged(tmp_path / "all.profdata", raw)
    raw.unlink()
    assert from_raw == ours(source) == theirs(module, profile)
    assert max(from_raw.values()) > 1


@pytest.mark.parametrize(
    ("target", "flags", "link"),
    [
        ("wasm64", [], ["-mwasm64"]),
        ("wasm32", ["-matomics", "-mbulk-memory"], ["--shared-memory", "--max-memory=1048576"]),
        ("wasm32", [], ["--strip-all"]),
    ],
    ids=["64-bit", "threads", "stripped"],
)
def test_other_ways_to_link(tmp_path, target, flags, link):
    (source,) = copied(tmp_path, "sum.c")
    run("clang-22", f"--target={target}", *COVERAGE, *flags, "-c", "sum.c", cwd=tmp_path)
    link = ["--no-entry", "--unresolved-symbols=ignore-all", *link]
    run("wasm-ld-22", *link, "sum.o", "-o", "app.wasm", cwd=tmp_path)
    profile = merged(tmp_path / "all.profdata", FIXTURES / "clang.profraw")
    assert ours(source) == theirs(FIXTURES / "clang.wasm", profile)
    assert open_binary(InputFile.at(tmp_path / "sum.o")) is None
    binary = open_binary(InputFile.at(tmp_path / "app.wasm"))
    assert binary.pointer_size == (8 if target == "wasm64" else 4)


def test_a_module_inside_a_component(tmp_path):
    source, _, _ = copied(tmp_path, "sum.c", "component.wasm", "clang.profraw")
    assert ours(source)[2] == 9


def test_a_module_that_is_cut_short_is_named(tmp_path):
    (tmp_path / "app.wasm").write_bytes((FIXTURES / "clang.wasm").read_bytes()[:700])
    with pytest.raises(profcore.TruncatedFile, match=r"app\.wasm: truncated"):
        open_binary(InputFile.at(tmp_path / "app.wasm"))
