import pytest

from profcore.errors import MalformedFile, TruncatedFile
from profcore.wire.cursor import Cursor
from profcore.wire.leb128 import encode_uleb


@pytest.mark.parametrize(
    ("value", "encoded"),
    [(0, "00"), (127, "7f"), (128, "8001"), (12857, "b964"), (2**64 - 1, "ff" * 9 + "01")],
)
def test_unsigned_leb128(value, encoded):
    assert encode_uleb(value).hex() == encoded
    assert Cursor(bytes.fromhex(encoded)).uleb("it") == value


@pytest.mark.parametrize(
    ("value", "encoded"), [(2, "02"), (-2, "7e"), (127, "ff00"), (-129, "ff7e")]
)
def test_signed_leb128(value, encoded):
    assert Cursor(bytes.fromhex(encoded)).sleb("it") == value


@pytest.mark.parametrize("encoded", ["ff" * 9 + "02", "80" * 11])
def test_a_number_over_64_bits_is_refused(encoded):
    with pytest.raises(MalformedFile, match="64 bits"):
        Cursor(bytes.fromhex(encoded) + bytes(8)).uleb("it")


def test_a_false_count_fails_before_anything_is_allocated():
    with pytest.raises(TruncatedFile, match=r"the counters needs .* at byte 8, and 8 are left"):
        Cursor(bytes(16), 8).u64s(2**60, "the counters")


def test_a_split_cursor_stops_at_its_own_end():
    with pytest.raises(TruncatedFile):
        Cursor(b"abc\0").split(3, "a part").cstring("a name")
