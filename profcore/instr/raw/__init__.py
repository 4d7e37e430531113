"""Raw profiles: what an instrumented program writes as it exits."""

from importlib import import_module
from typing import TYPE_CHECKING

from profcore.instr.raw.parts import RawPart, scan

__all__ = ["RawPart", "RawProfile", "RunSum", "add_runs", "read", "scan"]

if TYPE_CHECKING:
    from profcore.instr.raw.profile import RawProfile, read
    from profcore.instr.raw.runs import RunSum, add_runs
else:
    # These import numpy, which sniffing and scanning do without.
    _MODULES = {"RawProfile": "profile", "read": "profile", "RunSum": "runs", "add_runs": "runs"}

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(name)
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
