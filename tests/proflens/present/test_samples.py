from profcore.report.model import (
    FunctionReport,
    FunctionSamples,
    LineReport,
    LineSamples,
    SampleCopy,
    Target,
)
from proflens.present import samples
from proflens.present.words import Name, Strong


def texts(rows):
    return ["".join(getattr(span, "text", span) for span in row) for row in rows]


def test_a_hover_opens_with_the_exact_figure_and_stays_short():
    copies = [SampleCopy(count, ("a", "b", "c", "d"), count > 9) for count in (20_000, 9, 8, 3)]
    targets = [Target(name, 5) for name in "wxyz"]
    found = LineSamples(20_020, 30_000, 0.2, 0.3, "hot", tuple(targets), tuple(copies))
    rows = samples.line_rows(LineReport(1, samples=found))
    assert texts(rows) == [
        "20,020 samples · 20% of all · hot",
        "30,000 samples with inlined callees · 30% of all",
        "Sampled calls: w 5, x 5, y 5 and 1 more",
        "20,000 inlined into a ← b ← c ← …",
        "9 called from a ← b ← c ← …",
        "8 called from a ← b ← c ← …",
        "3 in other copies and contexts",
    ]
    assert Name("w") in rows[2]
    assert Name("a") in rows[3]
    assert samples.inline_label(LineReport(1, samples=found)) == "30k samples incl."


def test_a_line_of_only_inlined_code_has_no_figure_of_its_own():
    line = LineReport(1, samples=LineSamples(inclusive_samples=7))
    assert texts(samples.line_rows(line)) == ["7 samples in inlined callees"]


def test_a_share_that_counts_several_blocks_says_so():
    line = LineReport(1, samples=LineSamples(30, 30, 0.4, 0.4, block_samples=40))
    assert texts(samples.line_rows(line)) == [
        "30 samples · 40% of all",
        "The share counts all blocks of the line: 40 samples",
    ]


def test_probes_are_marked():
    line = LineReport(1, samples=LineSamples(1, 1, samples_approximate=True))
    assert texts(samples.line_rows(line))[-1].startswith("Approximate")
    assert samples.inline_label(line) == "~1 sample"


def test_lenses():
    def lens(**fields):
        return samples.lens_parts(FunctionReport("f", 1, samples=FunctionSamples(**fields)))

    assert lens(samples=38, sample_share=0.38, sample_heat="hot") == ["hot", "38% of samples"]
    assert lens(samples=38, sample_heat="warm") == ["38 samples"]
    assert lens(unsampled="never-sampled") == ["never sampled"]
    assert lens(unsampled="new") == ["new since the profile"]


def test_nothing_without_samples():
    line, function = LineReport(1), FunctionReport("f", 1)
    assert samples.line_rows(line) == samples.function_rows(function) == []
    assert (samples.lens_parts(function), samples.inline_label(line)) == ([], None)


def test_a_hover_gives_own_samples_where_they_differ():
    def rows(own):
        found = FunctionSamples(80, 0.8, own_samples=own, own_share=own / 100)
        return samples.function_rows(FunctionReport("f", 1, samples=found))

    assert rows(30)[1] == (Strong("30 samples"), " in its own code · 30% of all")
    assert len(rows(80)) == 1


def test_what_has_next_to_no_share_is_not_called_hot_and_nothing_is_called_cold():
    def lens(heat, share):
        return samples.lens_parts(FunctionReport("f", 1, samples=FunctionSamples(9, share, heat)))

    assert lens("hot", 0.2) == ["hot", "20% of samples"]
    assert lens("hot", 0.0002) == ["<0.1% of samples"]
    assert lens("cold", 0.0002) == ["rarely run", "<0.1% of samples"]
