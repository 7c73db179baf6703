import warnings

import pytest

import isoshade as iso


@pytest.fixture
def device():
    """The numpy back end, whatever `--backend` says. A warning that escapes it fails the test."""
    with warnings.catch_warnings(), iso.open("numpy") as opened:
        warnings.simplefilter("error")
        yield opened
