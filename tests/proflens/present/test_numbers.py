import re
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proflens.present.numbers import percent, short, size

UNITS = {"%": Fraction(1, 100), "": 1, " B": 1}
UNITS |= {unit: 1000**n for n, unit in enumerate("kMGTPE", 1)}
UNITS |= {f" {unit}iB": 1024**n for n, unit in enumerate("KMGTPE", 1)}


def assert_holds(text, exact):
    sign, digits, unit = re.fullmatch(r"([≥≤>])([\d.,]+)(.*)", text).groups()
    shown = Fraction(digits.replace(",", "")) * UNITS[unit]
    assert {"≥": exact >= shown, "≤": exact <= shown, ">": exact > shown}[sign]


@pytest.mark.parametrize(
    ("share", "exact", "at_least", "at_most"),
    [
        (0, "0%", "≥0%", "≤0%"),
        (0.00004, "<0.1%", ">0%", "≤0.01%"),
        (0.0237, "2.4%", "≥2.3%", "≤2.4%"),
        (0.29, "29%", "≥29%", "≤29%"),
        (0.503, "50%", "≥50%", "≤51%"),
        (0.507, "51%", "≥50%", "≤51%"),
        (0.99996, ">99%", "≥99.99%", "≤100.00%"),
        (1, "100%", "≥100%", "≤100%"),
    ],
)
def test_a_share_is_rounded_to_the_nearest_and_a_bound_outwards(share, exact, at_least, at_most):
    assert [percent(share, bound) for bound in ("", "≥", "≤")] == [exact, at_least, at_most]


def test_an_amount_is_rounded_to_the_nearest_and_a_lower_bound_down():
    assert (short(12_389), short(12_389, "≥")) == ("12.4k", "≥12.3k")
    assert (short(999_999), short(999_999, "≥")) == ("1M", "≥999k")
    assert (size(2047), size(2047, "≥")) == ("2 KiB", "≥1.99 KiB")
    assert (size(0), size(999), size(1000)) == ("0 B", "999 B", "0.977 KiB")


@given(st.integers(0, 10**6), st.integers(1, 10**6), st.sampled_from("≥≤"))
def test_a_bound_that_is_shown_is_true(part, rest, bound):
    assert_holds(percent(part / (part + rest), bound), Fraction(part, part + rest))
    assert_holds(short(part * rest, bound), part * rest)
    assert_holds(size(part * rest, bound), part * rest)
