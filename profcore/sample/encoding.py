"""Encoding the summaries, names and functions that plain binary and extbinary share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import chain

from profcore.sample.model import Function, Summary, discriminator_of, offset_of
from profcore.sample.names import Order
from profcore.wire.leb128 import encode_uleb
from profcore.wire.names import encode_name

_REMEMBERED = 200_000


class _Memo(dict[int, bytes]):
    """Numbers recur, and looking one up is quicker than encoding it or calling a cache."""

    def __init__(self, encode: Callable[[int], bytes]) -> None:
        self._encode = encode

    def __missing__(self, number: int) -> bytes:
        encoded = self._encode(number)
        if len(self) < _REMEMBERED:
            self[number] = encoded
        return encoded


def encode_numbers(numbers: Iterable[int]) -> bytes:
    return b"".join(map(encode_uleb, numbers))


def encode_summary(summary: Summary) -> bytes:
    return encode_numbers((*summary[:-1], len(summary.cutoffs), *chain(*summary.cutoffs)))


def encode_strings(strings: Iterable[str]) -> bytes:
    return encode_name("".join(f"{string}\0" for string in strings))


class FunctionWriter:
    def __init__(self, order: Order, vtables: bool = False) -> None:
        self._order = order
        self._vtables = vtables
        self._numbers = _Memo(encode_uleb)
        self._places = _Memo(
            lambda place: encode_numbers((offset_of(place), discriminator_of(place)))
        )
        self._names = {name: encode_uleb(index) for name, index in order.index.items()}

    def encode(self, function: Function, index: int) -> bytes:
        """`index` is that of its name or its context."""
        out = bytearray(self._numbers[function.head] + encode_uleb(index))
        self._body(out, function)
        return bytes(out)

    def _body(self, out: bytearray, function: Function) -> None:
        numbers, places, names = self._numbers, self._places, self._names
        lines, targets = function.lines, function.targets
        out += numbers[function.total]
        out += numbers[len(lines)]
        for place in sorted(lines):
            out += places[place]
            out += numbers[lines[place]]
            if place in targets:
                out += numbers[len(targets[place])]
                for name, count in self._order.targets(targets[place]):
                    out += names[name]
                    out += numbers[count]
            else:
                out.append(0)
        out += numbers[len(function.inlinees)]
        if function.inlinees:
            for (place, name), inlinee in self._order.inlinees(function):
                out += places[place]
                out += names[name]
                self._body(out, inlinee)
        if self._vtables:
            out += numbers[len(function.vtables)]
            for place, counts in sorted(function.vtables.items()):
                out += places[place] + numbers[len(counts)]
                for name, count in self._order.vtables(counts):
                    out += names[name] + numbers[count]
