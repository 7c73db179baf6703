"""Chooses the device that draws, and the one that puts its pictures in a window."""

from contextlib import ExitStack

from isoshade import plugins
from isoshade.api import Device
from isoshade.api.opening import Raster, adapter_for, candidates, open_with
from isoshade.backend import Backend, Driver
from isoshade.errors import BackendUnavailable, Unsupported, shown
from isoshade.frames.arguments import Size
from isoshade.frames.devices import DeviceChoice
from isoshade.viewer.native import LARGEST_SIDE, NativeWindow, connect


def open_window(
    stack: ExitStack,
    size: Size,
    backend: str | Device | None,
    device: int | str | None,
    raster: Raster | None,
) -> tuple[NativeWindow, Device, Device]:
    """A hidden window, the device to draw with and the one that presents. `stack` closes what it opens."""
    if max(size) > LARGEST_SIDE:
        raise Unsupported(
            f"a window is at most {LARGEST_SIDE} pixels a side, not {'x'.join(map(shown, size))}"
        )
    if isinstance(backend, Device):
        window, drawer = None, DeviceChoice(backend, device, raster).open()
        drawer.core.guard.check()
        connect()
    else:
        backends = candidates(backend)
        connect()
        window, drawer = _open_best(stack, size, backends, device, raster)
    if window:
        return window, drawer, drawer
    with_windows = [each for each in plugins.backends().values() if each.windows]
    try:
        window, presenter = _open_best(stack, size, with_windows, None, "driver")
    except BackendUnavailable as error:
        raise BackendUnavailable(
            f"the {drawer.backend} back end needs another to show its pictures in a window, but {error}"
        ) from error
    assert window
    return window, drawer, presenter


def _open_best(
    stack: ExitStack, size: Size, backends: list[Backend], device: int | str | None, raster: Raster | None
) -> tuple[NativeWindow | None, Device]:
    """The best of the back ends, with its window if it can present."""
    windows: dict[str, NativeWindow] = {}

    def open_driver(backend: Backend) -> Driver:
        adapter = adapter_for(backend, device)
        if backend.windows is None:
            return backend.open(adapter)
        windows[backend.name] = NativeWindow(size, backend.windows.hints())
        return backend.windows.open(adapter, windows[backend.name].handle)

    try:
        opened = open_with(open_driver, backends, raster)
        if window := windows.pop(opened.backend, None):
            stack.callback(window.destroy)  # only after its driver has closed
        return window, stack.enter_context(opened)
    finally:
        for unused in windows.values():
            unused.destroy()
