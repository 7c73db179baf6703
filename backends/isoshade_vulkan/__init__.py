"""The Vulkan back end and the SPIR-V code target. Nothing is loaded until one of them is used."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from isoshade.backend import Adapter, Backend, CodeTarget, Driver, Openers, WindowSupport, hookimpl
from isoshade.ir import Module

_API_VERSION = 1


@hookimpl
def isoshade_backends() -> list[Backend]:
    windows = WindowSupport(_window_hints, _open)
    openers = Openers(_open, partial(_open, for_kernels=True))
    return [Backend("vulkan", _API_VERSION, _adapters, openers, rank=10, windows=windows)]


@hookimpl
def isoshade_code_targets() -> list[CodeTarget]:
    return [CodeTarget("spirv", _API_VERSION, _emit)]


def _adapters() -> Sequence[Adapter]:
    from isoshade_vulkan.opening import adapters

    return adapters()


def _open(adapter: Adapter | None, window: Any = None, for_kernels: bool = False) -> Driver:
    from isoshade_vulkan.opening import open_driver

    return open_driver(adapter, window, for_kernels)


def _window_hints() -> Mapping[int, int]:
    import glfw

    return {glfw.CLIENT_API: glfw.NO_API}


def _emit(module: Module) -> bytes:
    from isoshade_vulkan.spirv import emit

    return emit(module)
