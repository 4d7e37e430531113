"""What a merge or a conversion of sample profiles may have to say."""

from profcore.problems import Code

CHECKSUM_CONFLICT = Code("sample-checksum-conflict", "Merge only profiles of one build.")
COUNT_CAPPED = Code("sample-count-capped", "Use smaller weights.")
NOT_WRITTEN = Code("sample-data-not-written", "Write extbinary, which holds everything.")
HASHED_NAMES = Code(
    "sample-names-hashed", "For the compiler, write extbinary with `proflens merge --use-md5`."
)
