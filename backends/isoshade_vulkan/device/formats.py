"""Vulkan's names for formats, and what a device can do with each."""

from typing import NamedTuple

from isoshade.backend import ALL_FORMATS, DEPTH, Format, FormatUse
from isoshade.ir import FLOAT
from isoshade_vulkan.device.api import CData, check, ffi, lib
from isoshade_vulkan.device.logical import Device
from isoshade_vulkan.spirv import EXTENDED_FORMATS

_ENCODINGS = {
    "unorm8": (8, "UNORM"),
    "int8": (8, "SINT"),
    "uint8": (8, "UINT"),
    "int16": (16, "SINT"),
    "uint16": (16, "UINT"),
    "float16": (16, "SFLOAT"),
    "float32": (32, "SFLOAT"),
    "int32": (32, "SINT"),
    "uint32": (32, "UINT"),
}
_COPIES = lib.VK_FORMAT_FEATURE_TRANSFER_SRC_BIT | lib.VK_FORMAT_FEATURE_TRANSFER_DST_BIT
_USES: dict[FormatUse, int] = {
    "sample": lib.VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT,
    "filter": lib.VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT,
    "draw": lib.VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BIT | lib.VK_FORMAT_FEATURE_DEPTH_STENCIL_ATTACHMENT_BIT,
    "blend": lib.VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BLEND_BIT,
    "store": lib.VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT,
}


class AttachmentKind(NamedTuple):
    """The terms in which colour and depth images differ."""

    aspect: int
    usage: int
    layout: int


_COLOR = AttachmentKind(
    lib.VK_IMAGE_ASPECT_COLOR_BIT,
    lib.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
    lib.VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL,
)
_DEPTH = AttachmentKind(
    lib.VK_IMAGE_ASPECT_DEPTH_BIT,
    lib.VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT,
    lib.VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
)


def attachment_of(format: Format) -> AttachmentKind:
    return _DEPTH if format == DEPTH else _COLOR


def resolves_by_draw(format: Format) -> bool:
    return format.scalar is not FLOAT


def multisampled_usage(format: Format) -> int:
    sampled: int = lib.VK_IMAGE_USAGE_SAMPLED_BIT if resolves_by_draw(format) else 0
    return attachment_of(format).usage | sampled


def color_format(channels: int, dtype: str, srgb: bool = False) -> int:
    bits, encoding = _ENCODINGS[dtype]
    components = "".join(f"{channel}{bits}" for channel in "RGBA"[:channels])
    return int(getattr(lib, f"VK_FORMAT_{components}_{'SRGB' if srgb else encoding}"))


def vulkan_format(format: Format, stencil: bool = False) -> int:
    """`stencil` counts only for depth."""
    if format == DEPTH:
        return int(lib.VK_FORMAT_D32_SFLOAT_S8_UINT if stencil else lib.VK_FORMAT_D32_SFLOAT)
    return color_format(format.channels, "unorm8" if format.is_unorm else format.dtype, format.srgb)


def image_limits(
    device: Device, format: Format, type: int, usage: int, flags: int = 0, stencil: bool = False
) -> CData:
    """The `VkImageFormatProperties` of such an image: all zero if there can be none."""
    limits, tiling = ffi.new("VkImageFormatProperties*"), lib.VK_IMAGE_TILING_OPTIMAL
    result = lib.vkGetPhysicalDeviceImageFormatProperties(
        device.physical.handle, vulkan_format(format, stencil), type, tiling, usage, flags, limits
    )
    if result != lib.VK_ERROR_FORMAT_NOT_SUPPORTED:
        check(result, "querying a format")
    return limits


def has_stencil(device: Device) -> bool:
    """Vulkan lets a device have a stencil only beside 24-bit depths, which would change the pixels."""
    properties = device.physical.query("VkFormatProperties", "FormatProperties", vulkan_format(DEPTH, True))
    needed = _COPIES | _USES["sample"] | lib.VK_FORMAT_FEATURE_DEPTH_STENCIL_ATTACHMENT_BIT
    return bool(properties.optimalTilingFeatures & needed == needed)


def format_uses(device: Device) -> dict[str, frozenset[FormatUse]]:
    return {name: uses for name, format in ALL_FORMATS.items() if (uses := _uses(device, format))}


def _uses(device: Device, format: Format) -> frozenset[FormatUse]:
    properties = device.physical.query("VkFormatProperties", "FormatProperties", vulkan_format(format))
    features = properties.optimalTilingFeatures
    if features & _COPIES != _COPIES:
        return frozenset()
    uses = {use for use, bits in _USES.items() if features & bits}
    if "draw" in uses:
        limits = image_limits(device, format, lib.VK_IMAGE_TYPE_2D, multisampled_usage(format))
        if limits.sampleCounts & lib.VK_SAMPLE_COUNT_4_BIT:
            uses.add("multisample")
    if format.srgb or format == DEPTH:  # SPIR-V has no name for these
        uses.discard("store")
    if format.name in EXTENDED_FORMATS and "shaderStorageImageExtendedFormats" not in device.traits.features:
        uses.discard("store")
    return frozenset(uses)
