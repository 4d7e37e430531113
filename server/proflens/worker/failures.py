"""Our own faults, told like any other problem."""

from __future__ import annotations

import traceback
from pathlib import Path

from profcore.errors import ProfileError
from profcore.problems import Code


class InternalError(ProfileError):
    code = Code("internal-error", "This is a fault in proflens. Please report it.")


class WorkerStopped(ProfileError):
    code = Code(
        "worker-stopped",
        "It may have run out of memory. Narrow the `profiles` and `binaries` settings, and rescan.",
    )


def as_profile_error(error: BaseException) -> ProfileError:
    """One line in place of a traceback, which still says where to look."""
    if isinstance(error, ProfileError):
        return error
    frames = traceback.extract_tb(error.__traceback__)[-1:]
    place = "".join(f" ({Path(frame.filename).name}:{frame.lineno})" for frame in frames)
    return InternalError(f"{type(error).__name__}: {error}{place}")
