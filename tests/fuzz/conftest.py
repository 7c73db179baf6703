import pytest

import isoshade as iso


@pytest.fixture(scope="module")
def numpy_device():
    """For what only the front end decides: numpy compiles in a fraction of a driver's time."""
    with iso.open("numpy") as device:
        yield device
