"""Real profiles of code that is included into a function, cloned, or unrolled."""

import pytest

from profcore.sample.options import SampleOptions
from tests.support.counting import write
from tests.support.placing import place
from tests.support.samples import LINES, PROBES, placer_for, profile_of, rewritten
from tests.support.tools import run

# Offsets 1 and 2 of `near` are both its own lines and near.inc's. `far` has no such offsets.
INCLUDING = {
    "step.inc": """\
auto unused = [] {};
sink = 1;
sink = 2;
sink = 3;
""",
    "near.cpp": """\
extern volatile int sink; [[gnu::noinline]] void near(int n) {
  sink = 4;
  sink = 5;
  _Pragma("nounroll") while (n--)
  {
#include "near.inc"
  }
}
""",
    "near.inc": "\nsink = 6;\nsink = 7;\n\n\n\n\n\n\nsink = 8;\n",
    "main.cpp": """\
volatile int sink;
void near(int);



template <int times> [[gnu::noinline]] void far(int n) {
  _Pragma("nounroll") for (int i = 0; i < times * n; ++i) {
#include "step.inc"
  }
}
int main(int argc, char **) {
  far<20>(argc);
  far<3>(argc);
  near(argc + 8);
}
""",
}

COROUTINE = """\
#include <coroutine>
volatile int sink;
struct Task {
  struct promise_type {
    Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<> handle;
};
[[gnu::noinline]] Task ticks() {
  for (;;) {
    sink = 1;
    co_await std::suspend_always{};
  }
}
int main(int argc, char **) {
  Task task = ticks();
  for (int i = 0; i < 11 + argc; ++i) task.handle.resume();
  task.handle.destroy();
}
"""


def profiled(folder, sources, *flags):
    write(folder, sources)
    units = [name for name in sources if name.endswith(".cpp")]
    run("clang++-22", "-std=c++20", *flags, *units, "-o", "app", cwd=folder)
    return profile_of(folder / "app", folder / "app.afdo", "--format=text")


def samples(folder, name, profile="app.afdo"):
    placer = placer_for(folder, [folder / profile], folder / "app")
    placement = place(placer, folder / name)
    problems = [(problem.code, problem.line) for problem in placement.problems]
    assert not placer.problems()
    return {line.line: line.samples.samples for line in placement.lines}, problems


def test_an_included_body_shows_in_its_own_file_unless_offsets_collide(tmp_path):
    profiled(tmp_path, INCLUDING, *LINES)
    assert samples(tmp_path, "step.inc") == ({2: 23, 3: 23, 4: 23}, [])
    assert not samples(tmp_path, "main.cpp")[0].keys() & {2, 3, 4}
    assert samples(tmp_path, "near.inc") == ({10: 9}, [("samples-offset-ambiguous", 2)])
    lines, problems = samples(tmp_path, "near.cpp")
    assert (lines.keys() & {2, 3, 10}, problems) == (set(), [("samples-offset-ambiguous", 2)])
    assert lines[4] == 9


def test_probes_tell_an_included_body_from_its_includer(tmp_path):
    profiled(tmp_path, INCLUDING, *PROBES)
    assert samples(tmp_path, "near.inc") == ({2: 9}, [])
    assert samples(tmp_path, "near.cpp")[0][2] == 1


@pytest.mark.parametrize(("flags", "times"), [(LINES, 13), (PROBES, 12)], ids=["lines", "probes"])
def test_a_coroutine_adds_up_its_start_and_its_resumptions(tmp_path, flags, times):
    """The probe of the first pass shares its address with the prologue, and so takes that line."""
    profile = profiled(tmp_path, {"a.cpp": COROUTINE}, *flags)
    lines, problems = samples(tmp_path, "a.cpp")
    assert (lines[15], problems) == (times, [])
    rewritten(profile, tmp_path / "md5", options=SampleOptions(use_md5=True))
    assert samples(tmp_path, "a.cpp", "md5") == (lines, [])
    placement = place(placer_for(tmp_path, [profile], tmp_path / "app"), tmp_path / "a.cpp")
    assert [f.name for f in placement.functions if f.line == 13] == ["ticks()"]


def test_gccs_clones_count_for_their_source_function(tmp_path):
    text = """\
volatile int sink;
[[gnu::noinline]] static void scale(int by, int n) {
  sink = by * n;
}
int main(int argc, char **) {
  scale(7, argc);
}
"""
    write(tmp_path, {"a.cpp": text})
    run("g++", "-O3", "-g", "a.cpp", "-o", "app", cwd=tmp_path)
    (clone,) = (word for word in run("nm", tmp_path / "app").stdout.split() if "scale" in word)
    assert ".constprop" in clone
    write(tmp_path, {"app.afdo": f"{clone}:30:1\n 1: 30\n{clone}.cold:4:1\n 1: 4\n"})
    assert samples(tmp_path, "a.cpp") == ({3: 34}, [])


def test_a_function_renamed_for_cfi(tmp_path):
    sources = {
        "a.cpp": """\
volatile int sink;
namespace { [[gnu::noinline]] void hidden() {
  sink = 1;
} }
[[gnu::noinline]] void open() {
  sink = 2;
}
void (*volatile table[])() = {hidden, open, open};
int main(int argc, char **) {
  for (int i = 0; i < 29 + argc; ++i) table[i % 3]();
}
"""
    }
    cfi = ("-flto=thin", "-fuse-ld=lld-22", "-fsanitize=cfi-icall", "-fno-sanitize-ignorelist")
    profiled(tmp_path, sources, *LINES, *cfi, "-fvisibility=hidden")
    assert ".cfi" in run("nm", tmp_path / "app").stdout
    lines, problems = samples(tmp_path, "a.cpp")
    assert (lines[3], lines[6], problems) == (10, 20, [])


@pytest.mark.parametrize("format", ["text", "extbinary"])
def test_flow_sensitive_copies_add_up_and_blocks_do_not(tmp_path, format):
    text = """\
volatile int sink, never;
int main(int argc, char **) {
  _Pragma("clang loop unroll_count(4)") for (int i = 0; i < 119 + argc; ++i) {
    sink = 3;
    if (never) never = i; else sink = 4;
  }
}
"""
    profiled(tmp_path, {"a.cpp": text}, *LINES, "-mllvm", "-enable-fs-discriminator")
    profile_of(tmp_path / "app", tmp_path / "app.afdo", f"--format={format}")
    lines, problems = samples(tmp_path, "a.cpp")
    assert (lines[4], lines[5], problems) == (120, 120, [])
