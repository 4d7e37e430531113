"""LLVM's symbol remapping rules, which say that parts of C++ names stand for each other.

`ItaniumManglingCanonicalizer` compares the names' syntax trees. We compare their demangled words,
after giving all that the rules make equal one spelling. Mangled text would not do, because its back
references are numbered anew when a part changes.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Set
from pathlib import Path
from typing import NamedTuple

from profcore.binary.demangle import demangle, without_file
from profcore.errors import MalformedFile, with_error_path
from profcore.wire.text import decode_text, split_lines

Words = tuple[str, ...]

_WORD = re.compile(
    # Each of these is one unit in a mangled name, so no rule applies to a part of it.
    r"(?:(?:un)?signed )?(?:long long|long double|char|short|int|long|__int128)\b"
    r"|std::(?:allocator|basic_string|string|[io]stream|iostream)\b"
    r"|\)(?: const| volatile| &&?)*"
    r"|[\w$]+|::|\S"
)
_STRUCTOR = re.compile(r"\b(\w+)((?:\[abi:\w+\])*(?:<.*>)?::~?)\1(?=[(<\[])")
_STRUCTOR_VARIANT = re.compile(r"[CD]I?[0-5](?=[EIB])")
# For each kind of rule: symbols to put a fragment in, and where it is in the demangled result.
_CONTEXTS = {
    "name": (("_Z{}", r"(.+)(?<!\))"), ("_Z1fi{}", r"f\(int, (std::.+)\)")),
    "type": (("_Z1fi{}", r"f\(int, (.+)\)"),),
    "encoding": (("_Z{}", r"(.+)"),),
}
_BRACKETED = re.compile(r"<[^<>]*>|\([^()]*\)")
_REMEDY = "Write `name`, `type` or `encoding` and two mangled fragments, as in `name 3geo 6shapes`."


class Rule(NamedTuple):
    first: Words
    second: Words


def read_rules(path: Path, data: bytes) -> list[Rule]:
    """The format of `SymbolRemappingReader`."""
    with with_error_path(path):
        lines = split_lines(decode_text(data))
    rules = []
    for number, parts in enumerate(map(str.split, lines), 1):
        if parts and not parts[0].startswith("#"):
            try:
                rules.append(_rule(parts))
            except ValueError as error:
                raise MalformedFile(str(error), path, number, _REMEDY) from None
    return rules


def _rule(parts: list[str]) -> Rule:
    if len(parts) != 3:
        raise ValueError(f"a rule has three words, and this has {len(parts)}")
    kind, first, second = parts
    if kind not in _CONTEXTS:
        raise ValueError(f"`{kind}` is not a kind of rule")
    return Rule(_fragment(kind, first), _fragment(kind, second))


def _fragment(kind: str, mangled: str) -> Words:
    if (kind, mangled) == ("name", "St"):  # No valid name by itself, but LLVM allows it.
        return ("std",)
    for template, pattern in _CONTEXTS[kind]:
        text = demangle(symbol := template.format(mangled))
        if text != symbol and (match := re.fullmatch(pattern, text)) and _is_one(match[1]):
            return _words(match[1])
    raise ValueError(f"`{mangled}` is not a mangled {kind}")


def _is_one(text: str) -> bool:
    """Whether it is not a list of several types."""
    while (shorter := _BRACKETED.sub("", text)) != text:
        text = shorter
    return ", " not in text


def _words(text: str) -> Words:
    """A constructor or destructor does not repeat the name of its class."""
    return tuple(_WORD.findall(_STRUCTOR.sub(r"\1\2#", text)))


class Remapping:
    def __init__(self, rules: Iterable[Rule]) -> None:
        # By last word: what to replace, and the shorter spelling to put in its place.
        self._replacements: defaultdict[str, dict[Words, Words]] = defaultdict(dict)
        rules = list(rules)
        # A later rule can respell the sides of an earlier one, so we go on until all agree.
        while sum(map(self._join, rules)):
            pass

    def matches(self, old: Iterable[str], new: Set[str]) -> dict[str, str]:
        """For each old name that is not among the new ones: the only new one that it equals."""
        if not (missing := [name for name in old if name not in new]):
            return {}
        by_key = defaultdict(list)
        for name in new:
            by_key[self._key(name)].append(name)
        equal = {name: by_key.get(self._key(name), ()) for name in missing}
        return {name: names[0] for name, names in equal.items() if len(names) == 1}

    def renames(self, old: Set[str], new: Set[str]) -> dict[str, str]:
        """Those of `matches` that would not give two of a profile's functions one name."""
        matches = self.matches(old, new)
        claims = Counter(matches.values())
        return {name: to for name, to in matches.items() if claims[to] == 1 and to not in old}

    def _join(self, rule: Rule) -> bool:
        """Give both sides one spelling. False if they had it already."""
        shorter, longer = sorted(map(self._respelled, rule), key=lambda words: (len(words), words))
        if shorter != longer:
            self._replacements[longer[-1]][longer] = shorter
        return shorter != longer

    def _key(self, name: str) -> tuple[object, ...]:
        """A local function's file and the compiler's suffixes must agree as they are."""
        unqualified = without_file(name)
        symbol, _, suffix = unqualified.partition(".")
        words = _words(demangle(symbol))
        variants = _structor_variants(symbol, words) if "#" in words else ()
        return name.removesuffix(unqualified), self._respelled(words), variants, suffix

    def _respelled(self, words: Words) -> Words:
        if self._replacements.keys().isdisjoint(words):
            return words
        done: list[str] = []
        pending = list(reversed(words))
        while pending:
            done.append(word := pending.pop())
            for old, new in self._replacements.get(word, {}).items():
                start = len(done) - len(old)
                # A name of one part applies at any depth. Others start at the global namespace.
                is_nested = len(old) > 1 and done[start - 1 : start] == ["::"]
                if tuple(done[start:]) == old and not is_nested:
                    del done[start:]
                    pending += reversed(new)
                    break
        return tuple(done)


def _structor_variants(symbol: str, words: Words) -> Words:
    """Such as `C2` or `D0`. The variants of a constructor or destructor are demangled alike."""
    for word in sorted(set(words), key=len, reverse=True):
        symbol = symbol.replace(f"{len(word)}{word}", "_")
    return tuple(_STRUCTOR_VARIANT.findall(symbol))
