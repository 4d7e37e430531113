"""Each case runs in a process of its own, since pytest's has threads and should not fork."""

import os
import re
import sys

import pytest

from tests.support.compare_coverage import lcov_lines
from tests.support.counting import build_and_run, merged, write
from tests.support.tools import execute, proflens, run

PRELUDE = """
import os, time
from proflens.cli.cores import map_on_cores
os.sched_getaffinity = lambda _: range(3)
parent = os.getpid()
def meet(item):
    '''The parent holds its first item until a helper has taken one.'''
    if os.getpid() != parent:
        open("met", "w").close()
    while item < 299 and not os.path.exists("met"):
        time.sleep(0.01)
    return os.getpid() != parent
"""
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def printed(folder, script):
    return execute([sys.executable, "-c", PRELUDE + script], cwd=folder).stdout.split()


def test_results_keep_their_order(tmp_path):
    script = """
items, helped = zip(*map_on_cores(lambda n: (n, meet(n)), range(300)))
print(items == tuple(range(300)), any(helped))"""
    assert printed(tmp_path, script) == ["True", "True"]


@pytest.mark.parametrize("failure", ["os.kill(os.getpid(), 9)", "1 / 0"])
def test_the_share_of_a_helper_that_fails_is_not_lost(tmp_path, failure):
    script = f"print(*map_on_cores(lambda n: {failure} if meet(n) else n, range(300)))"
    assert printed(tmp_path, script) == list(map(str, range(300)))


def test_an_error_reaches_the_caller_and_leaves_no_helper(tmp_path):
    script = """
try:
    list(map_on_cores(lambda n: time.sleep(999) if meet(n) else 1 // (n == 299), range(300)))
except ZeroDivisionError:
    try:
        os.wait()
    except ChildProcessError:
        print("none")"""
    assert printed(tmp_path, script) == ["none"]


def test_an_export_of_many_files_is_whole_and_names_problems(tmp_path):
    numbers = range(40)
    write(
        tmp_path,
        {f"f{n}.h": f"int f{n}(int n) {{\n  while (n) --n;\n  return n;\n}}\n" for n in numbers},
    )
    includes = "".join(f'#include "f{n}.h"\n' for n in numbers)
    calls = " + ".join(f"f{n}({n})" for n in numbers)
    write(tmp_path, {"main.c": f"{includes}int main(void) {{ return {calls}; }}\n"})
    binary, profile = build_and_run(tmp_path, "app", "main.c")
    changed = {tmp_path / f"f{n}.h" for n in (3, 17, 31)}
    for path in changed:
        path.write_text("\n")

    done = proflens("export", "--format=lcov", cwd=tmp_path)
    indexed = merged(tmp_path / "all.profdata", profile)
    theirs = run("llvm-cov-22", "export", "-format=lcov", binary, f"-instr-profile={indexed}")
    expected = {p: lines for p, lines in lcov_lines(theirs.stdout).items() if p not in changed}
    assert list(lcov_lines(done.stdout).items()) == list(expected.items())
    assert set(re.findall(r"f\d+\.h", done.stderr)) == set(map(os.path.basename, changed))
