"""Instrumentation profiles: execution counts in raw, indexed and text files."""
