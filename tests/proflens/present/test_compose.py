from pathlib import Path

import pytest

from profcore.report.model import FileReport, FunctionCounts, FunctionReport, FunctionSamples
from proflens.present.compose import lenses

BUSY = FunctionCounts(calls=900, max_count=900, heat="hot")
RARE = FunctionCounts(calls=2, max_count=2, heat="cold")


def sampled(share, heat):
    return FunctionSamples(samples=int(share * 1000), sample_share=share, sample_heat=heat)


@pytest.mark.parametrize(
    ("counts", "samples", "title"),
    [
        (BUSY, None, "900 calls · hot"),
        (BUSY, sampled(0.38, "hot"), "900 calls · hot · 38% of samples"),
        (RARE, sampled(0.38, "hot"), "2 calls · hot · 38% of samples"),
        (BUSY, sampled(0.01, "warm"), "900 calls · 1.0% of samples"),
        (BUSY, FunctionSamples(unsampled="never-sampled"), "900 calls · never sampled"),
        (BUSY, FunctionSamples(unsampled="new"), "900 calls · hot · new since the profile"),
        (
            FunctionCounts(calls=0),
            sampled(0.16, "hot"),
            "never called in counted runs · hot · 16% of samples",
        ),
    ],
)
def test_a_lens_has_one_heat_and_the_samples_decide_it(counts, samples, title):
    function = FunctionReport("f", 1, counts=counts, samples=samples)
    assert lenses(FileReport(Path("a.cpp"), functions=(function,))) == {1: [title]}
