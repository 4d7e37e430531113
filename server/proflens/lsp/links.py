"""A folder that the editor opened through a symbolic link.

We know files by their real paths. Given one of those, the editor would open a second copy of the
file, outside its workspace. So paths are spelled its way as they leave.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import attrs


class Links:
    def __init__(self, folders: Iterable[Path] = ()) -> None:
        self._folders: dict[Path, Path] = {}  # By real path.
        for folder in folders:
            self.add(folder)

    def add(self, folder: Path) -> None:
        if (real := Path(os.path.realpath(folder))) != folder:
            self._folders[real] = folder

    def path(self, real: Path) -> Path:
        for target, link in self._folders.items():
            if real.is_relative_to(target) and not real.is_relative_to(link):
                return link / real.relative_to(target)
        return real

    def respell(self, reply: Any) -> Any:
        """Every string in a reply that is a path, and every Markdown link to a file."""
        if not self._folders:
            return reply
        if isinstance(reply, str):
            for target, link in self._folders.items():
                reply = reply.replace(f"]({target.as_uri()}/", f"]({link.as_uri()}/")
            is_path = reply.startswith(tuple(map(str, self._folders)))
            return str(self.path(Path(reply))) if is_path else reply
        if isinstance(reply, dict):
            return {key: self.respell(value) for key, value in reply.items()}
        if isinstance(reply, list | tuple):
            return [*map(self.respell, reply)]
        if attrs.has(type(reply)):  # One of lsprotocol's types.
            return attrs.evolve(reply, **self.respell(attrs.asdict(reply, recurse=False)))
        return reply
