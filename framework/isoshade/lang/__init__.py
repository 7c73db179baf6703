"""The values, annotations and functions that a shader is written with."""

from typing import TYPE_CHECKING

from isoshade.lang.annotations import *  # noqa: F403
from isoshade.lang.builtins import *  # noqa: F403
from isoshade.lang.intrinsics import *  # noqa: F403
from isoshade.lang.resources import *  # noqa: F403
from isoshade.lang.scalars import *  # noqa: F403
from isoshade.lang.structs import *  # noqa: F403
from isoshade.lang.values import *  # noqa: F403

if not TYPE_CHECKING:  # a checker cannot follow this, and finds the same names in the imports above
    from isoshade.lang import annotations, builtins, intrinsics, resources, scalars, structs, values

    _MODULES = (annotations, builtins, intrinsics, resources, scalars, structs, values)
    __all__ = [name for module in _MODULES for name in module.__all__]
