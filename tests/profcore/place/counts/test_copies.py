"""A line's count is the sum over the copies of its function, even where their regions differ."""

import re

import pytest

from tests.support.counting import (
    agrees_with_llvm_cov,
    build_and_run,
    merged,
    pairing,
    placed,
    write,
)

CLANGS = [14, 16, 19, 22, 23]

# A line that ends in `//= N` truly runs N times.
CONSTEXPR = """int total;
template <bool Early> void leave(int n) {
  if constexpr (Early) {
    total++; //= 1
    return; //= 1
  } else {
    total--; //= 3
  }
  total += n; //= 3
}
template <int Way> void choose(int n) {
  total = 0; //= 111
  if constexpr (Way == 1)
    total++; //= 1
  else if constexpr (Way == 2)
    total += 2; //= 10
  else
    total--; //= 100
  if constexpr (Way != 3) {
    auto twice = [](int m) {
      return 2 * m; //= 22
    };
    if (n)
      total++; //= 1
    total += twice(twice(n)); //= 11
  }
  total += n; //= 111
}
int main() {
  leave<true>(1);
  for (int i = 0; i < 3; i++) leave<false>(1);
  choose<1>(1);
  for (int i = 0; i < 10; i++) choose<2>(0);
  for (int i = 0; i < 100; i++) choose<3>(1);
}
"""

IFDEF = """#ifdef WIDE
static int pick(long k) {
#else
static int pick(int k) {
#endif
  int r = 0; //= 17
  if (k == 1) {
    // No copy has code here.
    r += 3; //= 12
#ifdef WIDE
  } else if (k == 2) {
    return 7; //= 4
#else
    r -= 3; //= 10
#endif
  }
  return r; //= 13
}
"""
CALLERS = {
    "wide.c": '#define WIDE\n#include "pick.h"\n'
    "void wide(void) { for (int i = 0; i < 6; i++) pick(i < 2 ? 1 : 2); }\n",
    "narrow.c": '#include "pick.h"\n'
    "void narrow(void) { for (int i = 0; i < 11; i++) pick(i < 10 ? 1 : 2); }\n",
    "unused.c": '#include "pick.h"\n',
    "both.c": "void wide(void), narrow(void);\nint main(void) { wide(), narrow(); }\n",
}


def assert_true_counts(file, text):
    marks = (re.search(r"//= (\d+)$", line) for line in text.split("\n"))
    expected = {line: int(mark[1]) for line, mark in enumerate(marks, 1) if mark}
    assert expected
    assert {line: file.counts.get(line) for line in expected} == expected
    assert file.problems == []


@pytest.mark.parametrize("clang", CLANGS)
def test_if_constexpr(tmp_path, clang):
    write(tmp_path, {"a.cpp": CONSTEXPR})
    binary, profile = build_and_run(tmp_path, "app", "-std=c++17", "a.cpp", clang=clang)
    file = placed(tmp_path / "a.cpp", pairing(profile, binary))
    assert_true_counts(file, CONSTEXPR)
    assert [(each.name, each.count) for each in file.lines[4].instances] == [
        ("void leave<true>(int)", 1)
    ]


@pytest.mark.parametrize("clang", CLANGS)
def test_ifdef_in_one_program(tmp_path, clang):
    write(tmp_path, {"pick.h": IFDEF, **CALLERS})
    binary, profile = build_and_run(tmp_path, "app", *CALLERS, clang=clang)
    file = placed(tmp_path / "pick.h", pairing(profile, binary))
    assert_true_counts(file, IFDEF)
    assert 8 not in file.counts


def test_ifdef_in_two_programs(tmp_path):
    write(tmp_path, {"pick.h": IFDEF, **CALLERS})
    builds = []
    for name in ("wide", "narrow"):
        write(tmp_path, {f"{name}_main.c": f"void {name}(void);\nint main(void) {{ {name}(); }}\n"})
        builds.append(build_and_run(tmp_path, name, f"{name}.c", f"{name}_main.c"))
    apart = [pairing(profile, binary) for binary, profile in builds]
    assert_true_counts(placed(tmp_path / "pick.h", *apart), IFDEF)
    binaries, profiles = zip(*builds, strict=True)
    together = pairing(merged(tmp_path / "all.profdata", *profiles), *binaries)
    assert_true_counts(placed(tmp_path / "pick.h", together), IFDEF)


@pytest.mark.parametrize("clang", CLANGS)
def test_a_function_from_a_system_macro_gives_no_count_to_the_lines_after_it(tmp_path, clang):
    text = "#include <tag.h>\nTAG(unused)\n\nint later;\nTAG(used)\n\nint more;\n"
    text += "int main() { used(); }\n"
    write(tmp_path, {"sys/tag.h": "#define TAG(name) inline void name() {}\n", "a.cpp": text})
    binary, profile = build_and_run(tmp_path, "app", "-isystem", "sys", "a.cpp", clang=clang)
    file = placed(tmp_path / "a.cpp", pairing(profile, binary))
    assert file.counts.items() <= {2: 0, 5: 1, 8: 1}.items()
    assert (file.counts[8], file.problems) == (1, [])


def test_a_function_with_a_thousand_early_returns(tmp_path):
    returns = "".join(f"  if (x == {n})\n    return {n};\n" for n in range(1200))
    main = "int main(void) { for (int i = 0; i < 1300; i += 7) parse(i); }\n"
    write(tmp_path, {"a.c": f"int parse(int x) {{\n{returns}  return 0;\n}}\n{main}"})
    assert agrees_with_llvm_cov(*build_and_run(tmp_path, "app", "a.c"))["lines"] == 2404
