"""Real profiles of tests/programs/samples.cpp, and profiles written for its binary."""

import shutil

import pytest

from profcore.sample.options import SampleOptions
from tests.support.builds import expectations
from tests.support.placing import place
from tests.support.samples import (
    CONTEXTS,
    PROBES,
    placer_for,
    profdata,
    rewritten,
    shared_contexts,
    shared_samples,
)
from tests.support.tools import run

SHARED, MERGED, OFTEN = 19, 29, 43  # The lines of their names.


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return shared_samples(tmp_path_factory)


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    return shared_samples(tmp_path_factory, PROBES)


def placed(folder, *profiles):
    placer = placer_for(folder, profiles, folder / "build/samples")
    return place(placer, folder / "samples.cpp")


def lines_of(placement):
    return {line.line: line.samples for line in placement.lines}


def functions_of(placement):
    return {function.name: function.samples for function in placement.functions}


def written(tmp_path, text):
    (tmp_path / "written.afdo").write_text(text)
    return tmp_path / "written.afdo"


def line_with(folder, text):
    lines = (folder / "samples.cpp").read_text().split("\n")
    return next(number for number, line in enumerate(lines, 1) if line.strip().startswith(text))


@pytest.mark.parametrize("contexts", [False, True], ids=["plain", "contexts"])
@pytest.mark.parametrize(
    "flags", [None, [], ["--use-md5"], ["--compress-all-sections"]], ids=lambda flags: str(flags)
)
def test_every_expectation_holds(folder, contexts, flags, tmp_path, tmp_path_factory):
    profile = shared_contexts(tmp_path_factory) if contexts else folder / "build/samples.afdo"
    if flags is not None:
        profdata("merge", profile, *flags, "-o", tmp_path / "converted")
        profile = tmp_path / "converted"
    placement = placed(folder, profile)
    lines = lines_of(placement)
    assert not placement.problems
    for number, expected in expectations(folder / "samples.cpp").items():
        # llvm-profgen records no zeros for contexts, and what is not recorded is unknown.
        if "none" in expected or (contexts and expected["count"] == "0"):
            assert number not in lines
            continue
        line = lines[number]
        assert line.samples == int(expected["count"]), number
        targets = ",".join(f"{t.name.partition('(')[0]}={t.count}" for t in line.sample_targets)
        assert targets == expected.get("targets", "")
        split = expected.get("copies") or (contexts and expected.get("contexts"))
        if split:
            assert ",".join(map(str, sorted(c.samples for c in line.sample_copies))) == split
            assert {c.inlined for c in line.sample_copies} == {"copies" in expected}
        assert line.samples_approximate is None


def test_inlined_callees_count_only_inclusively(folder, tmp_path_factory):
    call = line_with(folder, "inlined(i);")
    plain = lines_of(placed(folder, folder / "build/samples.afdo"))
    assert (plain[call].samples, plain[call].inclusive_samples) == (None, 1000 + 1000 + 250)
    assert plain[call + 1].inclusive_samples == 1000
    assert [copy.callers for copy in plain[13].sample_copies] == [("often(int)",), ("rarely(int)",)]

    contexts = lines_of(placed(folder, shared_contexts(tmp_path_factory)))
    assert (contexts[call].samples, contexts[call].inclusive_samples) == (1000, 3250)
    assert contexts[call + 1].inclusive_samples == 1000
    callers = contexts[SHARED + 1].sample_copies[0].callers
    assert callers == ("often(int)", "dispatch(void (*)(int), int)", "main")


