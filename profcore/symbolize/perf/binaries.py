"""Find the very binary that a recorded process had mapped, and never one that was rebuilt since."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from profcore.binary import Binary
from profcore.binary.locate import fullest_copy
from profcore.errors import BinaryNeeded
from profcore.perf.mappings import Inode, Module
from profcore.perf.recording import Recording
from profcore.problems import Problem
from profcore.symbolize.perf import codes

_SYSTEM_FOLDER = re.compile(r"(/usr)?/(s?bin|lib(32|64|exec)?)/")
_BUILD_ID_SIZE = 20  # perf pads shorter ids with zeros, and cuts longer ones.
_FS_IOC_GETVERSION = 0x80087601


class Match(NamedTuple):
    """An "assumed" binary has the right path and age, but nothing proves that it is the one."""

    state: Literal["verified", "assumed", "rebuilt", "missing"]
    binary: Binary | None = None


class RecordedBinaries:
    """Looks in the workspace, at the recorded path and in perf's build-id cache, in that order."""

    def __init__(
        self,
        recording: Recording,
        builds: Sequence[Binary],
        named: Sequence[Binary],
        open_path: Callable[[Path], Binary | None],
    ) -> None:
        """`builds` are the workspace's binaries, and `named` those of them that the user named."""
        self.recording = recording
        self._builds = [binary for binary in builds if binary.format == "elf"]
        self._named = named
        self._open = open_path
        self._matches: dict[Module, Match] = {}

    def match(self, module: Module) -> Match:
        if module not in self._matches:
            find = self._match_by_id if module.build_id else self._match_by_inode
            self._matches[module] = find(module)
        return self._matches[module]

    def is_system(self, module: Module) -> bool:
        """The system's code gets function names but no lines: its sources are not here."""
        if not module.is_file:
            return True
        if module.build_id:
            in_workspace = _padded(module.build_id) in self._by_id
        else:
            in_workspace = module.name in self._by_name
        return bool(_SYSTEM_FOLDER.match(module.path)) and not in_workspace

    @cached_property
    def own(self) -> tuple[Binary, ...]:
        """The binaries that were found, other than the system's. Programs come first."""
        found = filter(None, (self.match(module).binary for module in self._own_modules))
        return tuple(sorted(dict.fromkeys(found), key=lambda binary: binary.is_library))

    @property
    def programs(self) -> dict[str, Binary]:
        """By their recorded names. For a plugin of one of the system's programs, the libraries."""
        matches = ((module.name, self.match(module).binary) for module in self._own_modules)
        found = {name: binary for name, binary in matches if binary}
        return {name: binary for name, binary in found.items() if not binary.is_library} or found

    def problem(self, module: Module, samples: str = "its samples") -> Problem | None:
        """Why a module's samples are withheld, or may be misplaced."""
        path, state = self.recording.path, self.match(module).state
        if state == "rebuilt":
            message = f"{module.path} was rebuilt after it was recorded, so {samples} are withheld"
            return codes.BINARY_REBUILT.problem(path, message)
        if state == "assumed":
            message = f"it has no build id for {module.path}, so {samples} are placed on trust"
            return codes.BINARY_ASSUMED.problem(path, message)
        if state == "missing":
            build = f" with build id {module.build_id.hex()}" if module.build_id else ""
            cause = f"{module.path}{build} was not found, so {samples} have no lines"
            remedy = "Put that binary in the workspace, and name it in the `binaries` setting."
            return BinaryNeeded(cause, path, remedy=remedy).problem
        return None

    def why_none(self) -> list[Problem]:
        """The problems of a recording for which `own` is empty."""
        modules = sorted(self._own_modules, key=lambda m: self.match(m).state != "rebuilt")
        cause = "it recorded only the system's programs and libraries, which have no sources here"
        only_system = BinaryNeeded(cause, self.recording.path, remedy="Record your own build.")
        return [*dict.fromkeys(filter(None, map(self.problem, modules)))][:3] or [
            only_system.problem
        ]

    @cached_property
    def _own_modules(self) -> list[Module]:
        return [module for module in self.recording.modules if not self.is_system(module)]

    @cached_property
    def _by_id(self) -> dict[bytes | None, Binary]:
        return {_padded(binary.build_id): binary for binary in self._builds if binary.build_id}

    @cached_property
    def _by_name(self) -> dict[str, list[Binary]]:
        by_name: dict[str, list[Binary]] = {}
        for binary in self._builds:
            by_name.setdefault(binary.path.name, []).append(binary)
        return by_name

    def _match_by_id(self, module: Module) -> Match:
        wanted = _padded(module.build_id)
        if self._was_replaced_while_recording(module):
            return Match("rebuilt")
        copies = (b for b in self._copies(module) if b and _padded(b.build_id) == wanted)
        # A debug file has the lines, but neither the file offsets of the code nor .eh_frame.
        if program := next((copy for copy in copies if not copy.is_debug_file), None):
            return Match("verified", self._fullest(program))
        is_another_build = self._at_recorded_path(module) or module.name in self._by_name
        return Match("rebuilt" if is_another_build and wanted not in self._by_id else "missing")

    def _copies(self, module: Module) -> Iterator[Binary | None]:
        assert module.build_id
        yield self._by_id.get(_padded(module.build_id))
        yield self._at_recorded_path(module)
        # See build_id_cache__linkname in perf's build-id.c.
        cache = os.environ.get("PERF_BUILDID_DIR") or os.path.expanduser("~/.debug")
        digits = module.build_id.hex()
        name = "elf" if module.is_file else "vdso"
        yield self._open(Path(cache, ".build-id", digits[:2], digits[2:], name))

    def _was_replaced_while_recording(self, module: Module) -> bool:
        """perf reads the build ids as it finishes, from whatever file is then at each path."""
        if not (module.inode and (binary := self._at_recorded_path(module))):
            return False
        started, finished = self.recording.modules[module], self.recording.file.mtime_ns
        is_meanwhile = started < binary.file.mtime_ns <= finished
        return is_meanwhile and _is_same_file(binary.path, module.inode) is False

    def _match_by_inode(self, module: Module) -> Match:
        """perf stores no build ids with -z or -o -, or when it is killed."""
        at_path = self._at_recorded_path(module)
        namesakes = self._by_name.get(module.name, [])
        assumed = None
        for binary in filter(None, (at_path, *namesakes)):
            if binary.is_debug_file or binary.file.mtime_ns > self.recording.modules[module]:
                continue
            is_same = _is_same_file(binary.path, module.inode) if module.inode else None
            # `cp -p` over a file keeps its inode, and gives it an old modification time.
            if is_same and binary.file.ctime_ns <= self.recording.file.mtime_ns:
                return Match("verified", self._fullest(binary))
            if binary in self._named or (is_same is not False and binary is at_path) or is_same:
                assumed = assumed or Match("assumed", self._fullest(binary))
        return assumed or Match("rebuilt" if at_path else "missing")

    def _fullest(self, binary: Binary) -> Binary:
        """The workspace may have a fuller copy of this build, or its debug file."""
        return fullest_copy([self._by_id.get(_padded(binary.build_id), binary), binary])

    def _at_recorded_path(self, module: Module) -> Binary | None:
        binary = self._open(Path(module.path)) if module.is_file else None
        return binary if binary and binary.format == "elf" else None


def link_address(binary: Binary, offset: int) -> int | None:
    """The address that the linker gave to the code at this offset in the file.

    lld starts segments in the middle of a page, so a mapping's own offset does not tell which.
    """
    for segment in binary.code_segments:
        if 0 <= offset - segment.offset < segment.size:
            return offset - segment.offset + segment.address
    return None


def _padded(build_id: bytes | None) -> bytes | None:
    return build_id and build_id[:_BUILD_ID_SIZE].ljust(_BUILD_ID_SIZE, b"\0")


def _is_same_file(path: Path, inode: Inode) -> bool | None:
    """None if the file is on another device, where inode numbers prove nothing."""
    if sys.platform != "linux":
        return None
    import fcntl

    with suppress(OSError), open(path, "rb") as stream:
        status = os.fstat(stream.fileno())
        if status.st_ino != inode.number:
            device = os.major(status.st_dev), os.minor(status.st_dev)
            return False if device == (inode.major, inode.minor) else None
        # A linker deletes its output first, and ext4 gives the new file the same number.
        with suppress(OSError):
            answer = fcntl.ioctl(stream, _FS_IOC_GETVERSION, bytes(8))
            return inode.generation in (0, int.from_bytes(answer[:4], sys.byteorder))
        return True
    return None
