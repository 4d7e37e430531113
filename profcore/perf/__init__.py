"""Recordings of Linux perf (perf.data): their events, mappings, stacks and branches."""
