import os
import re

from tests.support.compare_coverage import lcov_lines
from tests.support.counting import build_and_run, merged, write
from tests.support.tools import proflens, run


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
