"""The words for a perf recording's figures."""

from dataclasses import replace
from pathlib import Path

from profcore.report.model import FileReport, FunctionReport, LineReport, LineSamples, SampledCall
from profcore.source.syntax import Source
from proflens.present import candidates, perf
from proflens.present.heat import heat_levels
from proflens.present.markdown import markdown
from proflens.present.plain import plain


def line(number, own, inclusive, total, **more):
    samples = LineSamples(
        own, inclusive, own / 1000, inclusive / 1000, sample_event="cycles", **more
    )
    return LineReport(
        number, samples=replace(samples, total_samples=total, total_share=total / 1000)
    )


def test_a_hover_opens_with_the_widest_figure_and_repeats_none():
    def hover(*figures, **more):
        return [*map(plain, perf.rows(line(1, *figures, **more).samples))]

    assert hover(20, 20, 20) == ["20 samples · 2.0% of cycles"]
    assert hover(0, 0, 500) == ["500 samples with callees · 50% of cycles"]
    assert hover(10, 30, 500, total_at_least=True)[:2] == [
        "≥500 samples with callees · ≥50% of cycles",
        "30 with inlined callees (3.0%) · 10 in its own code (1.0%)",
    ]


def test_a_bound_on_a_tiny_or_nearly_whole_share_has_one_sign():
    def label(total):
        return perf.inline_label(line(1, 0, 0, total, total_at_least=True).samples)

    assert label(0.2) == "≥0.02% with callees"
    assert label(997) == "≥99.70% with callees"


def test_names_of_events_and_callees_stay_text():
    hostile = "[x](command:y)"
    found = line(1, 0, 0, 5, sample_callees=(SampledCall(hostile, 5, 0.005),)).samples
    text = markdown(perf.rows(replace(found, sample_event=hostile)))
    assert text.count(f"`{hostile}`") == text.count(hostile) == 2


def test_a_costly_call_is_as_hot_as_the_loop_that_it_reaches():
    lines = line(1, 0, 0, 900), line(2, 900, 900, 900), line(3, 1, 1, 1)
    assert heat_levels(FileReport(Path("a.c"), lines=lines)) == {1: 8, 2: 8, 3: 1}
    assert [perf.inline_label(each.samples) for each in lines] == [
        "90% with callees",
        "90%",
        "0.1%",
    ]


def test_a_loop_has_the_samples_of_its_body():
    source = ["for (;;)", "{", "\twhile (a)", "\t\tb();", "#if X", "\tc();", "}", "d();"]
    report = FileReport(Path("a.c"), lines=tuple(line(n, 1, 10 * n, 500) for n in (4, 6, 7, 8)))

    def loops(report):
        found = [
            loop.whole
            for _, loop in candidates.loops(report, Source(report.path, "\n".join(source)))
        ]
        return [
            (each.line, each.samples.samples, each.samples.samples_approximate) for each in found
        ]

    assert loops(report) == [(1, 170, None), (3, 40, None)]
    with_lambda = replace(report, functions=(FunctionReport("operator()", 6),))
    assert loops(with_lambda) == [(1, 70, True), (3, 40, None)]
