"""A folder of sources, binaries and profiles, and the reports that it gives."""
