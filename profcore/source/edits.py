"""Where lines went when a text was edited. White space, comments and line breaks are no edit.

A line is followed only if every shortest edit script agrees on its place. So when one of two
equal lines is deleted and nothing tells which, the other loses its number too.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, compress, count, pairwise
from operator import ne

from profcore.source.syntax import without_comments

Pair = tuple[int, int]

# A larger stretch of repeated lines is given up, to keep typing quick.
_MAX_PAIRS = 100_000
_CONTEXT_LINES = 200  # Unedited lines that are compared too, since they may equal edited ones.
# Editors and we replace bytes that are not UTF-8 in different ways.
_UNDECODED = re.compile("[\udc80-\udcff\ufffd]+")
# In Shift JIS and its kin, a character's second byte can be an ASCII letter.
_FROM_NON_ASCII_TO_END_OF_WORD = re.compile(r"[^\x00-\x7f][^\x00-\x3f]*")
_BLANKS = str.maketrans("", "", " \t\f\v")
# Formatters add and drop trailing commas, and the braces around one statement.
_OPTIONAL = str.maketrans("", "", ","), str.maketrans("", "", "{}")
_LOOP = re.compile(r"(?:for|while)\(")
_NO_CODE = " "  # Opens the key of a blank line or a comment.


def comparable(text: str) -> str:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return (text if text.isascii() else _UNDECODED.sub("\ufffd", text)).removesuffix("\n")


def is_same_text(compiled: str, text: str) -> bool:
    old, new = _comparable_pair(compiled, text)
    return old == new


def _comparable_pair(old: str, new: str) -> tuple[str, str]:
    """If `old` is not UTF-8, an editor may have decoded it in any legacy encoding."""
    old, new = comparable(old), comparable(new)
    if "\ufffd" not in old:
        return old, new
    mask = _FROM_NON_ASCII_TO_END_OF_WORD.sub
    return mask("\ufffd", old), mask("\ufffd", new)


def follow(old_text: str, new_text: str) -> dict[int, int]:
    """Map each line that survived unedited to its new number. Lines start at 1.

    A line that was split goes to its first part. Lines that were joined all go to one.
    """
    old, new = (text.split("\n") for text in _comparable_pair(old_text, new_text))
    head, tail = _unedited_ends(old, new)
    edited = _follow_lines(old[head : len(old) - tail], new[head : len(new) - tail])
    moves = dict(zip(range(1, head + 1), count(1)))
    moves.update((head + i + 1, head + j + 1) for i, j in edited)
    moves.update(zip(range(len(old) - tail + 1, len(old) + 1), count(len(new) - tail + 1)))
    return moves


def _unedited_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many lines at the start and at the end need no comparing, so that cost follows the edit.

    Where the two overlap, the edit could be anywhere in the overlap, which is then compared too.
    """
    shortest = min(len(old), len(new))
    head = next(compress(count(), map(ne, old, new)), shortest)
    tail = next(compress(count(), map(ne, reversed(old), reversed(new))), shortest)
    head, tail = min(head, shortest - tail), min(tail, shortest - head)
    return max(0, head - _CONTEXT_LINES), max(0, tail - _CONTEXT_LINES)


def _follow_lines(old_lines: Sequence[str], new_lines: Sequence[str]) -> list[Pair]:
    old, new = _keys(old_lines), _keys(new_lines)
    landmarks = _forced(_unique_pairs(old, new))
    pairs = list(landmarks)
    for i, j, olds, news in _between(landmarks, old, new):
        found = (olds != news and _rewrapped(olds, news)) or _with_rewrapped(olds, news)
        pairs += ((i + a, j + b) for a, b in found)
    # Beside an edit, only its indentation tells one closing brace from another.
    paired = {i for i, _ in pairs}
    return [
        (i, j) for i, j in pairs if old[i] != "}" or i - 1 in paired or old_lines[i] == new_lines[j]
    ]


def _keys(lines: Sequence[str]) -> list[str]:
    """What is compared of each line: its code, or else its comment."""
    code = without_comments("\n".join(lines)).translate(_BLANKS).split("\n")
    return [own or _NO_CODE + line.strip() for own, line in zip(code, lines, strict=False)]


def _between(
    pairs: list[Pair], old: list[str], new: list[str]
) -> Iterator[tuple[int, int, list[str], list[str]]]:
    """Each stretch that has unpaired lines on both sides: where it starts, and its lines."""
    for (i, j), (stop_i, stop_j) in pairwise([(-1, -1), *pairs, (len(old), len(new))]):
        if stop_i > i + 1 and stop_j > j + 1:
            yield i + 1, j + 1, old[i + 1 : stop_i], new[j + 1 : stop_j]


def _with_rewrapped(old: list[str], new: list[str]) -> Iterator[Pair]:
    yield from (equal := _match(old, new))
    for i, j, olds, news in _between(equal, old, new):
        yield from ((i + a, j + b) for a, b in _rewrapped(olds, news))


def _rewrapped(old: list[str], new: list[str]) -> list[Pair]:
    """Pair lines that hold the same code and only break it in other places. Else nothing."""
    old, new = ([key * (key[0] != _NO_CODE) for key in keys] for keys in (old, new))
    for optional in _OPTIONAL:
        old, new = ([key.translate(optional) for key in keys] for keys in (old, new))
        if "".join(old) == "".join(new):
            break
    else:
        return []
    ends = list(accumulate(map(len, new)))
    pairs = []
    for i, (key, end) in enumerate(zip(old, accumulate(map(len, old)), strict=True)):
        j = bisect_right(ends, end - len(key))
        # A line's count is that of the loop in it, and must not stay behind when the loop leaves.
        if key and not (_LOOP.search(key) and not _LOOP.search(new[j])):
            pairs.append((i, j))
    return pairs


def _unique_pairs(old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    in_old, in_new = Counter(old), Counter(new)
    place = {line: j for j, line in enumerate(new) if in_new[line] == 1 == in_old[line]}
    return [(i, place[line]) for i, line in enumerate(old) if line in place]


def _match(old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    if old == new:
        return [(i, i) for i in range(len(old))]
    places = defaultdict(list)
    for j, line in enumerate(new):
        places[line].append(j)
    if sum(len(places[line]) for line in old) > _MAX_PAIRS:
        return []
    return _forced([(i, j) for i, line in enumerate(old) for j in reversed(places[line])])


def _forced(pairs: list[Pair]) -> list[Pair]:
    """The pairs that lie on every longest increasing chain. They come by rising i, falling j."""
    before = _chain_lengths([j for _, j in pairs])
    after = _chain_lengths([-j for _, j in reversed(pairs)])[::-1]
    longest = max(before, default=0)
    best = [(b, pair) for pair, b, a in zip(pairs, before, after, strict=True) if b + a == longest]
    rivals = Counter(rank for rank, _ in best)
    return [pair for rank, pair in best if rivals[rank] == 1]


def _chain_lengths(values: Sequence[int]) -> list[int]:
    """For each value, the length of the longest increasing chain that leads up to it."""
    tails: list[int] = []
    lengths = []
    for value in values:
        length = bisect_left(tails, value)
        tails[length : length + 1] = [value]
        lengths.append(length)
    return lengths
