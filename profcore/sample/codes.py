"""What a merge or a conversion of sample profiles may have to say."""

from collections.abc import Collection

from profcore.problems import Code

CHECKSUM_CONFLICT = Code("sample-checksum-conflict", "Merge only profiles of one build.")
COUNT_CAPPED = Code("sample-count-capped", "Use smaller weights.")
NOT_WRITTEN = Code("sample-data-not-written", "Write extbinary, which holds everything.")
HASHED_NAMES = Code("sample-names-hashed", "For the compiler, write extbinary with --use-md5.")


def listed(names: Collection[str], shown: int = 3) -> str:
    """`f, g, h and 2 more`."""
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(sorted(names)[:shown]) + more
