from pathlib import Path

from profcore.report.model import FileReport, LineCounts, LineReport, LineSamples
from proflens.present.heat import NEVER_RAN, heat_levels


def levels(*lines):
    lines = tuple(LineReport(number, *parts) for number, parts in enumerate(lines, 1))
    found = heat_levels(FileReport(Path("a.cpp"), lines=lines))
    return [found.get(line.line) for line in lines]


def test_each_power_of_ten_is_a_step_when_there_are_seven():
    counts = [0, *(10**power for power in range(8))]
    assert levels(*([LineCounts(count=count)] for count in counts)) == list(range(9))


def test_running_once_is_not_hot():
    assert levels([LineCounts(count=1)], [LineCounts(ran=True)]) == [1, 1]


def test_samples_decide_and_an_unsampled_line_may_have_run():
    def sampled(samples):
        return LineSamples(samples=samples, inclusive_samples=samples)

    assert levels(
        [LineCounts(count=0), sampled(500)],
        [LineCounts(count=10**9)],
        [LineCounts(ran=False)],
        [None, sampled(0)],
    ) == [8, 1, NEVER_RAN, None]
