import gc
import weakref
from dataclasses import replace
from pathlib import Path

import pytest

from profcore.heap.classify import Thresholds
from profcore.place.base import Pairing
from profcore.place.heap.declarations import matching_binaries
from profcore.place.heap.placer import HeapPlacer
from tests.support.builds import run_heap
from tests.support.heap import (
    binary_at,
    block,
    compile_heap,
    example,
    expected_figures,
    figures,
    heap_lines,
    json_program,
    line_of,
    llvm_merge,
    llvm_show,
    our_merge,
    placer_for,
    profiled,
    read_heap,
    write_sources,
    yaml_profile,
)
from tests.support.placing import LocalSources, UnchangedSource, place
from tests.support.tools import proflens
from tests.support.workspaces import annotate

LAYERS = """
FAKE_CLOCK
[[gnu::noinline]] char *get(int n) {
  return keep(new char[n]); // leaf
}
[[gnu::noinline]] char *buffer(int n) {
  return keep(get(n)); // middle
}
[[gnu::noinline]] void load_config() {
  buffer(1000); // config
}
[[gnu::noinline]] void serve() {
  touch(buffer(24), 24); // serve
}
[[gnu::noinline]] char *descend(int depth) {
  return keep(depth ? descend(depth - 1) : new char[8]); // recursive
}
int main(int argc, char **) {
  load_config(); // outer
  serve();
  descend(argc + 3);
  pass(300);
}
"""


@pytest.fixture(scope="module")
def layers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("layers")
    return folder, *profiled(folder, app=LAYERS)


@pytest.mark.parametrize("form", ["2", "3", "4", "yaml"])
def test_every_expectation_holds_from_llvms_files(tmp_path, heap_workspace, form):
    binary, raw = example(heap_workspace)
    version = "--memprof-version=" + form.replace("yaml", "3")
    path = llvm_merge(tmp_path / "heap", raw, f"--profiled-binary={binary}", version)
    if form == "yaml":
        path.write_text(llvm_show(path))
    source = heap_workspace / "heap.cpp"
    placer = placer_for(heap_workspace, path, binary)
    assert figures(heap_lines(placer, source)) == expected_figures(source)
    # llvm-profdata keeps no access counts, so what is untouched is unknown.
    assert heap_lines(placer, source) == {
        line: replace(heap, sites=tuple(replace(s, untouched_bytes=None) for s in heap.sites))
        for line, heap in heap_lines(placer_for(heap_workspace, raw, binary), source).items()
    }
    assert not [*placer.problems(), *place(placer, source).problems]


def test_sites_are_on_the_users_lines_and_split_by_column(heap_workspace):
    binary, raw = example(heap_workspace)
    source = heap_workspace / "heap.cpp"
    placer = placer_for(heap_workspace, raw, binary)
    lines = heap_lines(placer, source)
    (site,) = lines[line_of(source, "idle_vector.reserve")].sites
    assert (site.role, site.lifetime, site.density) == ("allocates", 300, 0)
    sites = lines[line_of(source, "char *a = wrapper()")].sites
    assert [(s.column, s.role, s.verdict) for s in sites] == [
        (13, "decides", "cold"),
        (29, "decides", "notcold"),
    ]
    (header,) = (path for path in placer.files() if path.name == "new_allocator.h")
    (site,) = (site for heap in heap_lines(placer, header).values() for site in heap.sites)
    assert (site.role, site.verdict, site.blocks) == ("passes", "mixed", 3)
    assert {caller.path for caller in site.callers} == {source}


def test_the_caller_that_decides_is_found(layers):
    folder, binary, raw = layers
    source = folder / "app.cpp"
    lines = heap_lines(placer_for(folder, raw, binary), source)
    roles = {"leaf": "allocates", "middle": "passes", "config": "decides", "serve": "decides"}
    for name, role in {**roles, "outer": "passes"}.items():
        assert [site.role for site in lines[line_of(source, f"// {name}")].sites] == [role], name
    (middle,) = lines[line_of(source, "// leaf")].sites[0].callers
    assert (middle.name, middle.verdict, middle.cold_bytes) == ("buffer(int)", "mixed", 1000)
    assert [(c.name, c.line, c.verdict, c.bytes, c.callers) for c in middle.callers] == [
        ("load_config()", line_of(source, "// config"), "cold", 1000, ()),
        ("serve()", line_of(source, "// serve"), "notcold", 24, ()),
    ]


