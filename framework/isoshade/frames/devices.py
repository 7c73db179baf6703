"""Which device a scene is drawn on."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import get_ident
from typing import TYPE_CHECKING

from isoshade import api
from isoshade.errors import Error

if TYPE_CHECKING:
    from isoshade.api.opening import Raster


@dataclass(frozen=True)
class DeviceChoice:
    """The arguments of `isoshade.open`, or else a device that is open already."""

    backend: str | api.Device | None = None
    device: str | int | None = None
    raster: Raster | None = None

    def __post_init__(self) -> None:
        for option, value in {"device": self.device, "raster": self.raster}.items():
            if value is not None and isinstance(self.backend, api.Device):
                raise Error(f"`{option}=` chooses what to open, and `backend=` is open already")

    def open(self) -> api.Device:
        if isinstance(self.backend, api.Device):
            return self.backend
        return api.open(self.backend, self.device, self.raster)

    @contextmanager
    def opened(self) -> Iterator[api.Device]:
        """The device, for the length of a block. One that was open before stays open."""
        device, thread = self.open(), get_ident()
        try:
            yield device
        finally:
            # An abandoned stream may be collected on any thread. A dropped device is closed later.
            if device is not self.backend and get_ident() == thread:
                device.close()
