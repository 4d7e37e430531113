"""Execution counts on lines and functions."""
