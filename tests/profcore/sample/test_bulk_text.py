"""Reading text on arrays gives what the line-by-line parser gives, or declines."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from profcore.errors import ProfileError
from profcore.sample import bulk_text, text
from profcore.sample.options import SampleOptions
from profcore.sample.profile import TableProfile
from tests.support import strategies as profiles
from tests.support.damage import damaged
from tests.support.samples import encoded, profdata, shared_samples

REGULAR = """\
main:30:1
 2.1: 9 g:5 h:5 12345678901234567890:7
 1: 4
 3: f:17
  1: 7
  2: h:10
   1: 10
   !Attributes: 4
  !CFGChecksum: 12
 3: 17:2
 4: 0
 !Attributes: 2
ns::h(int, char):5:4
 1: 5
empty:0:0
"""


def read(source, *, in_bulk, batch=40):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "MIN_BULK_SIZE", 1 if in_bulk else 1 << 60)
        patch.setattr(bulk_text, "BATCH", batch)
        return text.read(source if isinstance(source, bytes) else source.encode())


def outcome(profile):
    """Encoded first, since asking for the functions discards the table."""
    data = encoded(profile, "extbinary", SampleOptions(split_layout=True))
    return data, profile.traits, profile.names, profile.summary, profile.functions


@profiles.quick(30)
@given(contexts=st.booleans(), probes=st.booleans(), data=st.data())
def test_generated_profiles(contexts, probes, data):
    functions = data.draw(profiles.sample_functions(10**19 - 1, contexts))
    source = profiles.samples_text(functions, contexts).replace("größe", "size")
    source += " !CFGChecksum: 7\n" * probes
    profile = read(source, in_bulk=True)
    assert isinstance(profile, TableProfile)
    assert outcome(profile) == outcome(read(source, in_bulk=False))


def test_llvm_profgens_text_converts_as_with_llvm_profdata(tmp_path_factory, tmp_path):
    path = shared_samples(tmp_path_factory) / "build/samples.afdo"
    profile = read(path.read_bytes(), in_bulk=True, batch=1000)
    assert isinstance(profile, TableProfile)
    profdata("merge", "--extbinary", path, "-o", tmp_path / "theirs")
    assert encoded(profile, "extbinary") == (tmp_path / "theirs").read_bytes()


@pytest.mark.parametrize(
    "more",
    [
        "main:1:1\n",
        " 1: 2\n 1: 3\n",
        " 1: 2 g:1 g:2\n",
        " 1: f:1\n 1: f:2\n",
        " !Attributes: 1\n !Attributes: 0\n",
        "   1: 2\n",
        " 1: vtables A:3\n",
        " 1: 2 ns::g(int, char):5\n",
        f" 1: {2**64 - 1}\n",
        "# x:1:1\n",
        " 1: 2\r\n",
        " 1: 2",
    ],
)
def test_irregular_text_is_read_line_by_line(more):
    assert isinstance(read(REGULAR, in_bulk=True), TableProfile)
    profile = read(REGULAR + more, in_bulk=True)
    assert not isinstance(profile, TableProfile)
    assert outcome(profile) == outcome(read(REGULAR + more, in_bulk=False))


def test_damaged_text_gives_the_same_result_or_error():
    def result(data, in_bulk):
        try:
            return outcome(read(data, in_bulk=in_bulk, batch=1000))
        except ProfileError as error:
            return str(error)

    wrong = [" 65536: 1\n", " 1.4294967296: 1\n", " 1: 9x:1\n", "[a @ ]:1:1\n"]
    for data in (*damaged(REGULAR.encode(), 200), *((REGULAR + line).encode() for line in wrong)):
        assert result(data, True) == result(data, False)
