"""The device API: checks each call, and records it on one ordered command list."""

from isoshade.backend import Blend
from isoshade.host.buffer import Buffer
from isoshade.host.code import compile
from isoshade.host.data.arrays import dtype
from isoshade.host.device import Device
from isoshade.host.geometry import DrawCommand, Geometry
from isoshade.host.kernel import Kernel
from isoshade.host.opening import open
from isoshade.host.pipeline import Pipeline
from isoshade.host.target import Target
from isoshade.host.texture import Texture
from isoshade.host.view import View
from isoshade.host.work.readback import Readback

__all__ = [
    "Blend",
    "Buffer",
    "Device",
    "DrawCommand",
    "Geometry",
    "Kernel",
    "Pipeline",
    "Readback",
    "Target",
    "Texture",
    "View",
    "compile",
    "dtype",
    "open",
]
