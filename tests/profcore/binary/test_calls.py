"""Calls found in machine code, beside a disassembler's."""

import re

import pytest

from profcore.binary import open_binary
from profcore.wire.files import InputFile
from tests.support.stale import CALLEES
from tests.support.tools import run
from tests.support.workspaces import write

PROGRAM = f"""{CALLEES}
void (*volatile hook)(int);
__attribute__((noinline)) static void near(int i) {{ other = i; }}
void tail(int i) {{ if (i) near(i); }}
void _start(int i) {{ load(i); hook(i); if (sink) parse(i); else store(i); }}
"""


@pytest.mark.parametrize("target", ["x86_64", "i386", "aarch64"])
def test_direct_and_indirect_calls(tmp_path, target):
    flags = f"--target={target}-linux", "-Os", "-nostdlib", "-static", "-fno-pic", "-fuse-ld=lld"
    run("clang-22", *flags, write(tmp_path / "a.c", PROGRAM), "-o", tmp_path / "app")
    listing = run("llvm-objdump-22", "-d", "--no-show-raw-insn", tmp_path / "app").stdout
    branches = re.findall(r"(?m)^ *(\w+):\s+(?:call|j|b|cb|tb)\w*\s.*<(\w+)>$", listing)
    (indirect,) = re.findall(r"(?m)^ *(\w+):\s+(?:call\w*\s+\*|blr)", listing)

    binary = open_binary(InputFile.at(tmp_path / "app"))
    calls = dict(binary.calls.within((s.address, s.address + s.size) for s in binary.symbols))
    assert {name for _, name in branches} == {"near", "load", "parse", "store"}
    assert {at: names for at, names in calls.items() if names} == {
        int(address, 16): [name] for address, name in branches
    }
    assert not calls[int(indirect, 16)]
