"""How each kind of profile is named and offered to the user."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from profcore.kinds.formats import KindName
from proflens.present.numbers import counted, size


class MergeFormat(NamedTuple):
    name: str
    label: str
    description: str
    suffix: str


class StackWords(NamedTuple):
    title: str
    amount: Callable[[int], str]  # A stack's weight, in words.
    has_cold: bool = False


class KindWords(NamedTuple):
    word: str
    show_formats: tuple[str, ...]
    merge_formats: tuple[MergeFormat, ...]


KIND_WORDS: dict[str, KindWords] = {
    "instr": KindWords(
        "counts",
        ("text",),
        (
            MergeFormat("indexed", "Indexed", "for -fprofile-use and llvm-cov", "profdata"),
            MergeFormat("text", "Text", "to read or edit", "proftext"),
        ),
    ),
    "heap": KindWords(
        "heap",
        ("text", "yaml"),
        (
            MergeFormat("indexed", "Indexed", "for -fmemory-profile-use", "memprofdata"),
            MergeFormat("yaml", "YAML", "to read or edit", "yaml"),
        ),
    ),
    "sample": KindWords(
        "samples",
        ("text", "json"),
        (
            MergeFormat("extbinary", "Extensible binary", "for -fprofile-sample-use", "afdo"),
            MergeFormat("binary", "Binary", "the older form, without contexts or probes", "afdo"),
            MergeFormat("text", "Text", "to read or edit", "prof"),
        ),
    ),
}
MIXED_MERGE = MergeFormat("indexed", "Indexed", "counts and heap data in one file", "profdata")

# The kinds that have stacks. The first that is active is the default.
STACK_KINDS: dict[KindName, StackWords] = {
    "sample": StackWords("Samples", lambda weight: counted(weight, "sample")),
    "heap": StackWords("Allocated bytes", size, has_cold=True),
}
