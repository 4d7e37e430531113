"""Which function, and which binary, a name means."""

import pytest

from profcore.binary import open_binary
from profcore.place.samples.matching import matching_binaries
from profcore.sample.options import SampleOptions
from profcore.wire.files import InputFile
from tests.support.placing import place
from tests.support.samples import LINES, PROBES, load, placer_for, profile_of, rewritten
from tests.support.tools import run

SOURCES = {
    "shared.h": """\
extern volatile int sink;
struct Pair {
  Pair();
  int first = sink;
};
inline void bump() {
  sink = sink + 1;
}
""",
    "a.cpp": """\
#include "shared.h"
Pair::Pair() {
}

volatile int sink;
[[gnu::noinline]] static void helper() {
  sink = 1;
}
static void tiny() {
  sink = 2;
}
void other();
int main() {
  for (int i = 0; i < 3; ++i) helper();
  tiny();
  bump();
  [] { sink = 7; }();
  other();
}
""",
    "b.cpp": """\
#include "shared.h"
[[gnu::noinline]] static void helper() {
  sink = 3;
}
static void tiny() {
  sink = 4;
}
void other() {
  helper();
  tiny();
  bump();
  Pair pair;
}
""",
    "tool.cpp": """\
volatile int sink;
[[gnu::noinline]] void work() {
  sink = 5;
}
int main() {
  work();
}
""",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("names")
    for name, text in SOURCES.items():
        (folder / name).write_text(text)
    for binary, *arguments in (
        ("app", *LINES, "a.cpp", "b.cpp"),
        ("unique", *LINES, "-funique-internal-linkage-names", "a.cpp", "b.cpp"),
        ("counted", "-g", "-fprofile-instr-generate", "a.cpp", "b.cpp"),
        ("probed", *PROBES, "a.cpp", "b.cpp"),
        ("tool", *LINES, "tool.cpp"),
    ):
        run("clang++-22", *arguments, "-o", binary, cwd=folder)
    for binary in ("app", "unique", "probed"):
        profile_of(folder / binary, folder / f"{binary}.afdo", "--format=text")
    return folder


def samples(placer, path):
    placement = place(placer, path)
    lines = {line.line: line.samples.samples for line in placement.lines}
    return lines, [(problem.code, problem.line) for problem in placement.problems]


def matched(folder, profile, *names):
    binaries = [open_binary(InputFile.at(folder / name)) for name in names]
    return [binary.path.name for binary in matching_binaries(load(profile), binaries)]


def test_inlinees_land_in_their_own_file(folder):
    placer = placer_for(folder, [folder / "app.afdo"], folder / "app")
    assert samples(placer, folder / "shared.h") == ({4: 1, 7: 2}, [])


def test_static_functions_of_one_name_are_withheld_unless_inlined(folder):
    placer = placer_for(folder, [folder / "app.afdo"], folder / "app")
    lines, problems = samples(placer, folder / "a.cpp")
    assert problems == [("ambiguous-record", 6)]
    assert 7 not in lines
    assert lines[10] == 1
    assert samples(placer, folder / "b.cpp")[0][6] == 1


def test_an_initializer_in_another_file_lands_on_no_line_of_the_constructor(folder):
    assert " 2: 1" in (folder / "app.afdo").read_text().partition("\n_ZN4PairC2Ev:")[2][:30]
    placer = placer_for(folder, [folder / "app.afdo"], folder / "app")
    lines, problems = samples(placer, folder / "a.cpp")
    assert ("function-out-of-date", 2) not in problems
    assert 4 not in lines


def test_a_lambda_on_its_callers_line_costs_once(folder):
    placer = placer_for(folder, [folder / "app.afdo"], folder / "app")
    (line,) = (line for line in place(placer, folder / "a.cpp").lines if line.line == 17)
    assert (line.samples.samples, line.samples.inclusive_samples) == (1, 1)


@pytest.mark.parametrize("use_md5", [False, True])
def test_unique_suffixes_tell_static_functions_apart(folder, use_md5, tmp_path):
    options = SampleOptions(use_md5=use_md5)
    profile = rewritten(folder / "unique.afdo", tmp_path / "profile", options=options)
    placer = placer_for(folder, [profile], folder / "unique")
    (in_a, problems), (in_b, _) = (samples(placer, folder / name) for name in ("a.cpp", "b.cpp"))
    assert (in_a[7], in_b[3], problems) == (3, 1, [])


def test_suffixes_that_only_one_side_has_are_ignored(folder, tmp_path):
    profile = tmp_path / "profile"
    profile.write_text("_Z5otherv.llvm.42:9:1\n 1: 9\n 2: _ZL4tinyv:4\n  1: 4\n")
    lines, problems = samples(placer_for(folder, [profile], folder / "unique"), folder / "b.cpp")
    assert (lines[9], lines[6], problems) == (9, 4, [])


def test_two_programs_main_is_withheld(folder, tmp_path):
    profile = tmp_path / "profile"
    profile.write_text("main:9:1\n 1: 9\n_Z4workv:4:1\n 1: 4\n_Z5otherv:2:1\n 1: 2\n")
    assert matched(folder, profile, "tool", "counted", "app") == ["tool", "app"]
    placer = placer_for(folder, [profile], folder / "app", folder / "tool")
    assert samples(placer, folder / "tool.cpp") == ({3: 4}, [("ambiguous-record", 5)])


def test_a_function_in_two_binaries_counts_once(folder):
    placer = placer_for(folder, [folder / "app.afdo"], folder / "app", folder / "counted")
    assert samples(placer, folder / "shared.h") == ({4: 1, 7: 2}, [])


def test_a_function_of_which_only_probes_are_left_is_not_unknown(tmp_path):
    (tmp_path / "a.cpp").write_text("inline void gone() {}\nint main() { gone(); }\n")
    run("clang++-22", *PROBES, "a.cpp", "-o", "app", cwd=tmp_path)
    (tmp_path / "p").write_text(
        "".join(f"{f}:0:0\n !CFGChecksum: 1\n" for f in ("_Z4gonev", "alien"))
    )
    (problem,) = placer_for(tmp_path, [tmp_path / "p"], tmp_path / "app").problems()
    assert problem.message.endswith("binaries: alien")


def test_rust_columns_fit_their_text(tmp_path):
    (tmp_path / "a.rs").write_text(
        """#![no_main]
#[inline(never)]
fn step(n: u32) {
    /* 日本語🙂 */ unsafe { (&raw mut SINK).write_volatile(n) };
}
static mut SINK: u32 = 0;
#[no_mangle]
extern "C" fn main() -> i32 {
    for n in 0..std::hint::black_box(7) { step(n) }
    0
}
""",
        encoding="utf-8",
    )
    run("rustc", "--edition=2021", "-O", "-g", "a.rs", "-o", "app", cwd=tmp_path)
    profile = profile_of(tmp_path / "app", tmp_path / "app.afdo", "--format=text")
    placement = place(placer_for(tmp_path, [profile], tmp_path / "app"), tmp_path / "a.rs")
    lines = {line.line: line.samples.inclusive_samples for line in placement.lines}
    assert (lines[4], lines[5], placement.problems) == (7, 7, [])


def test_one_build_is_chosen(folder, tmp_path):
    assert matched(folder, folder / "app.afdo", "tool", "counted", "app") == ["app"]
    assert matched(folder, folder / "app.afdo", "tool", "counted") == ["counted"]
    assert matched(folder, folder / "app.afdo", "tool") == []
    assert matched(folder, folder / "unique.afdo", "app", "unique") == ["unique"]
    assert matched(folder, folder / "probed.afdo", "app", "counted", "probed") == ["probed"]
    flat = SampleOptions(layout="flat", use_md5=True)
    profile = rewritten(folder / "app.afdo", tmp_path / "flat", options=flat)
    assert matched(folder, profile, "counted", "app") == ["app"]
