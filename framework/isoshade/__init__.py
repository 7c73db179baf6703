"""Write a shader as a typed Python function. Get the same pixels from every back end."""

from importlib import import_module
from typing import TYPE_CHECKING

from isoshade.errors import BackendUnavailable as BackendUnavailable
from isoshade.errors import Discarded as Discarded
from isoshade.errors import Error as Error
from isoshade.errors import ShaderError as ShaderError
from isoshade.errors import Unsupported as Unsupported
from isoshade.frontend.python import compute as compute
from isoshade.frontend.python import fragment as fragment
from isoshade.frontend.python import fullscreen as fullscreen
from isoshade.frontend.python import vertex as vertex
from isoshade.host import *
from isoshade.lang import *
from isoshade.scenes import *

if TYPE_CHECKING:
    from isoshade import testing as testing
else:

    def __getattr__(name: str) -> object:
        if name == "testing":
            return import_module("isoshade.testing")
        raise AttributeError(f"module 'isoshade' has no attribute {name!r}")
