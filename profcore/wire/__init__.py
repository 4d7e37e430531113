"""Bytes in and out: what every format shares."""
