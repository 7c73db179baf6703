import pytest

import isoshade as iso


@pytest.fixture(scope="module")
def device(backend):
    """One device for a whole file: these tests leave nothing behind on it."""
    with iso.open(backend) as opened:
        yield opened
