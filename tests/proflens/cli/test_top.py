"""Each question that `top` and `annotate` answer, on programs whose answers are known."""

import json

import pytest

from tests.support.builds import COVERAGE, HEAP, run_counted, run_heap
from tests.support.samples import profile_of
from tests.support.tools import execute, proflens, run
from tests.support.workspaces import codes, problem, write

MEMORY = """\
#include <stdlib.h>
#include <unistd.h>
#define F [[gnu::noinline]] void
char *volatile seen;
F churn(int i) { seen = (char *)malloc(48); seen[0] = i; free(seen); }
F reserve() { seen = (char *)malloc(64 << 20); usleep(20000); free(seen); }
F make(int size) { seen = (char *)malloc(size); }
F spare() { make(4096); for (int i = 0; i < 1000; i++) ((volatile char *)seen)[i] = 0; }
F busy() { make(64); for (int i = 0; i < 100; i++) ((volatile char *)seen)[i & 63] = 0; }
int main() {
  spare();
  busy();
  for (int i = 0; i < 5000; i++) churn(i);
  reserve();
  usleep(500000);
}
"""
STRINGS = """\
#include <string>
[[gnu::noinline]] void fill(std::string &text) {
  text.append(1000000, 'x');
  asm volatile("" ::: "memory");
}
int main() {
  std::string text;
  fill(text);
}
"""
TIME = """\
#define LOW(x) ((x) > 9 ? (x) & 15 : 0)
volatile int sink;
[[gnu::noinline]] void often(int i) { sink = LOW(i) + LOW(i + 1); }
[[gnu::noinline]] void seldom(int i) { sink = -i; }
[[gnu::noinline]] void direct() { sink = 0; }
void (*volatile handlers[])(int) = {often, often, often, seldom};
void unused() {
  sink = 1;
}
int main() {
#pragma clang loop unroll(disable)
  for (int i = 0; i < 400; i++) {
    handlers[i % 4](i);
    if (i % 10 == 0)
      direct();
  }
}
"""


def top(root, *flags):
    return json.loads(proflens("top", "--json", "--root", root, *flags).stdout)


def lines(entries):
    return [entry["line"] for entry in entries]


def build(root, text, *flags):
    write(root / "a.cpp", text)
    run("clang++-22", *flags, "-Wl,--build-id", "a.cpp", "-oapp", cwd=root)
    return root / "app"


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    root = tmp_path_factory.mktemp("memory")
    run_heap(build(root, MEMORY, *HEAP, "-fmemory-profile"), root / "memprof.profraw")
    return root


@pytest.fixture(scope="module")
def counted(tmp_path_factory):
    root = tmp_path_factory.mktemp("counted")
    app = build(root, TIME, *COVERAGE, "-mllvm", "-enable-value-profiling")
    run_counted(app, root / "a.profraw")
    return root


def test_where_the_memory_goes(memory):
    found = top(memory)
    assert lines(found["allocationsByBytes"]) == [6, 5, 7]
    assert lines(found["allocationsByBlocks"]) == [5, 7, 6]
    assert [(e["line"], e["shortLivedBlocks"]) for e in found["shortLived"]] == [(5, 5000)]
    assert [(e["line"], e["untouchedBytes"]) for e in found["untouched"]] == [(6, 64 << 20)]
    printed = proflens("top", "--list", "shortLived", cwd=memory).stdout
    assert "5,000 short-lived" in printed
    assert "Most bytes" not in printed


def test_an_idle_site_names_its_caller_and_outlasts_the_advice(memory):
    for flags in ((), ("--cold-lifetime", "0.1")):
        listing = proflens("annotate", "a.cpp", "--details", *flags, cwd=memory).stdout
        assert "not cold · idle 4 KiB via spare" in listing
    advised = "--cold-lifetime", "0.1", "--cold-density", "1"
    assert top(memory, *advised)["allocations"][0]["coldBytes"] == 4096


def test_cut_stacks_are_reported_and_the_remedy_works(tmp_path):
    app = build(tmp_path, STRINGS, *HEAP, "-std=c++17", "-fmemory-profile")
    first = run_heap(app, tmp_path / "memprof.profraw")
    assert problem(top(tmp_path), "heap-stacks-cut")["message"].startswith("1,0")
    first.unlink()
    execute([app], cwd=tmp_path, env={"MEMPROF_OPTIONS": "fast_unwind_on_malloc=0"})
    found = top(tmp_path)
    assert (codes(found), lines(found["allocationsByBytes"])) == ([], [3])

    build(tmp_path, MEMORY, *HEAP, "-fmemory-profile")
    assert problem(top(tmp_path), "binary-needed")["remedy"].startswith("app was built after")


def test_what_the_compiler_should_know(counted):
    found = top(counted)
    assert [(e["line"], e["true"], e["false"]) for e in found["branches"]] == [
        (12, 400, 1),
        (14, 40, 360),
    ]
    assert 1 not in lines(found["lines"])
    (loop,) = found["loops"]
    assert (loop["line"], loop["lastLine"], loop["bodyCount"]) == (12, 16, 401 + 400 + 400 + 40)
    printed = proflens("top", cwd=counted).stdout
    assert printed.startswith("Showing counts: 1 run of app (nothing withheld)\n")
    assert "90% false" in printed
    assert "75% to often(int)  400 calls  2 targets" in printed


def test_samples_show_indirect_calls_and_what_was_withheld(tmp_path):
    app = build(tmp_path, TIME, "-O2", "-gdwarf-4", "-fdebug-info-for-profiling")
    profile_of(app, tmp_path / "app.afdo")
    (call,) = top(tmp_path)["indirectCalls"]
    assert (call["line"], [t["count"] for t in call["targets"]]) == (13, [300, 100])

    write(tmp_path / "a.cpp", "\n" * 20 + TIME)
    cache = {"PROFLENS_CACHE_DIR": tmp_path / "cache"}  # Which never saw the compiled text.
    heading = proflens("top", cwd=tmp_path, env=cache).stdout.partition("\n")[0]
    assert "% withheld" in heading
    assert "source-changed" in heading


def test_a_list_that_cannot_be_worked_out_says_so(tmp_path):
    profile_of(build(tmp_path, TIME, "-O2", "-g"), tmp_path / "app.afdo")
    run("clang++-22", "-O1", "-g", "-fprofile-generate", "a.cpp", "-otests", cwd=tmp_path)
    run_counted(tmp_path / "tests", tmp_path / "tests.profraw")
    notes = top(tmp_path)["notes"]
    assert notes["untested"].startswith("This cannot be worked out")
    assert notes["branches"] == notes["untested"]


@pytest.mark.parametrize(
    ("flags", "shown"),
    [
        ("--function unused", [7, 8, 9]),
        ("--uncovered -C 1", [6, 7, 8, 9, 10]),
        ("--function main --hot -C 0", [12, 13, 14, 16]),
    ],
)
def test_annotate_prints_only_what_is_asked_for(counted, flags, shown):
    rows = proflens("annotate", "a.cpp", *flags.split(), cwd=counted).stdout.split("\n")
    assert [int(row[:2]) for row in rows if row[:2].strip().isdigit()] == shown


def test_an_unknown_function_is_refused_with_the_known_ones(counted):
    refusal = proflens("annotate", "a.cpp", "--function", "oft", cwd=counted, status=2).stderr
    assert "often, seldom" in refusal
