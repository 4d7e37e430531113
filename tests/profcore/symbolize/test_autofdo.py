"""From a recording to a sample profile, with llvm-profgen and clang as the judges."""

import re

import pytest

from profcore.errors import BinaryNeeded
from profcore.perf import events
from profcore.sample.model import base_context
from profcore.symbolize.perf.autofdo import to_sample_profile
from tests.support.perf import FIXTURES, Writer, binaries_of, build, perf, timed_workspace
from tests.support.samples import LINES, PROBES, encoded, load, shared_samples, trace
from tests.support.tools import run

FLOW_SENSITIVE = (*LINES, "-mllvm", "-enable-fs-discriminator")


def traced_recording(binary, output):
    """Every branch of a real run, in samples of 32 that overlap by one, so no range is lost."""
    mapping, branches = trace(binary).read_text().splitlines()
    start, size, offset = (int(n, 16) for n in re.findall(r"0x\w+", mapping))
    pairs = [(int(a, 16), int(b, 16)) for a, b in re.findall(r"(0x\w+)/(0x\w+)", branches)]
    writer = Writer(events.BRANCH_STACK, branches=events.BRANCH_ANY)
    writer.map(binary, start, size, offset)
    for at in range(0, len(pairs) - 1, 31):
        writer.sample(pairs[at][1], branches=pairs[at : at + 32])
    return writer.save(output)


def from_llvm_profgen(binary, path):
    """For a pipe's recording, perf prints each sample's symbol although it is not asked to."""
    text = perf("script", "-i", path, "--show-mmap-events", "-Fip,brstack", cwd=path.parent).stdout
    script, output = path.with_name("script"), path.with_name("theirs.afdo")
    script.write_text(re.sub(r"(?m)^( +\w+) .*? (?=0x)", r"\1 ", text))
    run("llvm-profgen-22", f"--binary={binary}", f"--perfscript={script}", f"--output={output}")
    return load(output)


def counts(record):
    inlinees = {site: counts(inlinee) for site, inlinee in record.inlinees.items()}
    return record.head, record.lines, record.targets, inlinees


@pytest.mark.parametrize("flags", [LINES, FLOW_SENSITIVE], ids=["classic", "flow-sensitive"])
def test_branch_records_give_the_counts_of_llvm_profgen(tmp_path, flags):
    binary = build(tmp_path, "containers.cpp", *flags)
    path = traced_recording(binary, tmp_path / "perf.data")
    ours = to_sample_profile(binaries_of(path, binary), 0)
    theirs = from_llvm_profgen(binary, path)
    assert ours.traits.flow_sensitive == theirs.traits.flow_sensitive == (flags != LINES)
    assert len(theirs.functions) > 4
    assert {name: counts(each) for name, each in ours.functions.items()} == {
        name: counts(each) for name, each in theirs.functions.items()
    }


def test_a_build_with_probes_is_refused(tmp_path, tmp_path_factory):
    binary = shared_samples(tmp_path_factory, PROBES) / "build/samples"
    with pytest.raises(BinaryNeeded, match="pseudo probes"):
        to_sample_profile(binaries_of(traced_recording(binary, tmp_path / "perf.data"), binary), 0)


def test_clang_applies_a_profile_from_plain_samples(tmp_path):
    folder = timed_workspace(tmp_path)
    binaries = binaries_of(FIXTURES / "stacks.perf", folder / "app")
    profile = to_sample_profile(binaries, 0)
    assert [problem.code for problem in profile.problems] == ["profile-coarse"]
    share = (
        profile.functions[base_context("_Z5heavyy")].total / binaries.recording.events[0].samples
    )
    assert share == pytest.approx(0.6, abs=0.04)
    (folder / "app.afdo").write_bytes(encoded(profile, "extbinary"))
    use = "-fprofile-sample-use=app.afdo", "-Rpass-analysis=sample-profile"
    remarks = run("clang++-22", *LINES, *use, "-c", "timed.cpp", cwd=folder).stderr
    assert {"21", "27", "37"} <= set(re.findall(r"timed.cpp:(\d+):.*Applied [1-9]", remarks))
