import sys

import pytest

from profcore.binary import demangle as module
from profcore.binary.demangle import demangle, display_name

NAMES = {
    "main": "main",
    "_Z4growi": "grow(int)",
    "pool.cpp:_ZL4growi": "grow(int)",
    "src/a:b.cpp;_ZL4growi": "grow(int)",
    "C:\\ws\\pool.c:grow": "grow",
    "_ZL4growi.__uniq.1234.llvm.56": "grow(int)",
    "_Z4growi.cold": "grow(int) (.cold)",
    "?grow@@YAHH@Z": "int __cdecl grow(int)",
    "_ZN4pool4grow17h0123456789abcdefE": "pool::grow",
    "_RNvCs1234_4pool4grow": "pool::grow",
    "pool::grow::h0123456789abcdef": "pool::grow",
    "pool.m:-[Pool growBy:and:]": "-[Pool growBy:and:]",
    "-[Pool growBy:and:]": "-[Pool growBy:and:]",
    "_Z4gr": "_Z4gr",
    "_Z1\udcffv": "_Z1\udcffv",
    "i": "i",
}


@pytest.fixture(params=["with pydemumble", "without"])
def either_demangler(request, monkeypatch):
    if request.param == "without":
        monkeypatch.setitem(sys.modules, "pydemumble", None)
    yield
    module._native.cache_clear()
    demangle.cache_clear()


@pytest.mark.usefixtures("either_demangler")
def test_display_names():
    module._native.cache_clear()
    demangle.cache_clear()
    assert {name: display_name(name) for name in NAMES} == NAMES


def test_many_back_references_are_followed():
    assert demangle("_Z1f1a" + "S_" * 30) == f"f({', '.join('a' * 31)})"


def test_a_name_that_would_expand_to_gigabytes_stays_as_it_is():
    doubling = "".join(f"FvS{n}_S{n}_E" for n in "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    name = f"_Z1f1aFvS_S_E{doubling}"
    assert demangle(name) == name


@pytest.mark.parametrize("depth", [4_000, 1_000_000])
def test_deep_nesting_does_not_overflow_the_stack(depth):
    name = "_Z1f" + "P" * depth + "i"
    assert display_name(name) in (name, f"f(int{'*' * depth})")
