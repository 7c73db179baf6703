"""The pytest plugin. It stands outside `isoshade`, which unrelated test runs then never import."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from isoshade import Device


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("isoshade").addoption(
        "--iso-backend",
        action="append",
        metavar="NAME",
        help="give iso_device only this back end, which must then open; may be repeated",
    )


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "iso_device" in metafunc.fixturenames:
        from isoshade import plugins

        names = metafunc.config.getoption("iso_backend") or plugins.backends()
        metafunc.parametrize("_iso_backend", list(dict.fromkeys(names)))


@pytest.fixture
def iso_device(_iso_backend: str, pytestconfig: pytest.Config) -> "Iterator[Device]":
    """A fresh isoshade device on each back end in turn. Those that cannot open are skipped."""
    import isoshade

    try:
        device = isoshade.open(_iso_backend)
    except isoshade.BackendUnavailable as error:
        if pytestconfig.getoption("iso_backend"):
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        pytest.skip(f"{_iso_backend} is unavailable: {error}")
    with device:
        yield device