def test_a_cold_allocation_opens_into_its_callers(layers):
    folder, binary, raw = layers
    source = folder / "app.cpp"
    lines = heap_lines(placer_for(folder, raw, binary, cold_density=1), source)
    (middle,) = lines[line_of(source, "// leaf")].sites[0].callers
    assert [(c.name, c.bytes, [outer.name for outer in c.callers]) for c in middle.callers] == [
        ("load_config()", 1000, ["main"]),
        ("serve()", 24, ["main"]),
    ]
    assert not lines[line_of(source, "// middle")].sites[0].callers


def test_a_context_counts_once_on_a_line_that_it_passes_many_times(layers):
    folder, binary, raw = layers
    source = folder / "app.cpp"
    heap = heap_lines(placer_for(folder, raw, binary), source)[line_of(source, "// recursive")]
    assert (heap.blocks, heap.bytes, [site.bytes for site in heap.sites]) == (1, 8, [8, 8])


def test_stacks_hold_every_byte_once(layers):
    folder, binary, raw = layers
    stacks = {s.weight: s for s in placer_for(folder, raw, binary).stacks()}
    assert {weight: s.cold for weight, s in stacks.items()} == {1000: True, 24: False, 8: True}
    assert [f.name for f in stacks[24].frames] == ["main", "serve()", "buffer(int)", "get(int)"]
    assert stacks[24].frames[-1][1:] == (folder / "app.cpp", line_of(folder / "app.cpp", "// leaf"))


def test_new_thresholds_decode_nothing_again(layers, monkeypatch):
    folder, binary, raw = layers
    source = folder / "app.cpp"
    pairings = [Pairing(read_heap(raw, binary), (binary_at(binary),), raw)]

    def verdict(**thresholds):
        placer = HeapPlacer(pairings, LocalSources(folder), Thresholds(**thresholds))
        return heap_lines(placer, source)[line_of(source, "// leaf")].verdict

    assert verdict() == "mixed"
    monkeypatch.delattr("profcore.place.heap.placer.Contexts")
    assert verdict(cold_density=1) == "cold"
    assert verdict(cold_lifetime=301) == "notcold"
    assert verdict(cold_lifetime=301, hot_density=0.1) == "notcold"  # Only one of the two is hot.
    assert verdict(cold_lifetime=301, hot_density=-1) == "hot"


def test_a_profile_and_its_binary_are_freed_with_their_placer(layers):
    folder, binary, raw = layers
    pairing = Pairing(read_heap(raw, binary), (binary_at(binary),), raw)
    placer = HeapPlacer([pairing], LocalSources(folder), Thresholds())
    assert heap_lines(placer, folder / "app.cpp")
    held = [weakref.ref(pairing.profile), weakref.ref(pairing.binaries[0])]
    del pairing, placer
    gc.collect()
    gc.collect()  # The first pass frees the profile, which lets go of the contexts.
    assert [each() for each in held] == [None, None]


def test_pairings_add_up(layers, tmp_path):
    folder, binary, raw = layers
    our_merge(other := tmp_path / "other", [run_heap(binary, tmp_path / "run")], binary)
    pairings = [Pairing(read_heap(p, binary), (binary_at(binary),), p) for p in (raw, other)]
    placer = HeapPlacer(pairings, LocalSources(folder), Thresholds())
    heap = heap_lines(placer, folder / "app.cpp")[line_of(folder / "app.cpp", "// leaf")]
    assert (heap.blocks, heap.bytes, len(heap.sites)) == (4, 2048, 1)


def test_a_function_whose_text_changed_is_left_off(layers):
    folder, binary, raw = layers

    class Edited(UnchangedSource):
        def matches_source(self, anchor):
            return anchor.identifier != "serve"

    placer, source = placer_for(folder, raw, binary), folder / "app.cpp"
    kept = {report.line for report in placer.place(Edited(source)).lines}
    assert heap_lines(placer, source).keys() - kept == {line_of(source, "// serve")}


