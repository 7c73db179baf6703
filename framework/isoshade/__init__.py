"""Write a shader as a typed Python function. Get the same pixels from every back end."""

from importlib import import_module
from typing import TYPE_CHECKING

from isoshade.errors import BackendUnavailable as BackendUnavailable
from isoshade.errors import DeviceLost as DeviceLost
from isoshade.errors import Discarded as Discarded
from isoshade.errors import Error as Error
from isoshade.errors import FallbackWarning as FallbackWarning
from isoshade.errors import ShaderError as ShaderError
from isoshade.errors import Unsupported as Unsupported

if TYPE_CHECKING:
    from isoshade import testing as testing
    from isoshade.api import *
    from isoshade.cameras import Fly as Fly
    from isoshade.cameras import Orbit as Orbit
    from isoshade.cameras import depth_to_distance as depth_to_distance
    from isoshade.cameras import look_at as look_at
    from isoshade.cameras import opencv_view as opencv_view
    from isoshade.cameras import orthographic as orthographic
    from isoshade.cameras import perspective as perspective
    from isoshade.cameras import pinhole as pinhole
    from isoshade.cameras import unproject as unproject
    from isoshade.debug import debug_pixel as debug_pixel
    from isoshade.frontend.glsl import glsl as glsl
    from isoshade.frontend.python import compute as compute
    from isoshade.frontend.python import fragment as fragment
    from isoshade.frontend.python import fullscreen as fullscreen
    from isoshade.frontend.python import gradient as gradient
    from isoshade.frontend.python import vertex as vertex
    from isoshade.gradients.arguments import Argument as Argument
    from isoshade.gradients.autograd import differentiable as differentiable
    from isoshade.gradients.pullbacks import vjp as vjp
    from isoshade.lang import *
    from isoshade.pictures.writing import save_picture as save_picture
    from isoshade.scenes import *
    from isoshade.scenes.toys.scene import shadertoy as shadertoy
    from isoshade.viewer import Window as Window
else:  # each of those is imported when it is first used
    import isoshade.api as _api
    from isoshade.loading import load as _load

    _ERRORS = [name for name, value in dict(globals()).items() if isinstance(value, type)]
    # Any other name is in `lang`.
    _HOMES = {
        **dict.fromkeys(("Fly", "Orbit", "look_at", "orthographic", "perspective"), "cameras"),
        **dict.fromkeys(("depth_to_distance", "opencv_view", "pinhole", "unproject"), "cameras"),
        "glsl": "frontend.glsl",
        **dict.fromkeys(("compute", "fragment", "fullscreen", "gradient", "vertex"), "frontend.python"),
        **dict.fromkeys(_api.__all__, "api"),
        **dict.fromkeys(
            ("ColorPicker", "Draw", "Event", "Frame", "Mouse", "Scene", "Slider", "scene"), "scenes"
        ),
    }
    # A star-import leaves these out.
    _TOOLS = {
        "Argument": "gradients.arguments",
        "Window": "viewer",
        "debug_pixel": "debug",
        "differentiable": "gradients.autograd",
        "save_picture": "pictures.writing",
        "shadertoy": "scenes.toys.scene",
        "vjp": "gradients.pullbacks",
    }
    _PARTS = "backend cameras compiler frontend ir lang operations plugins scenes testing"

    def __getattr__(name: str) -> object:
        if name in _PARTS.split():
            return import_module(f"isoshade.{name}")
        if name in _TOOLS:
            value = getattr(import_module(f"isoshade.{_TOOLS[name]}"), name)
        elif name in _HOMES:
            value = getattr(_load(_HOMES[name]), name)
        elif name == "__all__":
            value = sorted((*_ERRORS, *_HOMES, *_load("lang").__all__))
        elif not name.startswith("_") and name in _load("lang").__all__:
            value = getattr(_load("lang"), name)
        else:
            raise AttributeError(f"module 'isoshade' has no attribute {name!r}")
        globals()[name] = value
        return value

    def __dir__() -> list[str]:
        return sorted({*__getattr__("__all__"), *globals()})
