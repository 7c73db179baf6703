"""The devices that wgpu finds, and what each may honestly declare."""

from contextlib import suppress
from functools import cache
from typing import Any

import wgpu
from wgpu.backends.wgpu_native.extras import set_instance_extras

from isoshade import BackendUnavailable
from isoshade.backend import DEPTH, FORMATS, Adapter, Capability, DriverInfo, Format, FormatUse, Limits
from isoshade.ir import FLOAT

FEATURES = {
    "float32-filterable",
    "float32-blendable",
    "vertex-writable-storage",
    "texture-adapter-specific-format-features",
}


@cache
def find_adapters() -> dict[Adapter, Any]:
    with suppress(RuntimeError):  # the program has used wgpu already
        set_instance_extras(backends=["Primary"])
    found = [each for each in wgpu.gpu.enumerate_adapters_sync() if each.info["backend_type"] != "OpenGL"]
    if not found:
        raise BackendUnavailable("wgpu finds no driver; on Debian or Ubuntu, install mesa-vulkan-drivers")
    return {
        Adapter(n, each.info["device"], each.info["adapter_type"] != "CPU"): each
        for n, each in enumerate(found)
    }


def describe(adapter: Adapter) -> DriverInfo:
    """WebGPU's points are always one pixel wide, so "points" is left out."""
    native = find_adapters()[adapter]
    capabilities: set[Capability] = {"lines", "textures", "indirect", "storage", "compute"}
    if "vertex-writable-storage" in native.features:  # each binding is visible to both stages
        capabilities |= {"images", "vertex_stores", "fragment_stores"}
    return DriverInfo(
        adapter,
        f"wgpu {wgpu.__version__} on {native.info['backend_type']}, {native.info['description']}",
        frozenset(capabilities),
        {name: _uses(format, native) for name, format in FORMATS.items()},
        Limits(
            image_size=native.limits["max-texture-dimension-2d"],
            buffer_bytes=native.limits["max-buffer-size"] & ~3,
            storage_bytes=native.limits["max-storage-buffer-binding-size"],
            attributes=min(native.limits["max-vertex-buffers"], native.limits["max-vertex-attributes"]),
        ),
    )


def _uses(format: Format, native: Any) -> frozenset[FormatUse]:
    narrow = format.dtype in ("uint8", "float16")
    wide = format.scalar is FLOAT and not narrow and format is not DEPTH
    # Only these may be both loaded and stored; Vulkan lifts WebGPU's rule of one 32-bit channel.
    stored = format.name.startswith("r32") or (
        native.info["backend_type"] == "Vulkan" and format.channels == 4
    )
    uses: dict[FormatUse, bool] = {
        "sample": True,
        "draw": True,
        "filter": narrow or (wide and "float32-filterable" in native.features),
        "blend": narrow or (wide and "float32-blendable" in native.features),
        "multisample": narrow or format is DEPTH,
        "store": stored and not format.srgb,
    }
    return frozenset(use for use, allowed in uses.items() if allowed)
