"""Heap profiles for tests: real ones from small programs, and invented ones."""

import re
import struct
from functools import cache

import profcore
from profcore.binary import open_binary
from profcore.heap.classify import Thresholds
from profcore.heap.model import function_guid
from profcore.heap.sniff import RAW_MAGIC
from profcore.heap.stats import layout_of
from profcore.place.base import Pairing
from profcore.place.heap.placer import HeapPlacer
from profcore.wire.files import InputFile
from tests.support.builds import HEAP, expectations, run_heap
from tests.support.placing import LocalSources, place
from tests.support.tools import need_path, run

# `pass(300)` makes 300 s go by at once, and `touch` makes a block too busy to be cold.
PRELUDE = """
#pragma once
inline volatile long now = 1;
inline void pass(long seconds) { now = now + seconds; }
[[gnu::always_inline]] inline char *keep(char *p) {
  asm volatile("" :: "r"(p) : "memory");
  return p;
}
[[gnu::noinline]] inline void touch(volatile char *p, int size) {
  for (int i = 0; i < 100 * size; ++i) p[i % size] = 1;
}
#define FAKE_CLOCK extern "C" int clock_gettime(int, long *t) { t[0] = now; t[1] = 0; return 0; }
"""

EVERYTHING = """---
HeapProfileRecords:
  - GUID: 0xdeadbeef12345678
    AllocSites:
      - Callstack:
          - { Function: grow.llvm.7, LineOffset: 4294967295, Column: 10, IsInlineFrame: true }
          - { Function: 0x2, LineOffset: 22, Column: 20, IsInlineFrame: false }
        MemInfoBlock:
          AllocCount: 3
          TotalSize: 222
          TotalLifetime: 900000
          TotalLifetimeAccessDensity: 4
    CallSites:
      - Frames:
          - { Function: 0x5, LineOffset: 55, Column: 50, IsInlineFrame: false }
        CalleeGuids: [ 0x100, 0x200, 0x1111111111111111, 0x2222222222222222, 0x3333333333333333 ]
DataAccessProfiles:
  SampledRecords:
    - Symbol: table.llvm.123
      AccessCount: 100
      Locations:
        - { FileName: "123", Line: 1 }
        - { FileName: a/b.h, Line: 123 }
        - { FileName: "c: é.h", Line: 7 }
    - { Hash: 101010, AccessCount: 200 }
    - { Symbol: busiest.__uniq.12.x, AccessCount: 300 }
  KnownColdSymbols: [ unused, a$b ]
  KnownColdStrHashes: [ 999, 1001 ]
...
"""


def compile_heap(folder, output, *arguments, clang=22, flags=HEAP):
    link = () if "-c" in arguments else ("-Wl,--build-id",)
    run(f"clang++-{clang}", *flags, "-fmemory-profile", *link, *arguments, "-o", output, cwd=folder)
    return folder / output


def write_sources(folder, **sources):
    """Each keyword names a .cpp file. The prelude takes line 1, so the text starts on line 2."""
    (folder / "prelude.h").write_text(PRELUDE)
    for name, text in sources.items():
        (folder / f"{name}.cpp").write_text(f'#include "prelude.h"{text}')


def profiled(folder, *flags, clang=22, **sources):
    """Build `app` from the sources and run it. Return the binary and the raw profile."""
    write_sources(folder, **sources)
    binary = compile_heap(folder, "app", *(f"{n}.cpp" for n in sources), *flags, clang=clang)
    return binary, run_heap(binary, folder / "memprof.profraw")


def example(workspace):
    """The binary and the raw profile of `heap_workspace`."""
    return workspace / "build/heap", next(workspace.glob("build/memprof.profraw.*"))


def json_program(tmp_path_factory):
    """Optimised real C++: deep inlining, recursion, and equal frames at several addresses."""
    return _json_program(tmp_path_factory.getbasetemp() / "heap-json")


@cache
def _json_program(folder):
    folder.mkdir(exist_ok=True)  # A skip is not cached.
    need_path("/usr/include/nlohmann/json.hpp")
    (folder / "app.cpp").write_text(
        """#include <nlohmann/json.hpp>
struct Pair { std::string name; std::vector<int> values; };
struct Base { Base(int n) : values(n) {} std::vector<int> values; };
struct Derived : Base {
  using Base::Base;
};
bool operator<(const Pair &a, const Pair &b) { return a.name < b.name; }
int main(int argc, char **) {
  auto value = nlohmann::json::parse(R"({"a": [1, [2, {"b": "a string that is not short"}]]})");
  Pair pair{value.dump(), {argc, 2}}, copy;
  copy = pair;
  Derived derived(argc * 100);
  asm volatile("" :: "r"(&copy), "r"(&derived) : "memory");
}
"""
    )
    binary = compile_heap(folder, "app", "app.cpp", "-O1")
    return binary, run_heap(binary, folder / "memprof.profraw")


