"""The problems of pairing raw runs, and of options that a kind does not allow."""

from profcore.errors import ProfileError
from profcore.problems import Code

POOL_PREDATES_BUILD = Code(
    "pool-predates-build", "Delete it and run again. With %p in place of %m, builds stay apart."
)
SHARED_POOL = Code(
    "shared-pool",
    "Put %b (clang 21 and later) beside %m in LLVM_PROFILE_FILE, so that each binary has its own "
    "file. Or give each one a function of its own.",
)
UNUSED_OPTION = Code("unused-option", "Leave the option out.")


class WrongOption(ProfileError):
    """An option that the inputs turn out not to allow."""

    code = Code("wrong-option", "Leave the option out.")


class NoTraces(ProfileError):
    code = Code(
        "no-traces", "Build with -fprofile-generate -mllvm -pgo-temporal-instrumentation, and run."
    )
