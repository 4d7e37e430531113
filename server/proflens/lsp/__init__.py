"""The language server. `startup`, `settings`, `uris` and `jobs` do not import pygls."""
