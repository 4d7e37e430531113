import zlib

import pytest

from profcore.errors import LimitExceeded, MalformedFile
from profcore.wire.compression import inflate, unzstd

try:
    from compression import zstd
except ImportError:
    from backports import zstd

CODECS = pytest.mark.parametrize(
    ("compress", "decompress"), [(zlib.compress, inflate), (zstd.compress, unzstd)]
)


@CODECS
@pytest.mark.parametrize("announced", [0, 999, 1001])
def test_only_the_announced_size_is_accepted(compress, decompress, announced):
    packed = compress(bytes(1000))
    assert decompress(packed, 1000, "it") == bytes(1000)
    with pytest.raises(MalformedFile):
        decompress(packed, announced, "it")


@CODECS
def test_a_cut_stream_and_an_absurd_size_are_refused(compress, decompress):
    packed = compress(bytes(range(256)) * 9)
    with pytest.raises(MalformedFile):
        decompress(packed[:-9], 256 * 9, "it")
    with pytest.raises(LimitExceeded):
        decompress(packed, 1 << 40, "it")
