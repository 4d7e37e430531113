"""Results that one snapshot hands to the next, so that only what changed is worked out again."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from profcore.errors import ProfileError
from profcore.problems import Problem

T = TypeVar("T")


class Memo:
    """Keeps what was used since the last `turn`, or in the round before it."""

    def __init__(self) -> None:
        self._earlier: dict[Hashable, Any] = {}
        self._current: dict[Hashable, Any] = {}

    def turn(self) -> None:
        self._earlier, self._current = self._current, {}

    def forget_unused(self) -> None:
        self._earlier = {}

    def recall(self, key: Hashable) -> Any:
        return self._current.get(key, self._earlier.get(key))

    def keep(self, key: Hashable, value: T) -> T:
        self._current[key] = value
        return value

    def call(self, function: Callable[..., T], *arguments: Hashable) -> T | Problem:
        """`function(*arguments)`, or the problem that it raises."""
        key = (function, *arguments)
        if key in self._current or key in self._earlier:
            result: T | Problem = self.recall(key)
        else:
            try:
                result = function(*arguments)
            except ProfileError as error:
                result = error.problem
        return self.keep(key, result)
