"""YAML as text with line numbers. PyYAML's own loader guesses types, and recurses without limit."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from profcore.errors import LimitExceeded, MalformedFile

MAX_DEPTH = 16

_REMEDY = "Correct that line."
_NUMBER = re.compile(r"0[xX][0-9a-fA-F]{1,16}|0|[1-9][0-9]{0,19}")
_TRUTHS = {
    **dict.fromkeys(("true", "yes", "on", "y"), True),
    **dict.fromkeys(("false", "no", "off", "n"), False),
}


class Node(NamedTuple):
    line: int
    content: str | list[Node]  # A mapping's keys and values alternate.
    is_mapping: bool = False

    def error(self, cause: str) -> MalformedFile:
        return MalformedFile(cause, line=self.line, remedy=_REMEDY)

    def text(self) -> str:
        if not isinstance(self.content, str):
            raise self.error("expected a single value")
        return self.content

    def number(self, limit: int = (1 << 64) - 1) -> int:
        text = self.text()
        if not _NUMBER.fullmatch(text) or int(text, 0) > limit:
            raise self.error(
                f"expected a number from 0 to {limit}, with no leading 0, not {text[:40]!r}"
            )
        return int(text, 0)

    def truth(self) -> bool:
        if (value := _TRUTHS.get(self.text().lower())) is None:
            raise self.error(f"expected true or false, not {self.text()[:40]!r}")
        return value

    def items(self) -> list[Node]:
        if self.content and (self.is_mapping or isinstance(self.content, str)):
            raise self.error("expected a list")
        return self.content if isinstance(self.content, list) else []

    def keys(self, required: Collection[str], optional: Collection[str] = ()) -> dict[str, Node]:
        """Each optional key that is absent is left out."""
        if self.content and not self.is_mapping:
            raise self.error("expected keys and values")
        nodes = self.content if isinstance(self.content, list) else []
        found: dict[str, Node] = {}
        for key, value in zip(nodes[::2], nodes[1::2], strict=True):
            name = key.text()
            if name not in required and name not in optional:
                raise key.error(f"unknown key {name[:40]!r}")
            if name in found:
                raise key.error(f"{name} is given twice")
            found[name] = value
        if missing := [name for name in required if name not in found]:
            raise self.error(f"{missing[0]} is missing")
        return found


def parse(text: str) -> list[Node]:
    """The documents that are not empty."""
    import yaml

    documents: list[Node] = []
    nesting = [documents]
    try:
        for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            line = event.start_mark.line + 1 if event.start_mark else 0
            if isinstance(event, yaml.ScalarEvent):
                nesting[-1].append(Node(line, event.value))
            elif isinstance(event, yaml.CollectionStartEvent):
                children: list[Node] = []
                nesting[-1].append(Node(line, children, isinstance(event, yaml.MappingStartEvent)))
                nesting.append(children)
                if len(nesting) > MAX_DEPTH:
                    raise LimitExceeded(f"nests deeper than the limit of {MAX_DEPTH}", line=line)
            elif isinstance(event, yaml.CollectionEndEvent):
                nesting.pop()
            elif isinstance(event, yaml.AliasEvent):
                raise MalformedFile("a heap profile cannot use YAML aliases", line=line)
    except yaml.MarkedYAMLError as error:
        where = error.problem_mark.line + 1 if error.problem_mark else None
        raise MalformedFile(f"not valid YAML: {error.problem}", None, where, _REMEDY) from None
    except (yaml.YAMLError, UnicodeError):
        raise MalformedFile("not valid YAML: it holds bytes that are not text") from None
    return [document for document in documents if document.content]
