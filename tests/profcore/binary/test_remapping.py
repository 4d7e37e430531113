"""Remapping rules, beside llvm-cxxmap."""

from pathlib import Path

import pytest

from profcore.binary.remapping import Remapping, read_rules
from profcore.errors import MalformedFile
from tests.support.tools import run
from tests.support.workspaces import write

PROGRAM = """\
#include <map>
#include <string>
#include <vector>
namespace SPACE {
struct POINT { POINT(); POINT(NUMBER); virtual ~POINT(); int get() const; int get(); };
POINT::POINT() {}
POINT::POINT(NUMBER) {}
POINT::~POINT() {}
int POINT::get() const { return [] { return 1; }(); }
int POINT::get() { return 2; }
bool operator<(const POINT &, const POINT &) { return true; }
void take(NUMBER, unsigned long, long double) {}
void call(POINT (*)(NUMBER), int POINT::*, NUMBER (&)[3]) {}
template <class T> struct Box { Box() {} template <class U> U as(T) { return {}; } };
}
namespace outer::SPACE { void nested(int) {} }
namespace geology { void dig(SPACE::POINT &) {} }
namespace other { struct POINT {}; void unrelated(POINT) {} }
int LOCAL(PARAMETER) { struct In { static int get() { return 3; } }; return In::get(); }
extern "C" void TICK() {}
void use() {
  std::map<NUMBER, std::vector<SPACE::POINT>> all;
  all[1].emplace_back();
  SPACE::Box<SPACE::POINT>().as<std::string>({});
}
"""
OLD = "SPACE=geo POINT=Point NUMBER=short LOCAL=f PARAMETER=int TICK=tick"
NEW = "SPACE=shapes POINT=Vec2 NUMBER=char16_t LOCAL=g PARAMETER=long TICK=advance"
RULES = [
    "name 3geo 6shapes",
    "type N6shapes4Vec2E N6shapes5PointE",
    "type s Ds",
    "encoding 1fi 1gl",
    "encoding 4tick 7advance",
]


def remapping(text):
    return Remapping(read_rules(Path("rules"), text.encode()))


@pytest.fixture(scope="module")
def symbols(tmp_path_factory):
    folder = tmp_path_factory.mktemp("symbols")
    write(folder / "a.cpp", PROGRAM)
    for name, macros in ("old", OLD), ("new", NEW):
        run("clang++-22", "-c", "a.cpp", *(f"-D{each}" for each in macros.split()), cwd=folder)
        write(folder / name, run("llvm-nm-22", "-j", "--defined-only", folder / "a.o").stdout)
    return folder


@pytest.mark.parametrize(
    "rules", [RULES, RULES[::-1], RULES[:1], RULES[2:], [*RULES[::2], "name 5Point 4Vec2"]]
)
def test_the_matches_are_those_of_llvm_cxxmap(symbols, rules):
    text = "\n".join(rules)
    write(symbols / "rules", text)
    pairs = run("llvm-cxxmap-22", "-r", "rules", "old", "new", cwd=symbols).stdout.splitlines()
    old, new = (set((symbols / name).read_text().split()) for name in ("old", "new"))
    expected = {before: after for before, after in map(str.split, pairs) if before != after}
    assert expected
    assert remapping(text).matches(old, new) == expected


def test_rules_chain_and_leave_abbreviations_alone():
    rules = remapping("name 3std St3__1\nname 3std St7__cxx11")
    old = {"_Z1fNSt3__14listIiEE", "_Z1gNSt3__19allocatorIiEE"}
    new = {"_Z1fNSt7__cxx114listIiEE", "_Z1gSaIiE"}
    assert rules.matches(old, new) == {"_Z1fNSt3__14listIiEE": "_Z1fNSt7__cxx114listIiEE"}


def test_a_name_that_could_be_either_is_not_renamed():
    rules = remapping("type l x\ntype l i")
    assert rules.renames({"a.cpp;_ZL1fl"}, {"a.cpp;_ZL1fx", "b.cpp;_ZL1fx"})
    assert not rules.renames({"_Z1fl"}, {"_Z1fx", "_Z1fi"})
    assert not rules.renames({"_Z1fl", "_Z1fi"}, {"_Z1fx"})
    assert not rules.renames({"_Z1fl", "_Z1fx"}, {"_Z1fx"})


@pytest.mark.parametrize(
    "rule",
    ["name 3geo", "name 1a 1b # why", "kind 1a 1b", "name 4geo 1b", "type ii l", "name i 1a"],
)
def test_a_bad_rule_is_named_with_its_line(rule):
    with pytest.raises(MalformedFile, match=r"^rules:3: "):
        remapping(f"\ufeff# A comment.\r\n\r\n{rule}\r\n")
