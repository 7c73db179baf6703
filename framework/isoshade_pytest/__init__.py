"""The pytest plugin. It stands outside `isoshade`, which unrelated test runs then never import."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from isoshade import Device
    from isoshade.api.opening import Raster


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("isoshade")
    group.addoption(
        "--iso-backend",
        action="append",
        metavar="NAME",
        help="give iso_device only this back end, which must then open; may be repeated",
    )
    group.addoption(
        "--iso-raster",
        action="append",
        choices=("driver", "kernels"),
        help="give iso_device this rasteriser; may be repeated",
    )


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "iso_device" in metafunc.fixturenames:
        from isoshade import plugins

        names = metafunc.config.getoption("iso_backend") or plugins.backends()
        metafunc.parametrize("_iso_backend", list(dict.fromkeys(names)))
        if rasters := metafunc.config.getoption("iso_raster"):
            metafunc.parametrize("_iso_raster", list(dict.fromkeys(rasters)))


@pytest.fixture
def _iso_raster() -> None:
    """The device's own choice, unless `--iso-raster` overrides this fixture."""


@pytest.fixture
def iso_device(
    _iso_backend: str, _iso_raster: "Raster | None", pytestconfig: pytest.Config
) -> "Iterator[Device]":
    """A fresh isoshade device on each back end in turn. Those that cannot open are skipped."""
    import isoshade

    try:
        device = isoshade.open(_iso_backend, raster=_iso_raster)
    except (isoshade.BackendUnavailable, isoshade.Unsupported) as error:
        if pytestconfig.getoption("iso_backend"):
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        pytest.skip(f"{_iso_backend} is unavailable: {error}")
    with device:
        yield device
