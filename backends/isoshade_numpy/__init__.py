"""The back end that needs no driver: an interpreter of the IR, and a rasteriser, over numpy arrays."""

from isoshade.backend import Adapter, Backend, Driver, hookimpl

_ADAPTER = Adapter(0, "numpy", hardware=False)


@hookimpl
def isoshade_backends() -> list[Backend]:
    return [Backend("numpy", 1, lambda: [_ADAPTER], _open, rank=90, needs_driver=False)]


def _open(adapter: Adapter | None) -> Driver:
    from isoshade_numpy.driver import NumpyDriver

    return NumpyDriver(_ADAPTER)
