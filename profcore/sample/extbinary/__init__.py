"""The extensible binary format: a table of sections."""
