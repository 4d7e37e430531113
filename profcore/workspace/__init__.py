"""A folder of sources, binaries and profiles, and the reports that it gives."""

from profcore.workspace.measured import Measured
from profcore.workspace.snapshot import Snapshot
from profcore.workspace.status import Status
from profcore.workspace.workspace import Workspace

__all__ = ["Measured", "Snapshot", "Status", "Workspace"]
