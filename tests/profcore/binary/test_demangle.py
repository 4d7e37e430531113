import sys

import psutil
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


def test_the_names_of_a_rebuilt_program_take_no_more_memory():
    names = [f"_Z7f{number:06}i" for number in range(30_000)]
    sizes = []
    for _ in range(4):
        assert all(demangle(name).endswith("(int)") for name in names)
        sizes.append(psutil.Process().memory_info().vms >> 20)
    assert sizes[-1] < sizes[0] + 10, sizes  # pydemumble would leak 30 MiB each time.


def test_many_back_references_are_followed():
    assert demangle("_Z1f1a" + "S_" * 30) == f"f({', '.join('a' * 31)})"


def test_a_name_that_would_expand_to_gigabytes_stays_as_it_is():
    doubling = "".join(f"FvS{n}_S{n}_E" for n in "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    name = f"_Z1f1aFvS_S_E{doubling}"
    assert demangle(name) == name


def test_a_name_that_would_take_long_stays_as_it_is():
    def nested_packs(size, depth):
        return f"_Z1fIJ{'Li1E' * size}EEvDT{'cl1gsp' * depth}T_{'E' * depth}E"

    tracer = sys.gettrace()
    assert demangle(nested_packs(1, 3)).startswith("void f<1>(")
    assert demangle(nested_packs(500, 20)) == nested_packs(500, 20)
    assert sys.gettrace() is tracer


def test_the_bound_on_work_leaves_room_for_the_longest_names(monkeypatch):
    name = "_Z1f" + "N1a1bIPKiEE" * 370
    assert module._bounded(name).count("a::b<int const*>") == 370
    monkeypatch.setattr(module, "MAX_PYTHON_CALLS", 1000)
    assert module._bounded(name + "i") == name + "i"


@pytest.mark.parametrize("depth", [4_000, 1_000_000])
def test_deep_nesting_does_not_overflow_the_stack(depth):
    name = "_Z1f" + "P" * depth + "i"
    assert display_name(name) in (name, f"f(int{'*' * depth})")
