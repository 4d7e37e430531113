"""Command lines as LLVM's tools read them, which argparse cannot.

A flag takes one dash or two, and its value after `=` or a space. A switch takes `=false`, the
last of a repeated flag wins, and `@FILE` stands for the words in that file.
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeVar

from profcore.errors import ProfileError
from profcore.version import __version__
from profcore.wire.text import decode_text
from proflens.cli import WRONG_CALL
from proflens.present.plain import printable

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Options = TypeVar("Options", bound="DataclassInstance")

_HELP = ("h", "help", "help-hidden", "help-list", "help-list-hidden")
_HELP_COLUMN, _HELP_WIDTH = 32, 100
_TRUTH = {"": True, "1": True, "true": True, "0": False, "false": False}
_JOBS = re.compile(r"^-j(\d+)$")  # As for make. LLVM wants a space.
_BASES = {"0x": 16, "0b": 2, "0o": 8}
# On Windows a backslash belongs to a path.
_ESCAPE = r"(?!)" if os.name == "nt" else r"\\."
_QUOTING = rf"""(?s:{_ESCAPE}|"(?:{_ESCAPE}|[^"])*+"|'(?:{_ESCAPE}|[^'])*+')"""
_WORD = rf"(?:{_QUOTING}|\S)++"


class Flag(NamedTuple):
    """Spelled `output|o FILE`, it has two names and takes a value. `sparse` is a switch."""

    spelling: str
    help: str
    parse: Callable[[str], Any] = str  # Raises ValueError, with the reason.
    key: str = ""  # Where the value goes, if not under the flag's own name.
    picks: str = ""  # What the flag stands for, where several share a key.
    repeats: bool = False

    @property
    def names(self) -> list[str]:
        return self.spelling.partition(" ")[0].split("|")

    @property
    def placeholder(self) -> str:
        return self.spelling.partition(" ")[2]

    @property
    def destination(self) -> str:
        return self.key or self.names[0].replace("-", "_")


class Command(NamedTuple):
    name: str
    operands: str
    about: str
    sections: Mapping[str, Sequence[Flag]]
    lacking: Mapping[str, str]  # Why we refuse flags of llvm-profdata. A key lists their names.
    examples: str

    def parse(self, argv: Sequence[str]) -> tuple[dict[str, Any], list[str]]:
        """The values of the flags that were given, and the operands."""
        known = {n: flag for flags in self.sections.values() for flag in flags for n in flag.names}
        given: dict[str, Any] = {}
        operands: list[str] = []
        words = self._expand(argv, ())
        for word in words:
            if word == "--":
                operands += words
            elif word == "-" or not word.startswith("-"):
                operands += _expand_wildcards(word)
            else:
                spelled, equals, text = _JOBS.sub(r"-j=\1", word).partition("=")
                name = spelled.removeprefix("-").removeprefix("-")
                if name in _HELP:
                    print(self._help())
                    raise SystemExit(0)
                if name == "version":
                    print(f"proflens {__version__}")
                    raise SystemExit(0)
                flag = known.get(name) or self._refuse_flag(spelled, name, known)
                try:
                    value = _value(flag, text if equals else None, words)
                except ValueError as error:
                    self.refuse(f"{spelled}: {error}")
                if flag.repeats:
                    given.setdefault(flag.destination, []).append(value)
                else:
                    given[flag.destination] = value
        return given, operands

    def refuse(self, reason: str) -> NoReturn:
        print(f"error: {printable(reason)}", file=sys.stderr)
        print(f"  See `proflens {self.name} --help`.", file=sys.stderr)
        raise SystemExit(WRONG_CALL)

    def _refuse_flag(self, spelled: str, name: str, known: Mapping[str, Flag]) -> NoReturn:
        for names, reason in self.lacking.items():
            if name in names.split():
                self.refuse(
                    f"{spelled} is a flag of llvm-profdata that proflens does not support: {reason}"
                )
        from difflib import get_close_matches

        guesses = "".join(
            f". Did you mean {_dashed(n)}?" for n in get_close_matches(name, known, 1)
        )
        self.refuse(f"{spelled} is not a flag of proflens {self.name}{guesses}")

    def _expand(self, words: Sequence[str], within: tuple[str, ...]) -> Iterator[str]:
        for word in words:
            # As for LLVM, a word that names no response file may be a file called `@…`.
            if not word.startswith("@") or not os.path.exists(word[1:]):
                yield word
                continue
            real = os.path.realpath(word[1:])
            if real in within:
                self.refuse(f"the response file {word[1:]} includes itself")
            try:
                with open(word[1:], "rb") as stream:
                    text = decode_text(stream.read())
            except (OSError, ProfileError) as error:
                self.refuse(f"the response file {word[1:]} cannot be read: {error}")
            inner = [re.sub(_QUOTING, _unquote, quoted) for quoted in re.findall(_WORD, text)]
            yield from self._expand(inner, (*within, real))

    def _help(self) -> str:
        parts = [f"usage: proflens {self.name} [flags] {self.operands}", self.about]
        for title, flags in self.sections.items():
            parts.append("\n".join([f"{title}:", *map(_describe, flags)]))
        parts.append("Flags take one dash or two, and @FILE reads more of them from a file.")
        return "\n\n".join([*parts, f"examples:\n{self.examples}"])


