"""The device API: checks each call, and records it on one ordered command list."""

from typing import TYPE_CHECKING

# At once, so that the exit handlers that a program goes on to register run while its devices are open.
from isoshade.runtime import open_devices  # noqa: F401

if TYPE_CHECKING:
    from isoshade.api.buffer import Buffer as Buffer
    from isoshade.api.code import compile as compile
    from isoshade.api.data.arrays import dtype as dtype
    from isoshade.api.device import Device as Device
    from isoshade.api.geometry import DrawCommand as DrawCommand
    from isoshade.api.geometry import Geometry as Geometry
    from isoshade.api.images import Target as Target
    from isoshade.api.images import Texture as Texture
    from isoshade.api.inputs.each import each as each
    from isoshade.api.kernel import Kernel as Kernel
    from isoshade.api.opening import open as open
    from isoshade.api.pipeline import Pipeline as Pipeline
    from isoshade.api.timer import Timer as Timer
    from isoshade.api.view import View as View
    from isoshade.backend import Blend as Blend
    from isoshade.backend import Stencil as Stencil
    from isoshade.runtime.readback import Readback as Readback
else:  # each is imported when it is first used, so that `import isoshade` does not load numpy
    from isoshade.loading import load

    _HOMES = {
        "Blend": "backend",
        "Buffer": "api.buffer",
        "Device": "api.device",
        "DrawCommand": "api.geometry",
        "Geometry": "api.geometry",
        "Kernel": "api.kernel",
        "Pipeline": "api.pipeline",
        "Readback": "runtime.readback",
        "Stencil": "backend",
        "Target": "api.images",
        "Texture": "api.images",
        "Timer": "api.timer",
        "View": "api.view",
        "compile": "api.code",
        "dtype": "api.data.arrays",
        "each": "api.inputs.each",
        "open": "api.opening",
    }
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'isoshade.api' has no attribute {name!r}")
        value = globals()[name] = getattr(load(_HOMES[name]), name)
        return value
