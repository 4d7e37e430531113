"""Allocations on lines."""