def test_shares_functions_and_stacks_use_one_total(folder):
    placer = placer_for(folder, [folder / "build/samples.afdo"], folder / "build/samples")
    placement = place(placer, folder / "samples.cpp")
    summary = profdata("show", "--detailed-summary", folder / "build/samples.afdo")
    total = int(summary.partition("Total count: ")[2].split()[0])
    functions = functions_of(placement)
    assert functions["shared(int)"].samples == 4300
    assert functions["shared(int)"].sample_share == 4300 / total
    assert functions["shared(int)"].sample_heat == "hot"
    assert functions["instance"].samples == 2200
    assert functions["often(int)"].samples == 6000 + 2250
    assert lines_of(placement)[SHARED + 1].sample_share == 1100 / total

    stacks = {tuple(f.name for f in stack.frames): stack for stack in placer.stacks()}
    assert sum(stack.weight for stack in stacks.values()) == total
    inlined = stacks["often(int)", "inlined(int)"]
    assert inlined.weight == 2250
    assert inlined.frames[0][1:] == (folder / "samples.cpp", OFTEN)
    assert placer.files() == {folder / "samples.cpp"}
    assert not placer.problems()


def test_own_shares_add_up_to_the_whole(folder):
    functions = functions_of(placed(folder, folder / "build/samples.afdo"))
    assert (functions["often(int)"].own_samples, functions["often(int)"].samples) == (6000, 8250)
    assert sum(each.own_share for each in functions.values()) == pytest.approx(1)
    assert sum(each.sample_share for each in functions.values()) > 1.05


def test_discriminators_are_not_added(folder, tmp_path):
    profile = written(tmp_path, "_Z6sharedi:99:1\n 1: 5\n 1.1: 7 a:2\n 1.2: 6 a:3\n")
    line = lines_of(placed(folder, profile))[SHARED + 1]
    assert (line.samples, line.sample_targets[0].count) == (7, 5)


def test_the_shares_of_lines_add_up_to_their_functions(folder, tmp_path):
    text = "_Z6sharedi:99:1\n 1: 10\n 1.1: 30\n 2: 10\n_Z6mergedi:99:1\n 1: 50\n"
    placement = placed(folder, written(tmp_path, text))
    first, second = (lines_of(placement)[SHARED + offset] for offset in (1, 2))
    assert (first.samples, first.block_samples, first.sample_share) == (30, 40, 0.4)
    assert (second.samples, second.block_samples, second.sample_share) == (10, None, 0.1)
    assert first.inclusive_share == 0.4
    assert functions_of(placement)["shared(int)"].sample_share == 0.5


def test_code_with_line_0_lands_on_no_line(folder, tmp_path):
    text = f"_Z6mergedi:9:1\n 1: 5\n {65536 - MERGED}: 77\n 65535: 66\n"
    placement = placed(folder, written(tmp_path, text))
    assert {n: line.samples for n, line in lines_of(placement).items()} == {MERGED + 1: 5}
    assert functions_of(placement)["merged(int)"].samples == 5 + 77 + 66
    assert not placement.problems


def test_profiles_add_up(folder):
    profile = folder / "build/samples.afdo"
    once, twice = (lines_of(placed(folder, *[profile] * n))[SHARED + 1] for n in (1, 2))
    assert (twice.samples, twice.sample_share) == (2200, once.sample_share)


def test_inlinees_copied_to_the_base_count_once(folder, tmp_path, tmp_path_factory):
    options = SampleOptions(layout="nest", merged_base_profiles=True)
    nested = rewritten(shared_contexts(tmp_path_factory), tmp_path / "nested", "text", options)
    lines = lines_of(placed(folder, nested))
    assert (lines[13].samples, lines[SHARED + 1].samples) == (1100, 1100)


def test_a_function_that_does_not_fit_is_withheld_and_named(folder, tmp_path):
    text = "_Z6sharedi:9:1\n 1: 5\n 11: 4\n_Z6mergedi:3:1\n 1: 3\ngone:8:1\n 1: 8\n"
    placer = placer_for(folder, [written(tmp_path, text)], folder / "build/samples")
    placement = place(placer, folder / "samples.cpp")
    assert list(lines_of(placement)) == [MERGED + 1]
    assert list(functions_of(placement)) == ["merged(int)"]
    (problem,) = placement.problems
    assert (problem.code, problem.line) == ("function-out-of-date", SHARED)
    assert "shared(int)" in problem.message
    (unknown,) = placer.problems()
    assert unknown.code == "samples-functions-unknown"
    assert unknown.message.endswith(": gone")


