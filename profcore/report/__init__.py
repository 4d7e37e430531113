"""Report data and its JSON, with no logic."""
