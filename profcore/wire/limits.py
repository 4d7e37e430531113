"""Ceilings that only damaged input, or a sum, reaches. docs/formats.md states them."""

from profcore.errors import LimitExceeded

MAX_U64 = 2**64 - 1
MAX_DECOMPRESSED_BYTES = 1 << 30
MAX_NAME_CHUNK_BYTES = 1 << 28  # A chunk holds the names of one compile unit.
MAX_NAMES = 1 << 24
MAX_NESTING = 256


def check_limit(value: int, limit: int, what: str) -> None:
    if value > limit:
        raise LimitExceeded(f"{what} is {value:,}, over the limit of {limit:,}")
