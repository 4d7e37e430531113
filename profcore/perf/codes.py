"""What can be wrong with a perf recording."""

from profcore.errors import ProfileError
from profcore.problems import Code

INCOMPLETE = Code(
    "recording-incomplete",
    "Let perf finish, or stop it with Ctrl-C. It writes the build ids and the last samples then.",
)
LOST_SAMPLES = Code(
    "samples-lost", "Record at a lower rate (-F), or with a larger buffer (-m 1024)."
)
OTHER_CORES = Code(
    "other-cores", "Choose the other event, or record with `-e cpu-clock`, which covers all cores."
)


class NoSamples(ProfileError):
    code = Code("no-samples", "Name one of its events in the `event` setting.")
