"""The HTML report: one file that holds its own styles, scripts and sources."""
