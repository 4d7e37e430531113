"""The problems of merging files, and of files that would count twice."""

from profcore.errors import ProfileError
from profcore.problems import Code

NOT_PROFILES = Code("not-profiles", "To merge only some of a folder's files, name them.")
EARLIER_MERGE = Code(
    "earlier-merge", "Keep merged files out of input folders. To add one in, name it as an input."
)
COUNTED_TWICE = Code("counted-twice", "Give each file once, or give it a weight.")
COPY_LEFT_OUT = Code("copy-left-out", "Move it away, or name it in the `exclude` setting.")


class NothingToMerge(ProfileError):
    code = Code("nothing-to-merge", "Run the program until it exits, and name its profiles.")


class ClusterFailed(ProfileError):
    code = Code(
        "cluster-failed",
        "Check the address, and that the scheduler and its workers run this version of proflens.",
    )
