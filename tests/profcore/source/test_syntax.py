"""Finding statements and loops in a text, and following it through a formatter."""

from pathlib import Path

import pytest

from profcore.source.edits import follow
from profcore.source.syntax import Source


@pytest.mark.parametrize(
    ("name", "text", "loops"),
    [
        ("a.c", "for (;;) {\n  a();\n}\nb();", [(1, 3)]),
        ("a.c", "if (x) for (i = 0;\n  i < n; ++i)\n  a();\nb();", [(1, 3)]),
        ("a.c", "while (x)\n  if (y) a();\n  else if (z) b();\n  else\n    c();\nd();", [(1, 5)]),
        ("a.c", "if (y)\n  while (x) a();\nelse\n  b();", [(2, 2)]),
        ("a.c", "do {\n  a();\n}\nwhile (x);\nb();", [(1, 4)]),
        ("a.c", "do {\n  a();\n} while (0);", []),
        ("a.c", '// for (;;)\nputs("while (1) {");\n#define F for (;;) \\\n  a()', []),
        ("a.c", "list_for_each(p, head) {\n  a();\n}\nstd::for_each(a, b, f);", [(1, 3)]),
        ("a.c", "for (;;) {\n  a('}');\n  while (x)\n    b();\n}", [(1, 5), (3, 4)]),
        ("a.rs", "let n = loop {\n  break 1;\n};", [(1, 3)]),
        ("a.rs", "'a: for P { x } in v.map(|y| { y })\n{\n  f(x);\n}", [(1, 4)]),
        ("a.rs", "impl<'a> T for S<'a> {\n  fn f() { while let Some(x) = g() {\n} }\n}", [(2, 3)]),
    ],
)
def test_loops(name, text, loops):
    assert Source(Path(name), text).loops == loops


def test_a_body_ends_after_its_initializers():
    text = "A::A(int x = {1})\n  : a{x}, b(2)\n{\n  f();\n}\nint g();\n"
    assert Source(Path("a.cpp"), text).end_of_body(1) == 5


@pytest.mark.parametrize(
    ("old", "new", "moves"),
    [
        ("a();\nif (i%5==0)\n\tb();", "  a(); // Why.\n  if (i % 5 == 0)\n    b();", [1, 2, 3]),
        ("a();\nf(x, y);\nb();", "a();\nf(\n  x,\n  y,\n);\nb();", [1, 2, 6]),
        (
            "if (x)\n{\n  a();\n}\nelse\n{\n}",
            "if (x) {\n  a();\n} else {\n}",
            [1, 1, 2, 3, 3, 3, 4],
        ),
        ("a();\nm(|x| x + 1);\nb();", "a();\nm(|x| {\n  x + 1\n});\nb();", [1, 2, 5]),
        ("a();\nx = 0; for (;;) y();\nb();", "a();\nx = 0;\nfor (;;) y();\nb();", [1, None, 4]),
        ("a();\nf(x);\n}\nb();", "a();\nf(\n  x,\n);\n}\nb();", [1, 2, 5, 6]),
        ("a();\nb();\nc();", "a();\n/*\nb();\n*/\nc();", [1, None, 5]),
        ("a();\nb();\nc();", "a();\n#if 0\nb();\n#endif\nc();", [1, None, 5]),
        ('a("/*");\nb();\nc();', 'z();\na("/*");\nb();\nc();', [2, 3, 4]),
        ("a();\nf(x, y);\nb();", "a();\nf(x,\n  z);\nb();", [1, None, 4]),
    ],
)
def test_formatting_is_no_edit_and_commenting_out_is_one(old, new, moves):
    found = follow(old, new)
    assert [found.get(line) for line in range(1, len(moves) + 1)] == moves
