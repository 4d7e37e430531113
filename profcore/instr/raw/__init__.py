"""Raw profiles: what an instrumented program writes as it exits."""

from importlib import import_module
from typing import TYPE_CHECKING

from profcore.instr.raw.parts import RawPart, scan

__all__ = ["RawPart", "RunSum", "add_runs", "scan"]

if TYPE_CHECKING:
    from profcore.instr.raw.runs import RunSum, add_runs
else:
    # These import numpy, which sniffing and scanning do without.
    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(name)
        return getattr(import_module(f"{__name__}.runs"), name)
