"""What the text of C, C++ or Rust shows without a parser: comments, statements and loops."""

from __future__ import annotations

import re
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from profcore.wire.text import split_lines

# Literals are matched too, because a `//` inside one starts no comment.
_COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)
    |\#[ \t]*if[ \t]+0\b(?:(?!\#[ \t]*if).)*?(?=\#[ \t]*(?:endif|el))
    |R"(?P<cpp>\w{0,16})\(.*?\)(?P=cpp)"|r(?P<rust>\#+)".*?"(?P=rust)
    |"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""",
    re.DOTALL | re.VERBOSE,
)
_DIRECTIVE = re.compile(r"\n[ \t]*#(?:.*\\\n)*.*")  # Or an attribute, in Rust.
_NO_STATEMENT = re.compile(r"\W*+(else|do|try)?\W*")
_BRACKET = re.compile(r"[(){}]")
_BRACKET_OR_SEMICOLON = re.compile(r"[(){};]")
# Profiles do not mark loops. A macro counts as one if it is named like `list_for_each`.
_C_LOOP = re.compile(r"\b(?:for|while|do|(?P<macro>(?i:\w*for_?each\w*)))\b")
_RUST_LOOP = re.compile(r"\b(?:loop|while|for\s(?:[^{;]*?|[\w:\s]*\{[^{};]*\}\s*)\bin)\b")
_HEAD = re.compile(r"\s*(?:for|while|switch|if)\b[\s\w]*(?=\()")
_DO = re.compile(r"\s*do\b")
_ELSE = re.compile(r"\s*else\b")
_BLOCK = re.compile(r"\s*(?=\{)")
_ARGUMENTS = re.compile(r"\s*(?=\()")
_MORE_INITIALIZERS = re.compile(r"\s*[,{]")
_ONLY_ONCE = re.compile(r"\s*while\s*\(\s*(?:0|false)\s*\)")


def without_comments(text: str) -> str:
    """Also without what `#if 0` leaves out. Every line keeps its number."""
    return _COMMENT_OR_LITERAL.sub(lambda m: _blank(m) if m[0][0] in "/#" else m[0], text)


def _blank(found: re.Match[str]) -> str:
    return " " + "\n" * found[0].count("\n")


class Span(NamedTuple):
    first: int
    last: int


class Source:
    """One file's text. Lines start at 1."""

    def __init__(self, path: Path, text: str, first_line: int = 1) -> None:
        self.text = text
        self._first_line = first_line
        self._path = path
        self._is_rust = path.suffix == ".rs"

    @cached_property
    def code(self) -> str:
        """The text without comments, literals and preprocessor lines."""
        text = _COMMENT_OR_LITERAL.sub(_blank, "\n".join(self._raw_lines))
        # A pattern that opens with a line break is searched far more quickly than one with `^`.
        return _DIRECTIVE.sub(lambda found: "\n" * found[0].count("\n") + " ", "\n" + text)[1:]

    def part(self, span: Span) -> Source:
        """Just these lines, which are quicker to search. They keep their numbers."""
        text = "\n".join(self._raw_lines[span.first - 1 : span.last])
        return Source(self._path, text, span.first)

    def code_of(self, line: int) -> str:
        at = line - self._first_line
        return "".join(self._lines[at : at + 1])

    def is_statement(self, line: int) -> bool:
        """Whether it holds more than braces, and is no part of a `#define`."""
        return not _NO_STATEMENT.fullmatch(self.code_of(line))

    def is_variable(self, word: str) -> bool:
        """Whether it is declared as one, or as a member, or is called through a pointer."""
        declared = rf"[\w*&>]\s*\b{word}\s*[,;)=]|->\s*{word}\b"
        return word in self.code and re.search(declared, self.code) is not None

    def end_of_body(self, line: int) -> int:
        """The last line of the function whose name is on `line`."""
        code = self.code
        start = at = sum(len(text) + 1 for text in self._lines[: line - self._first_line])
        while (found := _BRACKET_OR_SEMICOLON.search(code, at)) and found[0] != ";":
            at = self._after(found.start())
            if found[0] == "{" and not _MORE_INITIALIZERS.match(code, at):
                break
        return line + code.count("\n", start, at)

    @cached_property
    def loops(self) -> list[Span]:
        """In line order. Of those that start on one line, only the outermost."""
        code, loops = self.code, dict[int, Span]()
        line, counted, tails = self._first_line, 0, set[int]()
        for keyword in (_RUST_LOOP if self._is_rust else _C_LOOP).finditer(code):
            end = self._rust_loop_end(keyword) if self._is_rust else self._loop_end(keyword, tails)
            if end:
                line, counted = line + code.count("\n", counted, keyword.start()), keyword.start()
                loops.setdefault(line, Span(line, line + code.count("\n", counted, end)))
        return list(loops.values())

    @cached_property
    def _raw_lines(self) -> list[str]:
        return split_lines(self.text)

    @cached_property
    def _lines(self) -> list[str]:
        return self.code.split("\n")

    @cached_property
    def _ends(self) -> dict[int, int]:
        """For the offset of each opening bracket, the offset after its partner."""
        ends = {}
        unclosed: dict[bool, list[int]] = {True: [], False: []}
        for bracket in _BRACKET.finditer(self.code):
            stack = unclosed[bracket[0] in "()"]
            if bracket[0] in "({":
                stack.append(bracket.start())
            elif stack:
                ends[stack.pop()] = bracket.end()
        return ends

    def _after(self, opening: int) -> int:
        return self._ends.get(opening, opening + 1)

    def _rust_loop_end(self, keyword: re.Match[str]) -> int | None:
        at = keyword.end()
        while (found := _BRACKET_OR_SEMICOLON.search(self.code, at)) and found[0] == "(":
            at = self._after(found.start())
        return self._after(found.start()) if found and found[0] == "{" else None

    def _loop_end(self, keyword: re.Match[str], tails: set[int]) -> int | None:
        """`tails` collects where each `do` loop ends, since its `while` starts no other loop."""
        code = self.code
        if keyword["macro"]:
            arguments = _ARGUMENTS.match(code, keyword.end())
            block = arguments and _BLOCK.match(code, self._after(arguments.end()))
            return self._after(block.end()) if block else None
        end = self._statement_end(keyword.start())
        if end in tails and keyword[0] == "while":
            return None
        if keyword[0] == "do":
            tails.add(end)
            if _ONLY_ONCE.match(code, self._statement_end(keyword.end())):
                return None
        return end

    def _statement_end(self, at: int) -> int:
        code, awaited = self.code, []  # What may follow the statement that is being read.
        while True:
            if head := _HEAD.match(code, at):
                awaited += ["else"] * head[0].lstrip().startswith("if")
                at = self._after(head.end())
            elif do := _DO.match(code, at):
                awaited.append("while")
                at = do.end()
            else:
                at = self._simple_statement_end(at)
                while awaited and awaited[-1] == "else" and not _ELSE.match(code, at):
                    awaited.pop()
                if not awaited:
                    return at
                if awaited.pop() == "else":
                    at = code.index("else", at) + len("else")

    def _simple_statement_end(self, at: int) -> int:
        if block := _BLOCK.match(self.code, at):
            return self._after(block.end())
        while found := _BRACKET_OR_SEMICOLON.search(self.code, at):
            if found[0] not in "({":
                return found.end() if found[0] == ";" else at
            at = self._after(found.start())
        return at