def test_a_short_run_on_the_real_clock_marks_what_is_idle(tmp_path):
    app = """
extern "C" unsigned sleep(unsigned);
int main() {
  keep(new char[4096]); // untouched
  touch(keep(new char[4096]), 4096); // busy
  delete[] keep(new char[4096]); // brief
  sleep(2);
}"""
    binary, raw = profiled(tmp_path, app=app)
    source = tmp_path / "app.cpp"
    lines = [line_of(source, f"// {name}") for name in ("untouched", "busy", "brief")]
    report = {line["line"]: line["heap"] for line in annotate(tmp_path, "app.cpp")["lines"]}
    assert [report[line].get("idle") for line in lines] == [True, None, None]
    assert report[lines[0]]["verdict"] == "notcold"

    our_merge(indexed := tmp_path / "indexed", [raw], binary)
    placed = heap_lines(placer_for(tmp_path, indexed, binary), source)
    assert [placed[line].idle for line in lines] == [True, None, None]
    placed = heap_lines(placer_for(tmp_path, raw, binary, cold_lifetime=1), source)
    assert (placed[lines[0]].verdict, placed[lines[0]].idle) == ("cold", None)


@pytest.mark.parametrize(
    ("fields", "other", "idle"),
    [
        (block(lifetime=1000), block(lifetime=2000), True),
        (block(lifetime=999), block(lifetime=2000), None),
        (block(lifetime=2000, density=50), block(lifetime=2000), None),
        (block(lifetime=150_000), block(lifetime=200_000), None),
        (block(lifetime=0), block(lifetime=0), None),
        (block(lifetime=5), {**block(lifetime=5), "DeallocTimestamp": 900_000}, None),
    ],
)
def test_idle_has_three_conditions(tmp_path, layers, fields, other, idle):
    folder, binary, _ = layers
    path = yaml_profile(tmp_path / "a.yaml", (["_Z3geti:1:15"], fields), (["main:1:3"], other))
    source = folder / "app.cpp"
    assert (
        heap_lines(placer_for(folder, path, binary), source)[line_of(source, "// leaf")].idle
        is idle
    )


def test_the_idle_part_of_a_site_is_traced_to_its_caller(tmp_path, layers):
    folder, binary, _ = layers
    shared = ["_Z3geti:1:15", "_Z6bufferi:1:15"]
    path = yaml_profile(
        tmp_path / "a.yaml",
        ([*shared, "_Z11load_configv:1:3"], block(size=10, lifetime=2000)),
        ([*shared, "_Z5servev:1:9"], block(size=500, lifetime=1)),
    )
    source = folder / "app.cpp"
    (site,) = heap_lines(placer_for(folder, path, binary), source)[line_of(source, "// leaf")].sites
    assert (site.idle, site.idle_bytes, site.bytes) == (None, 10, 510)
    outer = site.callers[0].callers
    assert [(c.name, c.idle_bytes) for c in outer] == [("load_config()", 10), ("serve()", None)]


def test_a_profile_without_the_needed_fields_shows_nothing(tmp_path, layers):
    folder, binary, _ = layers
    path = yaml_profile(tmp_path / "a.yaml", (["_Z3geti:1:15"], {"AllocCount": 1, "TotalSize": 8}))
    placer = placer_for(folder, path, binary)
    assert not heap_lines(placer, folder / "app.cpp")
    assert [problem.code for problem in placer.problems()] == ["heap-fields-missing"]


def test_an_indexed_profile_follows_moved_functions_and_withholds_changed_ones(tmp_path, layers):
    _, old_binary, raw = layers
    our_merge(indexed := tmp_path / "indexed", [raw], old_binary)
    # `serve()` now stands where `load_config()` did, with the same offset and column.
    edited = "\n\n" + LAYERS.replace("  load_config(); //", "  serve();\n  load_config(); //")
    edited = edited.replace("  serve();\n  descend", "  // Nothing.\n  descend")
    write_sources(tmp_path, app=edited)
    binary = compile_heap(tmp_path, "app", "app.cpp")
    source = tmp_path / "app.cpp"
    assert matching_binaries(read_heap(indexed), [found := binary_at(binary)]) == (found,)
    placement = place(placer_for(tmp_path, indexed, binary), source)
    names = ("leaf", "middle", "config", "serve", "recursive")
    assert [r.line for r in placement.lines] == [line_of(source, f"// {n}") for n in names]
    (problem,) = placement.problems
    assert (problem.code, problem.line) == ("function-out-of-date", line_of(source, "int main"))