def test_a_symbol_list_tells_never_sampled_from_new(folder, tmp_path):
    profile = written(tmp_path, "_Z6sharedi:9:1\n 1: 5\n")
    assert list(functions_of(placed(folder, profile))) == ["shared(int)"]
    options = SampleOptions(symbols=frozenset({"_Z6sharedi", "_Z6mergedi"}))
    functions = functions_of(placed(folder, rewritten(profile, tmp_path / "l", options=options)))
    assert functions["shared(int)"].unsampled is None
    assert functions["merged(int)"].unsampled == "never-sampled"
    assert functions["often(int)"].unsampled == "new"
    assert "inlined(int)" not in functions


def test_unknown_counts_are_left_out(folder, tmp_path):
    placement = placed(folder, written(tmp_path, f"_Z6sharedi:9:1\n 1: 5\n 2: {2**64 - 1}\n"))
    ((number, line),) = lines_of(placement).items()
    assert (number, line.samples, line.sample_share) == (SHARED + 1, 5, None)
    assert [problem.code for problem in placement.problems] == ["samples-count-unknown"]


def test_a_damaged_profile_is_a_problem_and_the_other_still_shows(folder, tmp_path):
    good = folder / "build/samples.afdo"
    bad = rewritten(good, tmp_path / "bad")
    data = bad.read_bytes()
    bad.write_bytes(data[:-150] + b"\xff" * 100 + data[-50:])
    placement = placed(folder, bad, good)
    assert lines_of(placement)[SHARED + 1].samples == 1100
    assert [(p.code, p.path) for p in placement.problems] == [("malformed-file", bad)]


@pytest.mark.parametrize("layout", [None, CONTEXTS, ()], ids=["plain", "contexts", "nested"])
def test_probes_land_on_lines_and_are_approximate(probed, layout, tmp_path, tmp_path_factory):
    profile = probed / "build/samples.afdo"
    if layout is not None:
        profile = shared_contexts(tmp_path_factory, PROBES, layout)
    placement = placed(probed, profile)
    lines = lines_of(placement)
    assert not placement.problems
    assert all(line.samples_approximate for line in lines.values())
    expected = {13: 1100, 15: 275, SHARED + 1: 1100, SHARED + 3: 100, SHARED + 5: 0}
    assert {number: lines[number].samples for number in expected} == expected
    assert lines[line_with(probed, "inlined(i);")].inclusive_samples >= 2250
    if layout != ():  # Nesting turns calls into inlinees.
        targets = lines[line_with(probed, "f(i);")].sample_targets
        assert [(t.name, t.count) for t in targets] == [("often(int)", 1000), ("rarely(int)", 100)]
    hashed = rewritten(profile, tmp_path / "md5", options=SampleOptions(use_md5=True))
    assert lines_of(placed(probed, hashed)) == lines


def test_probes_need_an_equal_checksum(probed, tmp_path):
    head, name, rest = (probed / "build/samples.afdo").read_text().partition("\n_Z6sharedi:")
    text = head + name + rest.replace("!CFGChecksum: ", "!CFGChecksum: 9", 1)
    placement = placed(probed, written(tmp_path, text))
    assert not set(lines_of(placement)) & set(range(SHARED, MERGED))
    assert lines_of(placement)[13].samples == 1100
    assert [(p.code, p.line) for p in placement.problems] == [("function-out-of-date", SHARED)]


def test_probe_ids_are_never_taken_for_lines(folder, probed):
    placer = placer_for(folder, [probed / "build/samples.afdo"], folder / "build/samples")
    assert not place(placer, folder / "samples.cpp").lines
    (problem,) = placer.problems()
    assert "-fpseudo-probe-for-profiling" in problem.message


def test_a_binary_without_debug_information_is_named(folder, tmp_path):
    binary = shutil.copy(folder / "build/samples", tmp_path)
    run("llvm-strip-22", "--strip-debug", binary)
    placer = placer_for(folder, [folder / "build/samples.afdo"], binary)
    assert not placer.files()
    assert [problem.code for problem in placer.problems()] == ["samples-missing-flag"]
