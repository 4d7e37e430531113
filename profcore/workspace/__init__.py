"""Decide which profiles and binaries are shown, and answer questions about source files."""

from profcore.workspace.annotations import FileAnnotations
from profcore.workspace.snapshot import Snapshot
from profcore.workspace.status import Status
from profcore.workspace.workspace import Workspace

__all__ = ["FileAnnotations", "Snapshot", "Status", "Workspace"]
