"""Pseudo probes against llvm-profgen's listing."""

import re
import struct

import pytest

from profcore.errors import LimitExceeded
from profcore.wire.names import guid_of
from tests.support.binaries import LLD, binary_at, build_elf, with_section
from tests.support.tools import run

PROBES = ("-g", "-fpseudo-probe-for-profiling")
KINDS = {"Block": 0, "IndirectCall": 1, "DirectCall": 2}
PROBE = re.compile(
    r" \[Probe\]:\tFUNC: (\S+) Index: (\d+) +(?:Discriminator: (\d+) +)?Type: (\w+) *(.*)"
)


def listed(app, llvm):
    """The descriptors, and the probes. Each is listed above the instruction at its address."""
    options = ("--show-disassembly-only", "--show-pseudo-probe", "--perfscript=/dev/null")
    listing = run(f"llvm-profgen-{llvm}", f"--binary={app}", *options, "--output=/dev/null").stdout
    descriptors = re.findall(r"GUID: (\d+) Name: (\S+)\nHash: (\d+)", listing)
    probes, waiting = set(), []
    for line in listing.splitlines():
        if match := PROBE.match(line):
            waiting.append(match.groups())
        elif match := re.match(r" *([0-9a-f]+):\t", line):
            for name, index, discriminator, kind, inlined in waiting:
                sites = re.findall(r"@ (\S+):(\d+)", inlined)
                callers = tuple((guid_of(caller), int(site)) for caller, site in sites)
                place = (int(match[1], 16), int(discriminator or 0), callers)
                probes.add((guid_of(name), int(index), KINDS[kind], *place))
            waiting = []
    return [(int(guid), int(checksum), name) for guid, name, checksum in descriptors], probes


@pytest.mark.parametrize(
    ("clang", "flags"),
    [
        (14, ("-no-pie",)),
        (19, ()),
        (22, ()),
        (22, ("-ffunction-sections", "-Wl,--gc-sections", *LLD)),
        (22, ("-flto=thin", *LLD)),  # It renames a symbol, which takes a sentinel.
        (22, ("-mllvm", "-enable-fs-discriminator")),
    ],
)
def test_probes_equal_llvm_profgens(tmp_path, clang, flags):
    app = build_elf(tmp_path, *PROBES, *flags, compiler=f"clang++-{clang}")
    descriptors, expected = listed(app, 22)
    probes = binary_at(app).probes
    assert [probes.descriptor(guid) for guid, _, _ in descriptors] == descriptors
    assert {probe for guid, _, _ in descriptors for probe in probes.probes_of(guid)} == expected
    assert any(len(probe[-1]) == 2 for probe in expected)
    assert (probes.descriptor(1), probes.probes_of(1)) == (None, [])


def test_probes_of_an_unknown_symbol_get_no_address(tmp_path):
    app = build_elf(tmp_path, *PROBES)
    run("llvm-objcopy-22", "--strip-symbol=main", app)
    probes = binary_at(app).probes
    assert probes.probes_of(guid_of("main")) == []
    assert probes.probes_of(guid_of("_Z7measurei"))


def test_endless_inlining_is_refused(tmp_path):
    body = struct.pack("<QBBB", 7, 0, 1, 1)
    app = with_section(build_elf(tmp_path, *PROBES), ".pseudo_probe", body * 5000, tmp_path / "app")
    with pytest.raises(LimitExceeded) as caught:
        binary_at(app).probes.probes_of(7)
    assert caught.value.path == app
