"""Which lines, functions and files of two versions of a program are the same code.

`source/edits.py` carries a figure only to a line that is certainly unchanged. Here both sides have
figures of their own, so a line is also matched when it was edited, moved, split or joined.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import count, groupby, takewhile
from pathlib import Path
from typing import NamedTuple, TypeVar

from profcore.source.names import outline
from profcore.wire.text import split_lines

Item = TypeVar("Item")

# A macro's `\` is dropped like a comment. Literals are matched, because `//` in one is no comment.
_COMMENT_OR_LITERAL = re.compile(
    r"""\\\n|//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.DOTALL
)
_BLANKS = str.maketrans("", "", " \t\f\v\ufeff")
_TOKEN = re.compile(r"\w+|\S")
_WORD = re.compile(r"\w")
_LAMBDA_NUMBER = re.compile(r"\$_\d+|'lambda\d*'|\{closure#\d+\}")
_SHORTEST_ANCHOR = 10  # In characters. A line such as `return 0;` may be unique only by chance.
_MOST_TOKEN_PAIRS = 4_000_000  # difflib is quadratic. A larger rewrite is left unmatched.
MOST_RENAME_CANDIDATES = 20


class Match(NamedTuple):
    """The same code on each side, as line numbers. A side that does not have it is empty."""

    old: tuple[int, ...]
    new: tuple[int, ...]


class LineMatches:
    """Matches the lines that hold code, ignoring white space and comments.

    Lines that occur once in each text are paired wherever they are, and their equal neighbours
    follow them, as in Heckel's algorithm. The stretches in between are compared token by token.
    """

    def __init__(self, old_text: str = "", new_text: str = "") -> None:
        self.is_same_text = old_text == new_text
        self.moves: dict[int, int] = {}  # From old to new, for lines with exactly one partner.
        groups: list[Match] = []  # For lines that were split or joined.
        if not self.is_same_text:
            self._old, self._new = _Code(old_text), _Code(new_text)
            self.moves, groups = _Matcher(self._old, self._new).match()
        self._origins = dict(zip(self.moves.values(), self.moves, strict=True))
        self._old_groups = {line: group for group in groups for line in group.old}
        self._new_groups = {line: group for group in groups for line in group.new}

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
    return " " + "\n" * found[0].count("\n") if found[0][0] in "/\\" else found[0]


class _Matcher:
    """Works on the indexes of two `_Code`s."""

    def __init__(self, old: _Code, new: _Code) -> None:
        self._old, self._new = old, new
        self._free_old, self._free_new = set(range(len(old.packed))), set(range(len(new.packed)))
        self._pairs: dict[int, int] = {}
        self._groups: list[tuple[list[int], list[int]]] = []

    def match(self) -> tuple[dict[int, int], list[Match]]:
        """In line numbers: the lines with one partner, and the groups of the others."""
        old, new = self._old.numbers, self._new.numbers
        if self._old.packed == self._new.packed:
            return dict(zip(old, new, strict=True)), []
        self._pair_unique_lines(lambda line: len(line) >= _SHORTEST_ANCHOR)
        self._match_stretches(edited=False)
        self._match_stretches(edited=True)
        self._pair_unique_lines(_WORD.search)
        groups = [
            Match(tuple(old[i] for i in olds), tuple(new[j] for j in news))
            for olds, news in self._groups
        ]
        return {old[i]: new[j] for i, j in self._pairs.items()}, groups

    def _pair_unique_lines(self, is_telling: Callable[[str], object]) -> None:
        old, new = self._old.packed, self._new.packed
        free_old, free_new = self._free_old, self._free_new
        unique = _unique_pairs({i: old[i] for i in free_old}, {j: new[j] for j in free_new})
        anchors = sorted((i, j) for i, j in unique.items() if is_telling(old[i]))
        self._pairs.update(anchors)
        free_old.difference_update(self._pairs)
        free_new.difference_update(self._pairs.values())
        for step in (1, -1):
            for i, j in ((-1, -1), *anchors, (len(old), len(new))):
                while (
                    (i := i + step) in free_old and (j := j + step) in free_new and old[i] == new[j]
                ):
                    self._pairs[i] = j
                    free_old.remove(i)
                    free_new.remove(j)

    def _match_stretches(self, *, edited: bool) -> None:
        """Compare each run of unmatched lines with the run that has the same line above it.

        Then likewise by the line below, which differs where code was moved. Unless `edited` lines
        are wanted, only those are matched that have the very same tokens.
        """
        for step in (1, -1):
            # Where a group ends on the new side. The starts and ends of the texts match too.
            edges = {i: news[-1 if step == 1 else 0] for olds, news in self._groups for i in olds}
            edges |= {-1: -1, len(self._old.packed): len(self._new.packed)}
            for run in _runs(self._free_old):
                neighbour = run[0] - 1 if step == 1 else run[-1] + 1
                edge = edges[neighbour] if neighbour in edges else self._pairs[neighbour]
                other = sorted(takewhile(self._free_new.__contains__, count(edge + step, step)))
                for olds, news in _by_tokens(self._old.tokens(run), self._new.tokens(other)):
                    if edited or self._old.joined(olds) == self._new.joined(news):
                        self._add(olds, news)

    def _add(self, olds: list[int], news: list[int]) -> None:
        if len(olds) == len(news) == 1:
            self._pairs[olds[0]] = news[0]
        else:
            self._groups.append((olds, news))
        self._free_old.difference_update(olds)
        self._free_new.difference_update(news)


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


def _unique_pairs(old: Mapping[int, Hashable], new: Mapping[int, Hashable]) -> dict[int, int]:
    """The indexes whose key occurs exactly once on each side. None is no key."""
    in_old, in_new = Counter(old.values()), Counter(new.values())
    places = {key: j for j, key in new.items() if in_new[key] == 1 and key is not None}
    return {i: places[key] for i, key in old.items() if key in places and in_old[key] == 1}


def pair_by(
    old: Sequence[Item], new: Sequence[Item], *keys: Callable[[Item], Hashable]
) -> dict[int, int]:
    """Pair indexes by the first key, those that are left by the second, and so on."""
    pairs: dict[int, int] = {}
    for key in keys:
        taken = set(pairs.values())
        old_keys = {i: key(item) for i, item in enumerate(old) if i not in pairs}
        new_keys = {j: key(item) for j, item in enumerate(new) if j not in taken}
        pairs |= _unique_pairs(old_keys, new_keys)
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


def code_lines(text: str) -> set[str]:
    return set(_Code(text).packed)


def earlier_path(
    path: Path, text: str, missing: Collection[Path], lines_of: Callable[[Path], set[str]]
) -> Path | None:
    """Which of the `missing` files was moved or renamed to `path`: one with most of its lines.

    `lines_of` gives a file's `code_lines`.
    """
    candidates = [other for other in missing if other.name == path.name] or missing
    if len(candidates) > MOST_RENAME_CANDIDATES:
        candidates = [other for other in candidates if other.parts[-2:] == path.parts[-2:]]
    lines = code_lines(text) if candidates else set()

    def likeness(others: set[str]) -> float:
        return len(lines & others) / max(len(lines), len(others), 1)

    best = max(((likeness(lines_of(other)), other) for other in candidates), default=None)
    return best[1] if best and best[0] > 0.5 else None
