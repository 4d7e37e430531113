"""A callee, and how often a call reached it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Target:
    name: str
    count: int
