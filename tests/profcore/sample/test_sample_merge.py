import itertools
import pickle
from pathlib import Path

import pytest

from profcore.errors import CannotWrite, IncompatibleProfiles
from profcore.sample import formats, text
from profcore.sample.merge import Merger
from profcore.sample.options import SampleOptions
from profcore.wire.names import guid_of
from tests.support.samples import encoded, load, profdata

MAX = 2**64 - 1


def parsed(source):
    return text.read(source.encode())


def merger_of(*sources, weight=1):
    merger = Merger()
    for number, source in enumerate(sources):
        merger.add(parsed(source), weight, Path(f"input{number}"))
    return merger


def merge(*sources, weight=1):
    profile, problems = merger_of(*sources, weight=weight).finish()
    return encoded(profile).decode(), [problem.code for problem in problems]


def test_weights_equal_llvms(tmp_path):
    sources = ("f:10:1\n 1: 4 g:3\n 2: h:6\n  1: 6\n", "f:7:2\n 1: 7 g:1 i:6\ng:3:3\n 1.2: 3\n")
    merger, inputs = Merger(), []
    for weight, source in zip((3, 5), sources, strict=True):
        path = tmp_path / str(weight)
        path.write_text(source)
        merger.add(load(path), weight, path)
        inputs.append(f"--weighted-input={weight},{path}")
    assert encoded(merger.finish()[0]).decode() == profdata("merge", "--text", *inputs)


def test_counts_saturate():
    half = 2**63
    source = f"f:{half}:{half}\n 1: {half} g:{half}\n 2: 1\n 3: h:{half}\n"
    expected = f"f:{MAX}:{MAX}\n 1: {MAX} g:{MAX}\n 2: 2\n 3: h:{MAX}\n"
    assert merge(source, source) == merge(source, weight=2) == (expected, ["sample-count-capped"])


def test_any_order_and_grouping_gives_the_same_bytes():
    def probed(name, total, checksum, inlinee_checksum, attributes=0):
        return (
            f"{name}:{total}:1\n 1: {total}\n 2: g:{total}\n  1: {total}\n"
            f"  !CFGChecksum: {inlinee_checksum}\n !CFGChecksum: {checksum}\n"
            f" !Attributes: {attributes}\n"
        )

    sources = (
        probed("f", 10, 1, 7),
        probed("f", 4, 2, 8, attributes=1),
        probed("f", 4, 2, 9, attributes=2),
        probed(guid_of("f"), 3, 2, 9),
    )
    results = set()
    for order in itertools.permutations(sources):
        for cut in range(len(order) + 1):
            merger = merger_of(*order[:cut])
            merger.absorb(pickle.loads(pickle.dumps(merger_of(*order[cut:]))))
            profile, problems = merger.finish()
            results.add((encoded(profile).decode(), encoded(profile, "extbinary"), *problems))
    ((result, _, problem),) = results
    # Checksum 2 wins by its sum, though no one record of it is the largest.
    assert result == (
        "f:11:3\n 1: 11\n 2: g:7\n  1: 7\n  !CFGChecksum: 9\n !CFGChecksum: 2\n !Attributes: 3\n"
    )
    assert problem.code == "sample-checksum-conflict"


def test_an_md5_name_and_a_plain_one_are_one_function(tmp_path):
    named, hashed = tmp_path / "named", tmp_path / "hashed"
    named.write_text("f:9:1\n 1: 5 g:5\n 2: h:4\n  1: 4\n")
    profdata("merge", "--use-md5", named, "-o", hashed)
    for paths in ((named, hashed), (hashed, named)):
        merger = Merger()
        for path in paths:
            merger.add(load(path), 1, path)
        assert encoded(merger.finish()[0]) == b"f:18:2\n 1: 10 g:10\n 2: h:8\n  1: 8\n"


def test_md5_names_stay_usable_by_the_compiler(tmp_path):
    (tmp_path / "again").write_bytes(encoded(parsed(f"{guid_of('f')}:1:1\n 1: 1\n"), "extbinary"))
    assert "fixlenmd5" in profdata("show", "--show-sec-info-only", tmp_path / "again")


@pytest.mark.parametrize("other", ["[f:1 @ g]:1:1\n", "f:1:1\n !CFGChecksum: 4\n"])
def test_different_kinds_are_refused_and_change_nothing(other):
    merger = merger_of("f:2:1\n 1: 2\n")
    with pytest.raises(IncompatibleProfiles, match=r"other: .* but input0 "):
        merger.add(parsed(other), 1, Path("other"))
    with pytest.raises(IncompatibleProfiles):
        merger.absorb(merger_of(other))
    assert encoded(merger.finish()[0]) == b"f:2:1\n 1: 2\n"


@pytest.mark.parametrize("layout", [None, "nest", "flat"])
@pytest.mark.parametrize("head", ["[f]:9:1\n 1: 5 g:5\n[f:1 @ g]", "f:9:1\n 1: g:5\n  1: 5\ng"])
def test_inputs_are_not_changed(head, layout):
    profile = parsed(head + ":4:1\n 1: 4\n")
    before = encoded(profile)
    merger = Merger()
    for _ in range(2):
        merger.add(profile, 1, Path("input"))
    merger.finish()
    encoded(profile, "text", SampleOptions(layout=layout, merged_base_profiles=True))
    assert encoded(profile) == before


def test_remapping_keeps_contexts_and_checksums():
    source = "[f:1 @ g]:4:1\n 1: 4\n !CFGChecksum: 7\n"
    options = SampleOptions(renames={"f": "e"})
    assert encoded(parsed(source), "text", options).decode() == source.replace("[f", "[e")


@pytest.mark.parametrize(
    ("source", "format", "options", "words"),
    [
        ("f:1:1\n 1: vtables v:1\n", "extbinary", SampleOptions(), "vtable counts"),
        ("f:1:1\n", "text", SampleOptions(symbols=frozenset("f")), "symbol list"),
        ("f:1:1\n", "binary", SampleOptions(flow_sensitive=True), "flow-sensitive"),
        ("f:1:1\n 1: g:1\n  !Attributes: 4\n", "extbinary", SampleOptions(), "count twice"),
        ("f:1:1\n123:1:1\n", "extbinary", SampleOptions(), "only by MD5"),
        ("f.__uniq.1:1:1\n", "extbinary", SampleOptions(use_md5=True), ".__uniq."),
    ],
)
def test_writing_says_what_is_lost(source, format, options, words):
    (problem,) = formats.write(parsed(source), format, options)[1]
    assert words in problem.message


@pytest.mark.parametrize(("source", "format"), [("[f]:1:1\n", "binary"), ("f:1:1\n", "gcc")])
def test_a_format_that_cannot_hold_the_profile_is_refused(source, format):
    with pytest.raises(CannotWrite):
        formats.write(parsed(source), format)
