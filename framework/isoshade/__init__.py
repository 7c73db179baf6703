"""Write a shader as a typed Python function. Get the same pixels from every back end."""

from importlib import import_module
from typing import TYPE_CHECKING

from isoshade.cameras import Orbit as Orbit
from isoshade.cameras import look_at as look_at
from isoshade.cameras import orthographic as orthographic
from isoshade.cameras import perspective as perspective
from isoshade.errors import BackendUnavailable as BackendUnavailable
from isoshade.errors import DeviceLost as DeviceLost
from isoshade.errors import Discarded as Discarded
from isoshade.errors import Error as Error
from isoshade.errors import FallbackWarning as FallbackWarning
from isoshade.errors import ShaderError as ShaderError
from isoshade.errors import Unsupported as Unsupported
from isoshade.frontend.glsl import glsl as glsl
from isoshade.frontend.python import compute as compute
from isoshade.frontend.python import fragment as fragment
from isoshade.frontend.python import fullscreen as fullscreen
from isoshade.frontend.python import vertex as vertex
from isoshade.host import *
from isoshade.lang import *
from isoshade.scenes import *

if TYPE_CHECKING:
    from isoshade import testing as testing
    from isoshade.debug import debug_pixel as debug_pixel
    from isoshade.viewer import Window as Window
else:

    def __getattr__(name: str) -> object:
        if name == "testing":
            return import_module("isoshade.testing")
        if name == "debug_pixel":
            return import_module("isoshade.debug").debug_pixel
        if name == "Window":
            return import_module("isoshade.viewer").Window
        raise AttributeError(f"module 'isoshade' has no attribute {name!r}")