def binary_at(path):
    return open_binary(InputFile.at(path))


def read_heap(path, *binaries):
    return profcore.read(path, binaries=binaries).heap


def llvm_merge(output, *arguments, llvm=22):
    run(f"llvm-profdata-{llvm}", "merge", *arguments, "-o", output)
    return output


def llvm_show(*arguments, llvm=22):
    return run(f"llvm-profdata-{llvm}", "show", "--memory", *arguments).stdout


def our_merge(output, inputs, *binaries, format=None, for_llvm=None, **options):
    """Return the problems of the merge and of the writing."""
    merged = profcore.merge(inputs, binaries=binaries, threads=1)
    lost = profcore.write(
        merged, output, format=format, for_llvm=for_llvm, heap=profcore.HeapOptions(**options)
    )
    return [*merged.problems, *lost]


def unordered(shown):
    """`show --memory`, but for the order of records and of sites, and for dead pointers."""
    shown = re.sub(r"AccessHistogram: +\d+", "", shown).removesuffix("...\n")
    heap, _, data_accesses = shown.partition("DataAccessProfiles:")
    head, *records = re.split(r"^  (?:-\n    FunctionGUID|- GUID):", heap, flags=re.MULTILINE)
    site = re.compile(r"^(?:    -\n|      - (?=[A-Z]))", re.MULTILINE)
    split = [[sorted(site.split(p)) for p in r.split("    CallSites:\n")] for r in records]
    return head, sorted(split), data_accesses


def placer_for(root, profile, *binaries, **thresholds):
    pairing = Pairing(read_heap(profile, *binaries), tuple(map(binary_at, binaries)), profile)
    return HeapPlacer([pairing], LocalSources(root), Thresholds(**thresholds))


def heap_lines(placer, path):
    return {report.line: report.heap for report in place(placer, path).lines}


def figures(lines):
    return {line: (heap.verdict, heap.blocks, heap.bytes) for line, heap in lines.items()}


def expected_figures(source):
    """What the EXPECT comments say. No other line may have allocations."""
    return {
        line: (next(iter(said)), int(said["blocks"]), int(said["bytes"]))
        for line, said in expectations(source).items()
        if "none" not in said
    }


def line_of(source, text):
    (number,) = (n for n, line in enumerate(source.read_text().split("\n"), 1) if text in line)
    return number


def yaml_profile(path, *contexts):
    """Each context is (["function:offset:column", ...], {field: value})."""
    records = {}
    for frames, fields in contexts:
        stack = ", ".join(
            "{{Function: {}, LineOffset: {}, Column: {}, IsInlineFrame: false}}".format(
                *frame.split(":")
            )
            for frame in frames
        )
        site = f"    - {{Callstack: [{stack}], MemInfoBlock: {fields}}}\n"
        records.setdefault(function_guid(frames[0].split(":")[0]), []).append(site)
    body = (f"  - GUID: {guid:#x}\n    AllocSites:\n{''.join(s)}" for guid, s in records.items())
    path.write_text(f"---\nHeapProfileRecords:\n{''.join(body)}")
    return path


def block(count=1, size=64, lifetime=300_000, density=0):
    """Cold by default. The figures are totals."""
    return {
        "AllocCount": count,
        "TotalSize": size,
        "TotalLifetime": lifetime,
        "TotalLifetimeAccessDensity": density,
    }


def raw_dump(contexts, version=5, start=0x1000):
    """From version 3. Each context is (stack id, addresses, Stats, packed buckets)."""
    segments = struct.pack("<5Q32s", 1, start, start + 0x1000, 0, 2, b"id")
    fields = 25 if version == 3 else 27
    blocks = stacks = struct.pack("<Q", len(contexts))
    for stack_id, addresses, stats, buckets in contexts:
        blocks += (
            struct.pack("<Q", stack_id) + layout_of(range(fields)).pack(*stats[:fields]) + buckets
        )
        stacks += struct.pack(f"<{len(addresses) + 2}Q", stack_id, len(addresses), *addresses)
    blocks += bytes(-len(blocks) % 8)
    offsets = 48, 48 + len(segments), 48 + len(segments) + len(blocks)
    header = RAW_MAGIC + struct.pack("<5Q", version, offsets[-1] + len(stacks), *offsets)
    return header + segments + blocks + stacks
