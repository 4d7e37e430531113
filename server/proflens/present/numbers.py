"""Numbers in full for hovers, and short for hints and lenses.

A `bound` is ≥ or ≤. It goes before the figure, which is rounded so that it stays true.
"""

import math
from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """`1 call`, `1,001 calls`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def short(count: int, bound: str = "") -> str:
    """`1,001`, `12.3k`, `2.1M`."""
    if count < 10_000:
        return f"{bound}{count:,}"
    return _scaled(count, 1000, ("", "k", "M", "G", "T", "P", "E"), bound)


def size(count: int, bound: str = "") -> str:
    """`64 B`, `6.25 KiB`, `64 MiB`."""
    return _scaled(count, 1024, (" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"), bound)


def percent(share: float, bound: str = "") -> str:
    """A share is never rounded to nothing or to everything, unless that makes a bound true."""
    if 0 < share < 0.001 or 0.995 <= share < 1:
        if not bound:
            return "<0.1%" if share < 0.001 else ">99%"
        places = 2
    else:
        places = 0 if share >= 0.0995 or share == 0 else 1
    shown = _rounded_for(bound, 100 * share, places)
    return ">0%" if share and not shown else f"{bound}{shown:.{places}f}%"


def _scaled(value: float, step: int, units: Sequence[str], bound: str) -> str:
    places = 2 - math.floor(math.log10(value or 1))  # For three digits.
    shown = _rounded_for(bound, value, places)
    if shown >= 999.5 and len(units) > 1:
        return _scaled(value / step, step, units[1:], bound)
    return f"{bound}{shown:.3g}{units[0]}"


def _rounded_for(bound: str, value: float, places: int) -> float:
    if not bound:
        return value
    units = round(value * 10**places, 9)  # In floats, 100 * 0.29 is just under 29.
    return float((math.floor if bound == "≥" else math.ceil)(units) / 10**places)
