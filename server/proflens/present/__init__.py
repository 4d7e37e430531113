"""A report in words. Pure functions."""
