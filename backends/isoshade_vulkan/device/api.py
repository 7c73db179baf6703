"""The `vulkan` package's cffi declarations over the system's loader, and helpers for using them."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, Self, TypeAlias

from isoshade.errors import BackendUnavailable, DeviceLost, Error

CData: TypeAlias = Any  # a cffi handle, struct or array

_LOADER, _LOADER_SOURCE, DRIVER_SOURCE = {
    "win32": ("vulkan-1.dll", "your graphics card's driver", "your graphics card's driver"),
    "darwin": ("libvulkan.1.dylib", "vulkan-loader (Homebrew)", "molten-vk (Homebrew)"),
}.get(
    sys.platform,
    (
        "libvulkan.so.1",
        "libvulkan1 (Debian, Ubuntu)",
        "your graphics card's driver, or mesa-vulkan-drivers (Debian, Ubuntu)",
    ),
)


def _declarations() -> Any:
    try:
        import vulkan
    except ImportError:
        raise BackendUnavailable("the Python package `vulkan` is missing: pip install vulkan") from None
    except OSError:
        # The package fails unless the loader is on the default path, as on macOS it seldom is, and it
        # cannot be told of another. By then it has loaded its declarations, under this private name.
        return sys.modules["vulkan._vulkancache"].ffi
    return vulkan.ffi


def _loader_paths() -> list[str]:
    """macOS does not look where the Vulkan SDK or Homebrew put a library."""
    prefixes = filter(None, (os.environ.get("VULKAN_SDK"), "/opt/homebrew", "/usr/local"))
    return [_LOADER, *(f"{prefix}/lib/{_LOADER}" for prefix in prefixes if sys.platform == "darwin")]


def _loader() -> Any:
    if sys.maxsize < 1 << 32:  # handles are passed as pointers
        raise BackendUnavailable("the Vulkan back end needs a 64-bit Python")
    for path in _loader_paths():
        with suppress(OSError):
            # Unloading it at exit would deadlock with a daemon thread that is opening a device.
            library = ffi.dlopen(path, getattr(os, "RTLD_NODELETE", 0))
            if not hasattr(library, "vkCreateRenderPass2"):
                raise BackendUnavailable(f"the Vulkan loader is older than 1.2: update {_LOADER_SOURCE}")
            return library
    raise BackendUnavailable(f"the Vulkan loader {_LOADER} is missing: install {_LOADER_SOURCE}")


ffi = _declarations()
lib = _loader()
NULL = ffi.NULL
VERSION = 1 << 22 | 2 << 12  # Vulkan 1.2
UINT32_MAX = 0xFFFFFFFF  # also VK_SUBPASS_EXTERNAL, VK_QUEUE_FAMILY_IGNORED and VK_REMAINING_*


class OutOfMemory(Error):
    """The host or the device has no room for an object."""


def check(result: int, doing: str) -> None:
    """Raises if a `VkResult` is a failure."""
    if result >= 0:
        return
    name = ffi.string(ffi.cast("VkResult", result))
    if result == lib.VK_ERROR_DEVICE_LOST:
        raise DeviceLost(f"the Vulkan device was lost while {doing} ({name})")
    if result in (lib.VK_ERROR_OUT_OF_HOST_MEMORY, lib.VK_ERROR_OUT_OF_DEVICE_MEMORY):
        raise OutOfMemory(f"Vulkan ran out of memory while {doing} ({name})")
    raise Error(f"Vulkan failed while {doing} ({name})")


@cache
def _structure_type(name: str) -> int:
    words = re.sub(r"(EXT$|KHR$|[A-Z0-9])", r"_\1", name).upper()
    return int(getattr(lib, f"VK_STRUCTURE_TYPE{words}"))


def _keeping(pointer: CData, *kept: object) -> CData:
    """cffi frees what Python forgets, even while C points at it."""
    return ffi.gc(pointer, lambda _: kept)


def new(name: str, /, **fields: Any) -> CData:
    """A pointer to a `Vk<name>` with its `sType`, which keeps alive what its fields point at."""
    fields["sType"] = _structure_type(name)
    return _keeping(ffi.new(f"Vk{name}*", fields), fields)


def array(item: str, values: Sequence[Any]) -> CData:
    """A pointer to a C array, which keeps its values alive."""
    items = ffi.new(f"{item}[]", values)
    return _keeping(items + 0, items, values)


def structs(name: str, pointers: Sequence[CData]) -> CData:
    """An `array` of copies of structs made by `new`."""
    return _keeping(array(f"Vk{name}", [pointer[0] for pointer in pointers]), pointers)


def strings(names: Sequence[str]) -> CData:
    return array("char*", [ffi.new("char[]", name.encode()) for name in names])


def text(characters: CData) -> str:
    return str(ffi.string(characters).decode(errors="replace"))


def address(pointer: CData) -> int:
    return int(ffi.cast("uintptr_t", pointer))


def fetch(item: str, doing: str, function: Callable[..., int | None], *arguments: Any) -> CData:
    """Calls a function whose last parameter receives one item. A struct owns its memory."""
    out = ffi.new(f"{item}*")
    check(function(*arguments, out) or 0, doing)
    return out[0]


def listed(item: str, function: Callable[..., int | None], *arguments: Any) -> CData:
    """Calls a function whose last parameters are a count and an array. Items live as long as the array."""
    doing = f"listing each {item}"
    count = ffi.new("uint32_t*")
    check(function(*arguments, count, NULL) or 0, doing)
    items = ffi.new(f"{item}[]", count[0])
    check(function(*arguments, count, items) or 0, doing)
    return ffi.new(f"{item}[]", list(items[0 : count[0]]))


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


class DestructionStack:
    """Destroys what it was given, newest first. As a context, it does so only if the block fails."""

    def __init__(self) -> None:
        self._cleanups: list[tuple[Callable[..., object], tuple[Any, ...]]] = []

    def defer(self, cleanup: Callable[..., object], *arguments: Any) -> None:
        self._cleanups.append((cleanup, arguments))

    def destroy(self) -> None:
        while self._cleanups:
            cleanup, arguments = self._cleanups.pop()
            cleanup(*arguments)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is not None:
            self.destroy()
