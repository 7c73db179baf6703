"""The OpenGL 4 back end and the GLSL code target. Nothing heavy is imported until it is used."""

from collections.abc import Mapping, Sequence
from typing import Any

from isoshade.backend import Adapter, Backend, CodeTarget, Driver, WindowSupport, hookimpl
from isoshade.ir import Module


@hookimpl
def isoshade_backends() -> list[Backend]:
    return [Backend("gl", 1, _adapters, _open, rank=20, windows=WindowSupport(_hints, _open_window))]


@hookimpl
def isoshade_code_targets() -> list[CodeTarget]:
    return [CodeTarget("glsl", 1, _emit)]


def _adapters() -> Sequence[Adapter]:
    from isoshade_gl.opening import adapters

    return adapters()


def _open(adapter: Adapter | None) -> Driver:
    from isoshade_gl.opening import open_headless

    return open_headless(adapter)


def _hints() -> Mapping[int, int]:
    from isoshade_gl.opening import window_hints

    return window_hints()


def _open_window(adapter: Adapter | None, window: Any) -> Driver:
    from isoshade_gl.opening import open_window

    return open_window(adapter, window)


def _emit(module: Module) -> str:
    from isoshade_gl.glsl import emit

    return emit(module)