def options_from(kind: type[Options], given: Mapping[str, Any]) -> Options:
    """Fill a dataclass from the flags that are named like its fields."""
    return kind(**{field.name: given[field.name] for field in fields(kind) if field.name in given})


def number(text: str) -> int:
    """Decimal, or with LLVM's prefixes: a leading 0 means octal."""
    base = _BASES.get(text[:2].lower(), 8 if text.startswith("0") else 10)
    try:
        if text.isascii() and text.isalnum() and (value := int(text, base)) < 1 << 64:
            return value
    except ValueError:
        pass
    raise ValueError(f"`{text}` is not a whole number of at most 64 bits")


def number_between(lowest: int, highest: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not lowest <= (value := number(text)) <= highest:
            raise ValueError(f"{value} is not between {lowest} and {highest}")
        return value

    return parse


def one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text not in choices:
            raise ValueError(f"`{text}` is not one of {', '.join(filter(None, choices))}")
        return text

    return parse


def _value(flag: Flag, text: str | None, following: Iterator[str]) -> Any:
    if flag.placeholder:
        if text is None and (text := next(following, None)) is None:
            raise ValueError(f"needs a value, {flag.placeholder}")
        return flag.parse(text)
    if flag.picks:
        if text is not None:
            raise ValueError("takes no value")
        return flag.picks
    if (truth := _TRUTH.get((text or "").lower())) is None:
        raise ValueError(f"`{text}` is neither true nor false")
    return truth


def _expand_wildcards(operand: str) -> list[str]:
    """Windows shells leave `*` and `?` to the program. Brackets mean nothing there."""
    if os.name != "nt" or os.path.exists(operand):
        return [operand]
    from glob import glob

    return sorted(glob(operand.replace("[", "[[]"))) or [operand]


def _unquote(match: re.Match[str]) -> str:
    if match[0].startswith("\\"):
        return match[0][1:]
    return re.sub(_ESCAPE, _unquote, match[0][1:-1], flags=re.S)


def _dashed(name: str) -> str:
    return f"-{name}" if len(name) == 1 else f"--{name}"


def _describe(flag: Flag) -> str:
    from textwrap import fill

    names = ", ".join(map(_dashed, sorted(flag.names, key=len)))
    title = f"  {names} {flag.placeholder}".rstrip()
    margin = " " * _HELP_COLUMN
    text = fill(flag.help, _HELP_WIDTH, initial_indent=margin, subsequent_indent=margin)
    return f"{title}\n{text}" if len(title) > _HELP_COLUMN - 2 else title + text[len(title) :]
