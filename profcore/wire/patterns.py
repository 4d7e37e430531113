"""The patterns of `--function` and `--no-function`: Python's, with POSIX's classes as in LLVM."""

import re
from collections.abc import Callable

from profcore.wire.names import guid_of

_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t-\r",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}
_WORD_EDGES = {"[[:<:]]": r"\b(?=\w)", "[[:>:]]": r"\b(?<=\w)"}
# An escaped character, a class such as [:digit:], or a single character as [.-.] or [=a=].
_MEMBER = r"\\.|\[:(?P<name>[^]]*):\]|\[[.=](?P<single>.)[.=]\]"
_ESCAPE_OR_BRACKETS = rf"\\.|\[(?P<members>\^?\]?(?:{_MEMBER}|[^]])*+)\]"
_MSVC_NAME = r"\?[?@$\w]*"


def function_filter(only: str | None, skip: str | None) -> Callable[[str], bool]:
    """Whether to keep the function of a name. Mirrors `filterFunctions` in llvm-profdata.cpp."""
    is_wanted = _matcher(only) if only else lambda _: True
    is_skipped = _matcher(skip) if skip else lambda _: False
    return lambda name: is_wanted(name) and not is_skipped(name)


def compile_pattern(text: str) -> re.Pattern[str]:
    """Raises ValueError. A name that MSVC mangled starts with `?`, and stands for itself."""
    if re.fullmatch(_MSVC_NAME, text):
        return re.compile(re.escape(text))
    try:
        return re.compile(re.sub(_ESCAPE_OR_BRACKETS, _python_brackets, text))
    except re.error as error:
        raise ValueError(f"`{text}` is not a regular expression: {error.msg}") from None


def _matcher(text: str) -> Callable[[str], bool]:
    """A sample profile may hold a name's hash in its place."""
    pattern, hashed = compile_pattern(text), str(guid_of(text))
    return lambda name: name == hashed or bool(pattern.search(name))


def _python_brackets(match: re.Match[str]) -> str:
    if match["members"] is None:
        return match[0]
    members = match["members"]
    return (
        _WORD_EDGES.get(match[0]) or "[" + re.sub(rf"{_MEMBER}|\[", _python_member, members) + "]"
    )


def _python_member(match: re.Match[str]) -> str:
    if (name := match["name"]) is not None:
        if name not in _CLASSES:
            raise re.error(f"there is no class [:{name}:]")
        return _CLASSES[name]
    return match[0] if match[0].startswith("\\") else re.escape(match["single"] or match[0])