@pytest.mark.parametrize("indent", ["  ", "    "], ids=["same-place", "other-column"])
def test_static_functions_that_share_a_name(tmp_path, indent):
    unit = """
[[gnu::noinline]] static char *make() {{
{indent}return keep(new char[{size}]); // EXPECT cold; blocks 1; bytes {size}
}}
void {name}() {{
  make(); // EXPECT cold; blocks 1; bytes {size}
}}"""
    binary, raw = profiled(
        tmp_path,
        a=unit.format(indent="  ", size=10, name="a"),
        b=unit.format(indent=indent, size=20, name="b"),
        app="\nFAKE_CLOCK\nvoid a(), b();\nint main() { a(); b(); pass(300); }",
    )
    our_merge(indexed := tmp_path / "indexed", [raw], binary)
    for source in (tmp_path / "a.cpp", tmp_path / "b.cpp"):
        expected = expected_figures(source)
        assert figures(heap_lines(placer_for(tmp_path, raw, binary), source)) == expected
        placer = placer_for(tmp_path, indexed, binary)
        problems = [(p.code, p.line) for p in place(placer, source).problems]
        if indent == "  ":
            del expected[3]
        assert figures(heap_lines(placer, source)) == expected
        assert problems == [("ambiguous-record", 3)] * (indent == "  ")


def test_a_globals_initializer_is_placed(tmp_path):
    line = "char *{} = keep(new char[{size}]); // EXPECT cold; blocks 1; bytes {size}"
    binary, raw = profiled(
        tmp_path,
        other="\n\n" + line.format("a", size=7),
        app="\n" + line.format("b", size=9) + "\nFAKE_CLOCK\nint main() { pass(300); }",
    )
    our_merge(indexed := tmp_path / "indexed", [raw], binary)
    for profile in (raw, indexed):
        placer = placer_for(tmp_path, profile, binary)
        for source in (tmp_path / "app.cpp", tmp_path / "other.cpp"):
            assert figures(heap_lines(placer, source)) == expected_figures(source)
            assert not [*placer.problems(), *place(placer, source).problems]


def test_functions_that_the_linker_folded_are_named(tmp_path):
    app = """
[[gnu::noinline]] char *one() { return keep(new char[7]); }
[[gnu::noinline]] char *two() { return keep(new char[7]); }
int main() { one(); two(); }"""
    flags = ("-ffunction-sections", "-fuse-ld=lld-22", "-Wl,--icf=all")
    binary, raw = profiled(tmp_path, *flags, app=app)
    our_merge(indexed := tmp_path / "indexed", [raw], binary)
    for profile in (raw, indexed):
        (problem,) = place(placer_for(tmp_path, profile, binary), tmp_path / "app.cpp").problems
        assert (problem.code, problem.line) == ("heap-functions-folded", 2)
        assert "one() shares its code with two()" in problem.message


def test_a_profile_is_matched_only_with_binaries_that_it_describes(
    tmp_path, layers, heap_workspace
):
    _, layered, raw = layers
    unrelated = binary_at(example(heap_workspace)[0])
    small, small_raw = profiled(tmp_path, app="\nint main() {\n     keep(new char);\n}")
    candidates = [unrelated, binary_at(small), binary_at(layered)]
    our_merge(tmp_path / "layers", [raw], layered)
    our_merge(tmp_path / "small", [small_raw], small)
    assert matching_binaries(read_heap(tmp_path / "layers"), candidates) == (candidates[2],)
    assert matching_binaries(read_heap(tmp_path / "layers"), candidates[:2]) == ()
    assert matching_binaries(read_heap(tmp_path / "small"), candidates) == (candidates[1],)


def test_real_cxx_is_placed_alike_by_address_and_by_guid(tmp_path, tmp_path_factory):
    binary, raw = json_program(tmp_path_factory)
    llvm_merge(indexed := tmp_path / "indexed", raw, f"--profiled-binary={binary}")
    placed = []
    for profile in (raw, indexed):
        placer = placer_for(Path("/"), profile, binary)  # Headers count as the workspace's too.
        placements = {path: place(placer, path) for path in placer.files()}
        assert {p.code for each in placements.values() for p in each.problems} <= {
            "heap-call-without-line"
        }
        lines = {(path, r.line): r.heap for path, each in placements.items() for r in each.lines}
        placed.append(figures(lines))
    assert len(placed[0]) > 100
    assert placed[0] == placed[1]


def test_a_large_block_that_is_never_freed_is_missing_and_we_say_so(tmp_path):
    profiled(tmp_path, app="\nint main() { keep(new char[128 << 10]); }\n")
    assert annotate(tmp_path, tmp_path / "app.cpp")["lines"] == []
    assert "128 KiB or more that is still alive at exit" in proflens("top", cwd=tmp_path).stdout
