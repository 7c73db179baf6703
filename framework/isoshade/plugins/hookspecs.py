"""The hooks that a plugin may implement. Each only registers objects."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pluggy

from isoshade.backend import Backend, CodeTarget

if TYPE_CHECKING:
    from isoshade.scenes import Scene

hookspec = pluggy.HookspecMarker("isoshade")

HOOKS = ("isoshade_backends", "isoshade_code_targets", "isoshade_scenes")


@hookspec
def isoshade_backends() -> Iterable[Backend]:
    """The back ends that `isoshade.open` may open."""
    return ()


@hookspec
def isoshade_code_targets() -> Iterable[CodeTarget]:
    """The kinds of code that `isoshade.compile` may produce."""
    return ()


@hookspec
def isoshade_scenes() -> "Iterable[Scene]":
    """The scenes that the command line knows by name."""
    return ()
