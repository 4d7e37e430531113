"""Symbol names as their authors wrote them: C++ (Itanium and MSVC) and Rust."""

import re
import sys
from collections.abc import Callable
from functools import cache, partial
from itertools import count
from typing import cast

# pydemumble recurses on the C stack, which a long enough name overflows.
MAX_MANGLED_LENGTH = 4096
# Back references can double a name again and again: 211 characters made 168 MB.
MAX_NATIVE_REFERENCES = 16
# Nested pack expansions keep the Python demangler busy for seconds. This is about 0.2 s.
MAX_PYTHON_CALLS = 200_000

_LANGUAGES = ("itanium", "msvc", "rust")
_MANGLED = re.compile(r"_{1,4}Z|_{1,2}R|\?")
_BACK_REFERENCE = re.compile(r"[STB][0-9A-Za-z]*_")
_COMPILER_SUFFIXES = re.compile(r"(?:\.(?:llvm|__uniq|part)\.\d+|\.local)+$")
_RUST_HASH = re.compile(r"::h[0-9a-f]{16}$")
# Before LLVM 18, and in front-end profiles, a colon follows the file. Objective-C selectors,
# drive letters and demangled names have colons too.
_FILE_PREFIX = re.compile(r"^[^;]*;|^(?:[A-Za-z]:[\\/])?[^:\[(]*:(?!:)")


# pydemumble leaks a kilobyte a call, so keeping an answer takes less memory than asking twice.
@cache
def demangle(name: str) -> str:
    """A name that is not mangled, or not properly, comes back as it is."""
    if len(name) > MAX_MANGLED_LENGTH or not _MANGLED.match(name) or not name.isprintable():
        return name
    return (_native() if _stays_small(name) else _bounded)(name) or name


def without_file(profile_name: str) -> str:
    """The symbol in a profile's name for a local function, such as `pool.cpp;_ZL4growi`."""
    if ":" not in profile_name and ";" not in profile_name:
        return profile_name
    return _FILE_PREFIX.sub("", profile_name, count=1) or profile_name


def display_name(profile_name: str) -> str:
    """Demangled, without the file, the compiler's suffixes or Rust's hash."""
    symbol = without_file(profile_name)
    if len(symbol) > MAX_MANGLED_LENGTH:
        return symbol
    # A whole program has so many names that it pays to rule each pattern out before trying it.
    if "." in symbol:
        symbol = _COMPILER_SUFFIXES.sub("", symbol) or symbol
    name = demangle(symbol)
    return _RUST_HASH.sub("", name) if name[-19:-16] == "::h" else name


def _stays_small(name: str) -> bool:
    """MSVC's back references are bare digits, which cannot be counted."""
    room = MAX_NATIVE_REFERENCES - 6 * (name.count("Dp") + name.count("sp"))  # Pack expansions.
    has_room = name.count("_") <= room or len(_BACK_REFERENCE.findall(name)) <= room
    return has_room and name[0] != "?"


@cache
def _native() -> Callable[[str], str]:
    """Some 25 times as fast, but it has no limits, and no wheel for some platforms."""
    try:
        from pydemumble import demangle as demumble
    except ImportError:
        return _bounded
    return cast(Callable[[str], str], demumble)


class _TooSlow(BaseException):
    """Not an `Exception`, which the library would catch."""


def _bounded(name: str) -> str:
    """The library limits its output, but not its work, so we count the calls that it makes.

    Unlike a timer, that works in any thread, and gives the same name on every machine.
    """
    library_demangle, calls = _python(), count()

    def on_call(*_: object) -> None:
        if next(calls) > MAX_PYTHON_CALLS:
            raise _TooSlow

    previous = sys.gettrace()
    sys.settrace(on_call)
    try:
        return library_demangle(name)
    except _TooSlow:
        return name
    finally:
        sys.settrace(previous)


@cache
def _python() -> Callable[[str], str]:
    import demangle as library

    library.preload(*_LANGUAGES)  # Or the imports would count against the first name.
    return partial(library.demangle, language=_LANGUAGES)
