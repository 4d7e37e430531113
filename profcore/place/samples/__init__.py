"""Samples on lines and functions."""
