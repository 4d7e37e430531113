"""The problems of pairing raw runs, and of options that a kind does not allow."""

from profcore.errors import ProfileError
from profcore.problems import Code

POOL_PREDATES_BUILD = Code(
    "pool-predates-build", "Delete it and run again. With %p in place of %m, builds stay apart."
)
UNUSED_OPTION = Code("unused-option", "Leave the option out.")


class WrongOption(ProfileError):
    """An option that the inputs turn out not to allow."""

    code = Code("wrong-option", "Leave the option out.")
