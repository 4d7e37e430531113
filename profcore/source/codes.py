"""The problems of finding a source file, and of a text that is not what was compiled."""

from profcore.problems import Code

AMBIGUOUS_PATH = Code("ambiguous-path", "Say which folder is meant in the `path-map` setting.")
SOURCES_NOT_FOUND = Code(
    "sources-not-found", "Open the folder that holds the sources, or set `path-map`."
)
LINES_EDITED = Code("lines-edited", "Rebuild and run again to get their numbers back.")
SOURCE_CHANGED = Code("source-changed", "Rebuild and run again, or restore the file.")
