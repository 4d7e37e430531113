"""What can be wrong with a workspace."""

from profcore.problems import Code
from profcore.workspace.flags import BUILD_FLAGS

BAD_SETTING = Code("bad-setting", "Correct it. Until then its default applies.")
NO_PROFILE = Code(
    "no-profile",
    "Build with one of these, then run the program. "
    + " ".join(f"{title}: {flags}." for title, flags in BUILD_FLAGS),
)
OLDER_BUILD = Code("older-build", "Run the current build for counts that are certain.")
POOL_PREDATES_BUILD = Code(
    "pool-predates-build", "Delete it and run again. With %p in place of %m, builds stay apart."
)
COPY_LEFT_OUT = Code("copy-left-out", "Delete it, or name it in the `exclude` setting.")
LAST_GOOD_VIEW = Code(
    "last-good-view", "Wait for the file to be written, or delete it to drop its numbers."
)
SET_NOT_USED = Code(
    "set-not-used", "Choose among the sets that the status lists. To see two together, merge them."
)
AMBIGUOUS_PATH = Code("ambiguous-path", "Say which folder is meant in the `path-map` setting.")
SOURCES_NOT_FOUND = Code(
    "sources-not-found", "Open the folder that holds the sources, or set `path-map`."
)
SOURCE_CHANGED = Code("source-changed", "Rebuild and run again, or restore the file.")
