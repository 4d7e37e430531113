"""Give raw profiles what only their binaries know: function names, files and lines."""
