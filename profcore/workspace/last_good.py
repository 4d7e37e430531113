"""What stays on screen while a profile or a binary is being written again.

This is no cache: once the file has changed, nothing here can be worked out a second time.
"""

from __future__ import annotations

from collections.abc import Hashable
from pathlib import Path
from typing import Any

from profcore.kinds.formats import KindName
from profcore.workspace.annotations import KindAnnotations

_FILES_KEPT = 32


class LastGood:
    def __init__(self) -> None:
        self.files: dict[Path, Any] = {}  # Each profile and binary, as it was last opened.
        self._annotations: dict[tuple[KindName, Path], tuple[Hashable, KindAnnotations]] = {}

    def annotations(self, kind: KindName, path: Path, inputs: Hashable) -> KindAnnotations | None:
        """A source file's numbers, if they were last placed from these same inputs."""
        placed_from, annotations = self._annotations.get((kind, path), (None, None))
        return annotations if placed_from == inputs else None

    def remember(self, path: Path, inputs: Hashable, annotations: KindAnnotations) -> None:
        self._annotations.pop((annotations.kind, path), None)
        self._annotations[annotations.kind, path] = inputs, annotations
        if len(self._annotations) > _FILES_KEPT:
            del self._annotations[next(iter(self._annotations))]

    def keep_only(self, inputs: list[Hashable]) -> None:
        self._annotations = {k: v for k, v in self._annotations.items() if v[0] in inputs}
