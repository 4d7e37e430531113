"""Numbers in full for hovers, and short for hints and lenses."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """`1 call`, `1,001 calls`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def short(count: int) -> str:
    """`1,001`, `12.3k`, `2.1M`."""
    if count < 10_000:
        return f"{count:,}"
    return _scaled(count, 1000, ("", "k", "M", "G", "T", "P", "E"))


def size(count: int) -> str:
    """`64 B`, `6.25 KiB`, `64 MiB`."""
    return _scaled(count, 1024, (" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"))


def percent(share: float, bound: str = "") -> str:
    """An exact share is never rounded to nothing or to everything.

    `bound` is ≥ or ≤. It never stands before another sign.
    """
    if 0 < share < 0.001:
        return f"{bound}{share:.2%}" if bound else "<0.1%"
    if 0.995 <= share < 1:
        return f"{bound}{share:.2%}" if bound else ">99%"
    return f"{bound}{share:.0%}" if share >= 0.0995 or share == 0 else f"{bound}{share:.1%}"


def _scaled(value: float, step: int, units: Sequence[str]) -> str:
    for unit in units[:-1]:
        if value < 999.5:
            return f"{value:.3g}{unit}"
        value /= step
    return f"{value:.3g}{units[-1]}"
