"""The problems of reading and merging files of any kind."""

from profcore.errors import ProfileError
from profcore.problems import Code

NOT_PROFILES = Code("not-profiles", "To merge only some of a folder's files, name them.")
EARLIER_MERGE = Code(
    "earlier-merge", "Keep merged files out of input folders. To add one in, name it as an input."
)
COUNTED_TWICE = Code("counted-twice", "Give each file once, or give it a weight.")
UNUSED_OPTION = Code("unused-option", "Leave the option out.")


class NothingToMerge(ProfileError):
    code = Code("nothing-to-merge", "Run the program until it exits, and name its profiles.")


class ClusterFailed(ProfileError):
    code = Code(
        "cluster-failed",
        "Check the address, and that the scheduler and its workers run this version of proflens.",
    )


class WrongOption(ProfileError):
    """An option that the inputs turn out not to allow."""

    code = Code("wrong-option", "Leave the option out.")
