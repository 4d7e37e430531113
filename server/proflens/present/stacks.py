"""Stacks as a flame graph's tree, and in the folded form that other tools draw."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from heapq import heappop, heappush
from itertools import count
from pathlib import Path
from typing import Any

from profcore.kinds.formats import KindName
from profcore.place.base import Stack, StackFrame
from profcore.report.model import Change
from profcore.source.names import outline
from proflens.present import changes
from proflens.present.kinds import STACK_KINDS
from proflens.present.names import brief
from proflens.present.numbers import percent, size
from proflens.present.plain import dotted, printable

# A frame thinner than this share is under a pixel even when zoomed in tenfold.
_THINNEST = 1 / 20_000
_MOST_FRAMES = 10_000  # The widest are kept. That bounds a reply to a few MB.
_DEEPEST = 150  # Encoders of JSON and of pickles recurse.


@dataclass(slots=True)
class Flame:
    """One function under one chain of callers."""

    frame: StackFrame
    value: int = 0
    cold: int = 0
    heaviest: int = 0  # The weight of the stack that gave `frame` its line.
    children: dict[tuple[str, object], Flame] = field(default_factory=dict)
    samples: int = 0  # As counted, where `value` weighs them by their periods.
    before: Flame | None = None  # The same chain of calls in the baseline, while there is one.

    def add(self, stack: Stack) -> None:
        node = self
        node._count(stack)
        for frame in _from_own_code(stack)[:_DEEPEST]:
            key = frame.name, frame.path
            node = node.children.get(key) or node.children.setdefault(key, Flame(frame))
            node._count(stack)
            if frame.line and stack.weight > node.heaviest:
                node.frame, node.heaviest = frame, stack.weight

    def _count(self, stack: Stack) -> None:
        self.value += stack.weight
        self.cold += stack.weight * stack.cold
        self.samples += stack.samples or stack.weight

    def compare_with(self, before: Flame) -> None:
        """A callee is found by its name and file, or else by its name without parameters."""
        from profcore.compare.matching import pair_by

        self.before = before
        old, new = [*before.children.values()], [*self.children.values()]
        partners = pair_by(
            [child.frame for child in new],
            [child.frame for child in old],
            lambda frame: (frame.name, frame.path),
            lambda frame: outline(frame.name),
        )
        for index, child in enumerate(new):
            child.compare_with(old[partners[index]] if index in partners else Flame(child.frame))

    def keep_widest(self, zoom: Sequence[str] = ()) -> bool:
        """Drop the frames that there is no room for, and say whether there were any.

        Their callers keep their whole widths. The frame that the keys in `zoom` lead to gets as
        much room again.
        """
        kept, node = self._widest(), self
        for key in zoom:
            node = next((child for child in node.children.values() if child._key == key), node)
            kept.add(id(node))
        return self._keep_only(kept if node is self else kept | node._widest())

    @property
    def _key(self) -> str:
        """As html/flame.js names it."""
        name, path, line = self.frame
        return f"{printable(name)}\n{path if path and line else ''}"

    def _widest(self) -> set[int]:
        waiting = [(-self.value, 0, self)]
        kept, order = set[int](), count(1)
        while waiting and len(kept) < _MOST_FRAMES:
            *_, node = heappop(waiting)
            kept.add(id(node))
            for child in node.children.values():
                if child.value > self.value * _THINNEST:
                    heappush(waiting, (-child.value, next(order), child))
        return kept

    def _keep_only(self, kept: Set[int]) -> bool:
        before = len(self.children)
        self.children = {key: child for key, child in self.children.items() if id(child) in kept}
        dropped = [child._keep_only(kept) for child in self.children.values()]
        return len(dropped) < before or any(dropped)

    def to_json(
        self, kind: KindName, total: int, moves: Mapping[Path, Mapping[int, int]]
    ) -> dict[str, Any]:
        """`moves` has where the lines of edited files went."""
        name, path, line = self.frame
        if path and line and path in moves:
            line = moves[path].get(line, line)  # A near miss beats no jump, and is no number.
        shown = sorted(self.children.values(), key=lambda child: (-child.value, child.frame.name))
        return {
            "name": printable(name),
            "label": printable(brief(name)),
            "value": self.value,
            "detail": self._detail(kind, total),
            **({"cold": self.cold / self.value} if STACK_KINDS[kind].has_cold else {}),
            **(self._change(kind, total, self.before) if self.before else {}),
            **({"path": str(path), "line": line} if path and line else {}),
            "children": [child.to_json(kind, total, moves) for child in shown],
        }

    def _change(self, kind: KindName, total: int, before: Flame) -> dict[str, Any]:
        """`change` runs from -1, for all of it gone, to 1, for all of it new. Noise is 0."""
        from profcore.compare.figures import is_noise

        if kind == "heap":
            old, new = before.value, self.value
            change = Change("bytes", old, new)
        else:
            old, new = before.samples, self.samples
            change = Change("samples", old, new, is_noise(old, new) or None)
        words = dotted((changes.from_to(change), changes.relative(change)))
        return {
            "change": 0 if change.noise else (new - old) / max(old, new, 1),
            "detail": dotted((self._detail(kind, total), "unchanged" if old == new else words)),
        }

    def _detail(self, kind: KindName, total: int) -> str:
        amount = STACK_KINDS[kind].amount(self.samples)
        cold = "all" if self.cold == self.value else size(self.cold)
        return dotted((amount, percent(self.value / total), f"{cold} cold" if self.cold else None))


def _from_own_code(stack: Stack) -> Sequence[StackFrame]:
    """perf's stacks start in the runtime, whose frames alone can fill the panel."""
    if stack.samples is None:
        return stack.frames
    return stack.frames[next((n for n, frame in enumerate(stack.frames) if frame.path), 0) :]


class Search:
    """The stacks that have a frame whose name holds a text, whatever its case."""

    def __init__(self, text: str) -> None:
        self._matches = cache(lambda name: text.lower() in printable(name).lower())
        self._total = self._found = self._amount = 0

    def add(self, stack: Stack) -> None:
        self._total += stack.weight
        if any(self._matches(frame.name) for frame in stack.frames):
            self._found += stack.weight
            self._amount += stack.samples or stack.weight

    def message(self, kind: KindName) -> str:
        if not self._found:
            return "No match"
        share = Decimal(f"{100 * self._found / self._total:.4g}")  # It prints with no exponent.
        return f"{share:f}% of the total · {STACK_KINDS[kind].amount(self._amount)}"


class Folded:
    """`outer;inner WEIGHT`, once for each chain of names. Cold bytes end in a `[cold]` frame."""

    def __init__(self) -> None:
        self._weights: Counter[str] = Counter()

    def add(self, stack: Stack) -> None:
        names = [frame.name.replace(";", ":") for frame in stack.frames]
        if names and stack.weight:
            self._weights[";".join(names + ["[cold]"] * stack.cold)] += stack.weight

    def lines(self) -> Iterator[str]:
        for chain, weight in sorted(self._weights.items()):
            yield f"{printable(chain)} {weight}\n"
