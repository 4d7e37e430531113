"""`show` of counts beside llvm-profdata 22, on the kinds of profile that change what it prints."""

import pytest

from tests.support.merging import call, profdata
from tests.support.raw_profiles import FIXTURES

VIEWS = [
    "--all-functions --counts --ic-targets --memop-sizes --show-vtables --detailed-summary "
    "--binary-ids --profile-version --temporal-profile-traces --topn=4",
    "--function=a --showcs --counts --detailed-summary --value-cutoff=2",
    "--covered",
    "--all-functions --text",
]
TEXTS = {
    "context-sensitive": f":csir\na\n1\n2\n5\n1\n\na\n{2**60 + 1}\n1\n9\n\nb\n{2**60}\n1\n0\n",
    "pseudo": f":ir\nhot\n1\n2\n{2**64 - 1}\n0\n\nwarm\n1\n1\n{2**64 - 2}\n\na\n1\n1\n4\n",
    "unknown targets": "a\n1\n1\n4\n1\n0\n2\n2\nabsent:3\n** External Symbol **:1\n0\n",
    "ties": ":ir\n:entry_first\n" + "".join(f"{name}\n1\n1\n7\n" for name in "fbeadc"),
    "nothing ran": "a\n1\n2\n0\n0\n",
    "no functions": ":ir\n",
}


def assert_shown_alike(path):
    for view in VIEWS:
        assert call("show", path, *view.split()).stdout == profdata("show", path, *view.split())


@pytest.mark.parametrize(
    "name",
    [
        *("v4.indexed", "v9.indexed", "v10.profraw", "v10-ir.proftext", "v10-32bit.profraw"),
        *("v10-ir.indexed", "v10-single-byte.profraw", "v10-temporal.indexed"),
    ],
)
def test_real_files(name):
    assert_shown_alike(FIXTURES / name)


@pytest.mark.parametrize("name", TEXTS)
def test_odd_profiles(tmp_path, name):
    (tmp_path / "in").write_text(TEXTS[name])
    assert_shown_alike(tmp_path / "in")


def test_a_front_end_hash_that_looks_context_sensitive_stays_in_the_summary(tmp_path):
    (tmp_path / "in").write_text(f"a\n{2**60 + 1}\n1\n9\n")
    assert "Total count: 9\n" in call("show", tmp_path / "in").stdout
