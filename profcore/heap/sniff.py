"""Telling a heap profile from its first bytes."""

import re

from profcore.errors import UnsupportedVersion
from profcore.wire.text import decode_text

RAW_MAGIC = b"\x81rforpm\xff"
RAW_VERSIONS = range(1, 6)

# Any YAML file may start with `---`, so it is the first key that decides.
_YAML_START = re.compile(
    r"(?:\s|#[^\r\n]*+|%YAML[^\r\n]*+|---|\{)*+[\"']?(?:HeapProfileRecords|DataAccessProfiles)\b"
)


def sniff(head: bytes) -> tuple[str, int | None] | None:
    """The format and its version. Indexed heap data is told by its container's flag."""
    if head.startswith(RAW_MAGIC):
        return "raw", raw_version(int.from_bytes(head[8:16], "little")) if head[15:] else None
    return ("yaml", None) if _YAML_START.match(decode_text(head, partial=True)) else None


def raw_version(version: int) -> int:
    if version not in RAW_VERSIONS:
        raise UnsupportedVersion(
            f"raw heap profile version {version}; proflens reads "
            f"{RAW_VERSIONS[0]} to {RAW_VERSIONS[-1]}"
        )
    return version
