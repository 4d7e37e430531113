"""Read, merge and place LLVM profiles, with no LLVM installed.

The names below are the public surface, and docs/library.md describes it. Each is imported at its
first use, because a command's start-up time matters.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from profcore.errors import (
    BinaryNeeded,
    CannotWrite,
    EmptyFile,
    FileChanged,
    IncompatibleProfiles,
    LimitExceeded,
    MalformedFile,
    ProfileError,
    TruncatedFile,
    UnknownFormat,
    UnreadableFile,
    UnsupportedVersion,
)
from profcore.problems import Problem
from profcore.version import __version__

__all__ = [
    "BinaryNeeded",
    "CannotWrite",
    "Coverage",
    "Diff",
    "EmptyFile",
    "FileChanged",
    "FileReport",
    "HeapOptions",
    "IncompatibleProfiles",
    "InstrOptions",
    "LimitExceeded",
    "MalformedFile",
    "Problem",
    "Profile",
    "ProfileError",
    "SampleOptions",
    "Snapshot",
    "Status",
    "TruncatedFile",
    "UnknownFormat",
    "UnreadableFile",
    "UnsupportedVersion",
    "WeightedInput",
    "Workspace",
    "__version__",
    "coverage",
    "diff",
    "merge",
    "order",
    "overlap",
    "read",
    "save",
    "write",
]

if TYPE_CHECKING:
    from profcore.compare.differences import Diff
    from profcore.heap.options import HeapOptions
    from profcore.instr.trim import InstrOptions
    from profcore.kinds.analyses import order, overlap
    from profcore.kinds.read import Profile, read
    from profcore.merging.inputs import WeightedInput
    from profcore.merging.run import merge
    from profcore.merging.write import write
    from profcore.report.coverage import Coverage
    from profcore.report.model import FileReport
    from profcore.sample.options import SampleOptions
    from profcore.workspace import Snapshot, Status, Workspace
    from profcore.workspace.baselines.comparing import diff
    from profcore.workspace.baselines.saving import save
    from profcore.workspace.coverage.covering import coverage
else:
    _HOMES = {
        "compare.differences": ("Diff",),
        "heap.options": ("HeapOptions",),
        "instr.trim": ("InstrOptions",),
        "merging.inputs": ("WeightedInput",),
        "merging.run": ("merge",),
        "kinds.analyses": ("order", "overlap"),
        "kinds.read": ("Profile", "read"),
        "merging.write": ("write",),
        "report.coverage": ("Coverage",),
        "report.model": ("FileReport",),
        "sample.options": ("SampleOptions",),
        "workspace.baselines.comparing": ("diff",),
        "workspace.coverage.covering": ("coverage",),
        "workspace.baselines.saving": ("save",),
        "workspace": ("Snapshot", "Status", "Workspace"),
    }

    def __getattr__(name):
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"profcore.{module}"), name)
        raise AttributeError(f"module 'profcore' has no attribute {name!r}")

    def __dir__():
        return __all__
