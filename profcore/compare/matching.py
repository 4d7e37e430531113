"""Which lines, functions and files of two versions of a program are the same code.

`source/edits.py` carries a figure only to a line that is certainly unchanged. Here both sides have
figures of their own, so a line is also matched when it was edited, moved, split or joined.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, TypeVar

from profcore.source.names import outline
from profcore.wire.text import split_lines

Item = TypeVar("Item", bound=Hashable)

# Literals are matched too, because a `//` inside one starts no comment.
_COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.DOTALL
)
_BLANKS = str.maketrans("", "", " \t\f\v\ufeff")
_TOKEN = re.compile(r"\w+|\S")
_WORD = re.compile(r"\w")
_LAMBDA_NUMBER = re.compile(r"\$_\d+|'lambda\d*'|\{closure#\d+\}")
_SHORTEST_ANCHOR = 10  # In characters. A line such as `return 0;` may be unique only by chance.
_MOST_TOKEN_PAIRS = 4_000_000  # difflib is quadratic. A larger rewrite is left unmatched.
_MOST_RENAME_CANDIDATES = 20


class Match(NamedTuple):
    """The same code on each side, as line numbers. A side that does not have it is empty."""

    old: tuple[int, ...]
    new: tuple[int, ...]


class LineMatches:
    """Matches the lines that hold code, ignoring white space and comments.

    Lines that occur once in each text are paired wherever they are, and their equal neighbours
    follow them, as in Heckel's algorithm. The stretches in between are compared token by token.
    """

    def __init__(self, old_text: str, new_text: str) -> None:
        self.is_same_text = old_text == new_text
        self.moves: dict[int, int] = {}  # From old to new, for lines with exactly one partner.
        self._origins: dict[int, int] = {}
        self._old_groups: dict[int, Match] = {}  # For lines that were split or joined.
        self._new_groups: dict[int, Match] = {}
        if not self.is_same_text:
            self._old, self._new = _Code(old_text), _Code(new_text)
            for old, new in _match(self._old, self._new):
                if len(old) == len(new) == 1:
                    self.moves[old[0]], self._origins[new[0]] = new[0], old[0]
                else:
                    self._old_groups |= dict.fromkeys(old, Match(old, new))
                    self._new_groups |= dict.fromkeys(new, Match(old, new))

    def of_old(self, line: int) -> Match:
        """Empty on both sides for a line that holds no code."""
        if self.is_same_text or line in self.moves:
            return Match((line,), (self.moves.get(line, line),))
        return self._old_groups.get(line) or Match(self._old.if_code(line), ())

    def of_new(self, line: int) -> Match:
        if self.is_same_text or line in self._origins:
            return Match((self._origins.get(line, line),), (line,))
        return self._new_groups.get(line) or Match((), self._new.if_code(line))


class _Code:
    """The lines of a text that hold code. An index counts only those."""

    def __init__(self, text: str) -> None:
        text = _COMMENT_OR_LITERAL.sub(_without_comment, "\n".join(split_lines(text)))
        self._lines = text.removeprefix("\ufeff").split("\n")
        packed = text.translate(_BLANKS).split("\n")
        self.numbers = [number for number, line in enumerate(packed, 1) if line]
        self.packed = [*filter(None, packed)]  # Without white space.

    def if_code(self, line: int) -> tuple[int, ...]:
        return (line,) if "".join(self._lines[line - 1 : line]).strip() else ()

    def joined(self, indexes: Iterable[int]) -> str:
        return "".join(self.packed[index] for index in indexes)

    def tokens(self, indexes: Iterable[int]) -> list[tuple[str, int]]:
        """Each with the index of its line."""
        lines = ((self._lines[self.numbers[index] - 1], index) for index in indexes)
        return [(token, index) for line, index in lines for token in _TOKEN.findall(line)]


def _without_comment(found: re.Match[str]) -> str:
    return " " + "\n" * found[0].count("\n") if found[0][0] == "/" else found[0]


def _match(old: _Code, new: _Code) -> Iterable[tuple[tuple[int, ...], tuple[int, ...]]]:
    if old.packed == new.packed:
        return zip(zip(old.numbers), zip(new.numbers), strict=True)
    matcher = _Matcher(old, new)
    matcher.pair_unique_lines(lambda line: len(line) >= _SHORTEST_ANCHOR)
    matcher.match_stretches(edited=False)
    matcher.match_stretches(edited=True)
    matcher.pair_unique_lines(lambda line: bool(_WORD.search(line)))
    return (
        (tuple([old.numbers[i] for i in olds]), tuple([new.numbers[j] for j in news]))
        for olds, news in matcher.matches
    )


class _Matcher:
    def __init__(self, old: _Code, new: _Code) -> None:
        self._old, self._new = old, new
        self._free_old, self._free_new = set(range(len(old.packed))), set(range(len(new.packed)))
        self.matches: list[tuple[Sequence[int], Sequence[int]]] = []
        # The texts' starts and ends count as matched.
        self._partners: dict[int, Sequence[int]] = {-1: [-1], len(old.packed): [len(new.packed)]}

    def pair_unique_lines(self, is_telling: Callable[[str], bool]) -> None:
        old, new = self._old.packed, self._new.packed
        pairs = _unique_pairs(self._free_old, self._free_new, old.__getitem__, new.__getitem__)
        anchors = sorted((i, j) for i, j in pairs if is_telling(old[i]))
        for i, j in anchors:
            self._add([i], [j])
        for step in (1, -1):
            for i, j in ((-1, -1), *anchors, (len(old), len(new))):
                i, j = i + step, j + step
                while i in self._free_old and j in self._free_new and old[i] == new[j]:
                    self._add([i], [j])
                    i, j = i + step, j + step

    def match_stretches(self, *, edited: bool) -> None:
        """Compare each run of unmatched lines with the run that has the same line above it.

        Then likewise by the line below, which differs where code was moved. Unless `edited` lines
        are wanted, only those are matched that have the very same tokens.
        """
        for step in (1, -1):
            for run in _runs(self._free_old):
                above, below = self._partners[run[0] - 1], self._partners[run[-1] + 1]
                other, j = [], above[-1] + 1 if step == 1 else below[0] - 1
                while j in self._free_new:
                    other.append(j)
                    j += step
                old, new = self._old.tokens(run), self._new.tokens(sorted(other))
                for olds, news in _by_tokens(old, new):
                    if edited or self._old.joined(olds) == self._new.joined(news):
                        self._add(olds, news)

    def _add(self, olds: Sequence[int], news: Sequence[int]) -> None:
        self.matches.append((olds, news))
        self._free_old.difference_update(olds)
        self._free_new.difference_update(news)
        for index in olds:
            self._partners[index] = news


def _runs(indexes: Iterable[int]) -> list[list[int]]:
    consecutive = groupby(enumerate(sorted(indexes)), lambda pair: pair[1] - pair[0])
    return [[index for _, index in run] for _, run in consecutive]


def _by_tokens(
    old: list[tuple[str, int]], new: list[tuple[str, int]]
) -> list[tuple[list[int], list[int]]]:
    """Group the lines that share most of their tokens, or that only break in other places."""
    old_sizes, new_sizes = Counter(i for _, i in old), Counter(j for _, j in new)
    common = [(old[a][0], old[a][1], new[b][1]) for a, b in _common_tokens(old, new)]
    old_kept, new_kept = Counter(i for _, i, _ in common), Counter(j for _, _, j in common)
    with_words = {(i, j) for token, i, j in common if _WORD.match(token)}
    groups: list[tuple[list[int], list[int]]] = []
    for (i, j), shared in Counter((i, j) for _, i, j in common).items():
        reformatted = old_kept[i] == old_sizes[i] and new_kept[j] == new_sizes[j]
        similar = (i, j) in with_words and 2 * shared > min(old_sizes[i], new_sizes[j])
        if not (reformatted or similar):
            continue
        if groups and groups[-1][0][-1] == i:
            groups[-1][1].append(j)
        elif groups and groups[-1][1][-1] == j:
            groups[-1][0].append(i)
        else:
            groups.append(([i], [j]))
    return groups


def _common_tokens(old: list[tuple[str, int]], new: list[tuple[str, int]]) -> list[tuple[int, int]]:
    a, b = [token for token, _ in old], [token for token, _ in new]
    if a == b:
        return [(n, n) for n in range(len(a))]
    if len(a) * len(b) > _MOST_TOKEN_PAIRS:
        return []
    blocks = SequenceMatcher(None, a, b, autojunk=False).get_matching_blocks()
    return [(i + n, j + n) for i, j, size in blocks for n in range(size)]


def _unique_pairs(
    old: Iterable[Item],
    new: Iterable[Item],
    old_key: Callable[[Item], Hashable],
    new_key: Callable[[Item], Hashable],
) -> list[tuple[Item, Item]]:
    """The items whose key occurs exactly once on each side. None is no key."""
    olds, news = defaultdict(list), defaultdict(list)
    for item in old:
        olds[old_key(item)].append(item)
    for item in new:
        news[new_key(item)].append(item)
    return [
        (items[0], news[key][0])
        for key, items in olds.items()
        if key is not None and len(items) == 1 == len(news.get(key, ()))
    ]


def pair_by(
    old: Sequence[Item], new: Sequence[Item], *keys: Callable[[Item], Hashable]
) -> dict[int, int]:
    """Pair indexes by the first key, those that are left by the second, and so on."""
    pairs: dict[int, int] = {}
    for key in keys:
        taken = set(pairs.values())
        old_keys = {i: key(item) for i, item in enumerate(old) if i not in pairs}
        new_keys = {j: key(item) for j, item in enumerate(new) if j not in taken}
        pairs.update(_unique_pairs(old_keys, new_keys, old_keys.get, new_keys.get))
    return pairs


def match_functions(
    old: Sequence[tuple[str, int]], new: Sequence[tuple[str, int]], lines: LineMatches
) -> dict[int, int]:
    """From old to new indexes. A function is its name and its line.

    The name without parameters serves where they changed, and the line tells overloads apart.
    """
    if lines.is_same_text and old == new:
        return {index: index for index in range(len(old))}
    return pair_by(
        [(name, lines.of_old(line)) for name, line in old],
        [(name, lines.of_new(line)) for name, line in new],
        lambda function: function,
        # One more lambda renumbers those after it.
        lambda function: None if _LAMBDA_NUMBER.search(function[0]) else function[0],
        lambda function: (_loose_name(function[0]), function[1]),
        lambda function: _loose_name(function[0]),
    )


def _loose_name(name: str) -> str:
    return _LAMBDA_NUMBER.sub("", outline(name))


def earlier_path(
    path: Path, text: str, missing: Collection[Path], text_of: Callable[[Path], str]
) -> Path | None:
    """Which of the `missing` files was moved or renamed to `path`: one with most of its lines."""
    candidates = [other for other in missing if other.name == path.name] or missing
    if len(candidates) > _MOST_RENAME_CANDIDATES:
        candidates = [other for other in candidates if other.parts[-2:] == path.parts[-2:]]
    lines = set(_Code(text).packed) if candidates else set()

    def likeness(other: Path) -> float:
        others = set(_Code(text_of(other)).packed)
        return len(lines & others) / max(len(lines), len(others), 1)

    best = max(((likeness(other), other) for other in candidates), default=None)
    return best[1] if best and best[0] > 0.5 else None
