"""Choosing a back end, and one of its devices."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

from isoshade import plugins
from isoshade.api.checks import one_of, whole
from isoshade.backend import Adapter, Backend, Driver, Openers
from isoshade.errors import BackendUnavailable, Error, FallbackWarning, Unsupported, shown
from isoshade.loading import load
from isoshade.runtime import open_devices

if TYPE_CHECKING:
    from isoshade.api.device import Device

LAST_RESORT_RANK = 90

Raster: TypeAlias = Literal["driver", "kernels"]


def open(name: str | None = None, device: int | str | None = None, raster: Raster | None = None) -> Device:
    """Opens a back end by name, else the one in ISOSHADE_BACKEND, else the best that works.

    `device` is a number or a part of a name that `isoshade backends` lists. `raster` is "driver" or
    "kernels". Without it, ISOSHADE_RASTER decides, or else the kind of device.
    """
    return open_with(lambda backend: backend.open(adapter_for(backend, device)), candidates(name), raster)


def candidates(name: str | None) -> list[Backend]:
    """The back end that was named, which never falls back; or else all, the preferred first."""
    if name is not None and not isinstance(name, str):
        raise Error(f"a back end's name must be a string, not {shown(name)}")
    if name is None:
        name = os.environ.get("ISOSHADE_BACKEND") or None
    if name is not None:
        return [plugins.backend(name)]
    return [backend for backend in plugins.backends().values() if backend.rank <= LAST_RESORT_RANK]


def open_with(
    opener: Callable[[Backend], Driver], backends: Iterable[Backend], raster: Raster | None = None
) -> Device:
    """The first of `backends` that opens on hardware, or else the first that opens at all."""
    asked = (os.environ.get("ISOSHADE_RASTER") or None) if raster is None else raster
    if asked is not None:
        one_of(asked, "rasteriser", get_args(Raster))
    open_devices.close_abandoned()
    backends = list(backends)
    if any(backend.needs_driver for backend in backends):
        open_devices.check_not_forked()
    if len(backends) == 1:
        return _device_on(backends[0], opener, asked)
    reasons = []
    best: Device | None = None
    best_place = len(backends)
    # Those that need no driver, and the last resorts, have no hardware to find. They wait for the rest.
    for place, backend in sorted(enumerate(backends), key=lambda each: not _may_have_hardware(each[1])):
        if best and place > best_place and not _may_have_hardware(backend):
            continue
        try:
            device = _device_on(backend, opener, asked)
        except (BackendUnavailable, Unsupported) as error:
            reasons.append(f"\n  {backend.name}: {error}")
            continue
        if backend.rank >= LAST_RESORT_RANK:
            _warn_once(
                f"no graphics driver works, so the slow {backend.name} back end is in use; "
                f"`isoshade backends` says how to fix that{''.join(reasons)}"
            )
        if device.info.adapter.hardware or place < best_place:
            beaten, best, best_place = best, device, place
        else:
            beaten = device
        if beaten:
            beaten.close()
        if device.info.adapter.hardware:
            break
    if best is None:
        raise BackendUnavailable(f"no back end can open:{''.join(reasons) or ' none is installed'}")
    return best


def _may_have_hardware(backend: Backend) -> bool:
    return backend.needs_driver and backend.rank < LAST_RESORT_RANK


def _device_on(backend: Backend, opener: Callable[[Backend], Driver], raster: str | None) -> Device:
    device_class: type[Device] = load("api.device").Device  # only now, since it brings in numpy
    if isinstance(backend.open, Openers) and raster != "driver":
        backend = backend._replace(open=backend.open.for_kernels)
    driver = opener(backend)
    open_devices.note_adapters([driver.info.adapter])
    try:
        wrapped = load("runtime.extra_buffers").with_extra_buffers(driver)
        return device_class(backend.name, _with_rasteriser(backend.name, wrapped, raster))
    except BaseException:
        driver.close()
        raise


def _with_rasteriser(name: str, driver: Driver, raster: str | None) -> Driver:
    info = driver.info
    if raster == "driver" and not (info.graphics and info.raster == "driver"):
        raise Unsupported(
            f'the {name} back end has no rasteriser of its own; use raster="kernels"', "graphics"
        )
    wanted = raster == "kernels" or not info.graphics
    if info.raster == "kernels" or not (wanted or (raster is None and info.prefers_kernels)):
        return driver
    from isoshade.raster import RasterDriver

    try:
        return RasterDriver(driver)
    except Unsupported:
        if wanted:
            raise
        return driver  # kernels were only preferred, and its own rasteriser will do


def adapter_for(backend: Backend, device: int | str | None) -> Adapter | None:
    if device is None:
        return None
    if not isinstance(device, str):
        device = whole(device, "`device`, unless it is a name,")
    adapters, wanted = backend.adapters(), str(device).casefold()
    open_devices.note_adapters(adapters)
    numbered = wanted.isdecimal() and len(wanted) < 3  # "4090" is a name
    matches = [
        each
        for each in adapters
        if (str(each.number) == wanted if numbered else wanted in each.name.casefold())
    ]
    if not matches:
        listed = ", ".join(f"{each.number} ({each.name})" for each in adapters) or "none"
        raise BackendUnavailable(
            f"the {backend.name} back end has no device {shown(device)}; it has {listed}"
        )
    return max(matches, key=lambda each: each.hardware)


_warned: set[str] = set()


def _warn_once(message: str) -> None:
    """Python's own filter would repeat it for each line of a program that opens a device."""
    if message not in _warned:
        _warned.add(message)
        warnings.warn(message, FallbackWarning, stacklevel=4)
