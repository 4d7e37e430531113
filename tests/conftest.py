import signal

import pytest

from tests.support.builds import build_counts, build_heap

# A shell's background job ignores Ctrl-C, and would pass that on to the commands under test.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PROFLENS_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def counts_workspace(tmp_path_factory):
    """Shared between tests: copy it before changing anything."""
    return build_counts(tmp_path_factory.mktemp("counts"))


@pytest.fixture(scope="session")
def heap_workspace(tmp_path_factory):
    """Shared between tests: copy it before changing anything."""
    return build_heap(tmp_path_factory.mktemp("heap"))
