"""Profiles placed on source lines."""
