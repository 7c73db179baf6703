"""Choosing a back end, and one of its devices."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable

from isoshade import api, plugins
from isoshade.api.checks import whole
from isoshade.backend import Adapter, Backend, Driver
from isoshade.errors import BackendUnavailable, Error, FallbackWarning, shown
from isoshade.runtime import lifetime

LAST_RESORT_RANK = 90


def open(name: str | None = None, device: int | str | None = None) -> api.Device:
    """Opens a back end by name, else the one in ISOSHADE_BACKEND, else the best that works.

    `device` is a number or a part of a name that `isoshade backends` lists.
    """
    return open_with(lambda backend: backend.open(adapter_for(backend, device)), candidates(name))


def candidates(name: str | None) -> list[Backend]:
    """The back end that was named, which never falls back; or else all, the preferred first."""
    if name is not None and not isinstance(name, str):
        raise Error(f"a back end's name must be a string, not {shown(name)}")
    if name is None:
        name = os.environ.get("ISOSHADE_BACKEND") or None
    if name is not None:
        return [plugins.backend(name)]
    return [backend for backend in plugins.backends().values() if backend.rank <= LAST_RESORT_RANK]


def open_with(opener: Callable[[Backend], Driver], backends: Iterable[Backend]) -> api.Device:
    """The first that opens on hardware, or else the first that opens at all."""
    lifetime.close_abandoned()
    backends = list(backends)
    if any(backend.rank != LAST_RESORT_RANK for backend in backends):  # the last resort needs no driver
        lifetime.check_not_forked()
    if len(backends) == 1:
        return _opened(backends[0], opener)
    software: api.Device | None = None
    reasons = []
    for backend in backends:
        if software and backend.rank >= LAST_RESORT_RANK:
            break
        try:
            device = _opened(backend, opener)
        except BackendUnavailable as error:
            reasons.append(f"\n  {backend.name}: {error}")
            continue
        if backend.rank >= LAST_RESORT_RANK:
            _warn_once(
                f"no graphics driver works, so the slow {backend.name} back end is in use; "
                f"`isoshade backends` says how to mend that{''.join(reasons)}"
            )
        if device.info.adapter.hardware:
            if software:
                software.close()
            return device
        if software:
            device.close()
        software = software or device
    if software is None:
        raise BackendUnavailable(f"no back end can open:{''.join(reasons) or ' none is installed'}")
    return software


def _opened(backend: Backend, opener: Callable[[Backend], Driver]) -> api.Device:
    driver = opener(backend)  # first, as it may import the rest meanwhile
    try:
        kind = api.Device
    except BaseException:  # such as Ctrl-C, during that import
        driver.close()
        raise
    return kind(backend.name, driver)


def adapter_for(backend: Backend, device: int | str | None) -> Adapter | None:
    if device is None:
        return None
    if not isinstance(device, str):
        device = whole(device, "`device`, unless it is a name,")
    adapters, wanted = backend.adapters(), str(device).casefold()
    lifetime.note_adapters(adapters)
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
