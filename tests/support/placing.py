"""Run a placer without a workspace, on sources that have not changed since the build."""

import os
from pathlib import Path

from profcore.source.check import mismatch


class LocalSources:
    def __init__(self, root):
        self.root = Path(root).resolve()

    def locate(self, recorded):
        path = Path(os.path.realpath(self.root / recorded))
        return path if path.is_file() else None

    def in_workspace(self, path):
        return path.is_relative_to(self.root)


class UnchangedSource:
    brief = False
    changed_lines = frozenset()

    def __init__(self, path):
        self.kept = {}
        self.path = Path(path).resolve()
        self.lines = self.path.read_bytes().splitlines()

    def is_verified(self, binary):
        return False

    def has_other_text(self, binary):
        return False

    def profiled_text(self, binary):
        return None

    def matches_source(self, anchor):
        assert (reason := mismatch(anchor, self.lines)) is None, f"{anchor.name}: {reason}"
        return True


def place(placer, path):
    return placer.place(UnchangedSource(path))
