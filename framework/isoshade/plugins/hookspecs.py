"""The hooks that a plugin may implement. Each only registers objects."""

from collections.abc import Iterable
from typing import Protocol, runtime_checkable

import pluggy

from isoshade.backend import Backend, CodeTarget

hookspec = pluggy.HookspecMarker("isoshade")

HOOKS = ("isoshade_backends", "isoshade_code_targets", "isoshade_scenes")


@runtime_checkable
class Scene(Protocol):
    """How the registry recognises an `isoshade.Scene`. That class opens devices, so it sits above plugins."""

    name: str
    setup: object
    expect: object


@hookspec
def isoshade_backends() -> Iterable[Backend]:
    """The back ends that `isoshade.open` may open."""
    return ()


@hookspec
def isoshade_code_targets() -> Iterable[CodeTarget]:
    """The kinds of code that `isoshade.compile` may produce."""
    return ()


@hookspec
def isoshade_scenes() -> Iterable[Scene]:
    """The scenes that the command line knows by name."""
    return ()
