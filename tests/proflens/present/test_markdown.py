"""A real Markdown parser must find nothing but text in what a profile gave us."""

import random
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from proflens.present.markdown import markdown
from proflens.present.plain import printable
from proflens.present.words import Link, Name, Strong

NAMES = [
    "operator<<",
    "vector<int>",
    "a|b",
    "__x__",
    "*p*",
    "~~x~~",
    "[click](command:evil)",
    "![x](https://example.invalid/x.png)",
    "<img src=x onerror=y>",
    "<https://example.invalid>",
    "<1@example.invalid>",
    "&amp;",
    "`a``b`",
    "a\\",
    "\x1b[31mred",
    "two\n\n# lines",
    "\u202eevil",
    "stray\udcff",
]


def parsed(rows):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    parser.validateLink = lambda url: True  # As in an editor, which follows file: links.
    _, paragraph, _ = parser.parse(markdown(rows))
    return [(token.type, token.content) for token in paragraph.children]


def random_names():
    chance = random.Random(1)
    return ["".join(chance.choices("ab1`*_[]()<>|\\&#;!~:/", k=8)) for _ in range(300)]


@pytest.mark.parametrize("names", [NAMES, random_names()], ids=["known", "random"])
def test_a_name_stays_text_in_every_role(names):
    for name in names:
        shown = printable(name)
        assert parsed([("in ", name)]) == [("text", f"in {shown}")]
        assert parsed([("in ", Name(name))]) == [("text", "in "), ("code_inline", shown)]
        link = [("link_open", ""), ("text", shown), ("link_close", "")]
        assert parsed([(Link(name, Path("/a (b)/<c>.cpp"), 3),)]) == link


def test_rows_are_lines_and_links_name_their_line():
    rows = [(Strong("Executed 2 times"), " · <0.1%"), (Link("f", Path("/a b/c.cpp"), 3),)]
    assert markdown(rows) == "**Executed 2 times** · <0.1%  \n[f](file:///a%20b/c.cpp#L3)"


def test_what_would_act_is_spelled_out():
    assert printable("é\x1b\x9b\n\u202e\udcff\t") == "é\\x1b\\x9b\\x0a\\u202e\\xff\t"
