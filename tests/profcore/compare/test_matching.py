"""Lines and functions are matched across edits, moves and reformatting."""

import random
import re

import pytest

from profcore.compare.matching import LineMatches, match_functions
from tests.support.tools import PROGRAMS, REPOSITORY

TWO_FUNCTIONS = """\
int first(int x) {
  if (x > 0) {
    x++;
  }
  return 0;
}
int second(int x) {
  if (x > 0) {
    x++;
  }
  return 0;
}
"""
SOURCES = [REPOSITORY / "examples/search/src/search.cpp", PROGRAMS / "heap.cpp"]


def partners(old, new):
    """For each old line, its new lines."""
    matches = LineMatches(old, new)
    return [matches.of_old(line).new for line in range(1, old.count("\n") + 1)]


def test_functions_with_equal_bodies_swap_places():
    lines = TWO_FUNCTIONS.splitlines(keepends=True)
    expected = [(line,) for line in (*range(7, 13), *range(1, 7))]
    assert partners(TWO_FUNCTIONS, "".join(lines[6:] + lines[:6])) == expected


def test_a_new_function_takes_no_lines_from_its_twins():
    third = TWO_FUNCTIONS[: TWO_FUNCTIONS.index("int second")].replace("first", "third")
    new = TWO_FUNCTIONS.replace("int second", third + "int second")
    assert partners(TWO_FUNCTIONS, new) == [(n,) for n in (*range(1, 7), *range(13, 19))]
    assert LineMatches(TWO_FUNCTIONS, new).of_new(9) == ((), (9,))


@pytest.mark.parametrize("statement", ["int each = cost(7);", "n++;"])
def test_a_line_that_was_hoisted_out_of_its_loop(statement):
    old = f"for (int i = 0; i < n; i++) {{\n  {statement}\n  sum += each;\n}}\n"
    new = f"{statement}\nfor (int i = 0; i < n; i++) {{\n  sum += each;\n}}\n"
    assert partners(old, new) == [(2,), (1,), (3,), (4,)]


def test_an_edited_line_is_matched_and_a_replaced_one_is_not():
    old = "void work(void) {\n  sum += cost(7);\n  free(block);\n}\n"
    new = "void work(void) {\n  sum += each;\n  total = 0;\n}\n"
    assert partners(old, new) == [(1,), (2,), (), (4,)]


def test_lines_that_were_split_or_joined():
    old = "int f(int x) {\n  if (x) return g(x,\n    1);\n  return 2;\n}\n"
    new = "int f(int x)\n{\n\tif (x)\n\t\treturn g(x, 1);\n\treturn 2;\n}\n"
    assert partners(old, new) == [(1, 2), (3, 4), (3, 4), (5,), (6,)]
    assert LineMatches(old, new).of_new(4) == ((2, 3), (3, 4))


def test_a_macro_that_was_wrapped():
    old = "#define TWICE(x) do { x; x; } while (0)\n"
    new = "#define TWICE(x) \\\n  do \\\n  { x; x; } while (0)\n"
    assert partners(old, new) == [(1, 2, 3)]


def test_comments_and_line_ends_do_not_count():
    old = 'a = "//x";\n/* one\n   two */\nb = "//y"; // why\n'
    new = '\ufeffb = "//y";\r\n// How\r\na = "//x"; /* now */\r\n'
    assert partners(old, new) == [(3,), (), (), (1,)]
    assert LineMatches(old, new).of_new(2) == ((), ())


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.name)
@pytest.mark.parametrize("seed", range(5))
def test_any_reformatting_keeps_each_token_with_its_line(source, seed):
    chance = random.Random(seed).random
    old = re.sub(r"//.*", "", source.read_text())
    new, places = "", []
    for number, line in enumerate(old.split("\n"), 1):
        for word in line.split():
            places.append((number, new.count("\n") + 1))
            new += word + ("\n" if chance() < 0.03 else " ")
        new += "\n" if chance() < 0.9 else ""
    matches = LineMatches(old, new)
    assert [(a, b) for a, b in places if b not in matches.of_old(a).new] == []


def test_functions_keep_their_partners_when_parameters_change():
    old = "int f(int a) {}\nint f(char *text, int size) {}\nint g() {}\nint gone() {}\n"
    new = "int g(long n) {}\n\nint f(int a, int b) {}\nint f(const char *text, int size) {}\n"
    before = [("f(int)", 1), ("f(char*, int)", 2), ("g()", 3), ("gone()", 4)]
    after = [("g(long)", 1), ("f(int, int)", 3), ("f(char const*, int)", 4)]
    assert match_functions(before, after, LineMatches(old, new)) == {0: 1, 1: 2, 2: 0}


def test_a_new_lambda_renumbers_the_others():
    old = "int main() {\n  auto twice = [](int x) { return 2 * x; };\n}\n"
    new = old.replace("{\n", '{\n  run([](int) { puts("first"); });\n', 1)
    first, second = (f"main::$_{n}::operator()(int) const" for n in (0, 1))
    assert match_functions([(first, 2)], [(first, 2), (second, 3)], LineMatches(old, new)) == {0: 1}
