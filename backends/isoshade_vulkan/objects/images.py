"""Images, their views, and samplers."""

from collections.abc import Set
from functools import cached_property
from math import prod
from struct import Struct
from typing import TypeAlias

from isoshade.backend import FormatUse, ImageSpec, Rect, Sampler
from isoshade.errors import Unsupported
from isoshade.ir import ImageKind
from isoshade_vulkan.device.api import CData, DestructionStack, address, lib
from isoshade_vulkan.device.calls import raw
from isoshade_vulkan.device.formats import attachment_of, image_limits, multisampled_usage, vulkan_format
from isoshade_vulkan.device.logical import Device
from isoshade_vulkan.objects.memory import MemoryAllocator

Triple: TypeAlias = tuple[int, int, int]

UNDEFINED: int = lib.VK_IMAGE_LAYOUT_UNDEFINED
FOR_SHADERS: int = lib.VK_IMAGE_LAYOUT_GENERAL  # one draw may both sample an image and load from it
COPY_SOURCE: int = lib.VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL
COPY_DESTINATION: int = lib.VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL

_VIEW_TYPES: dict[ImageKind, int] = {
    "2d": lib.VK_IMAGE_VIEW_TYPE_2D,
    "array": lib.VK_IMAGE_VIEW_TYPE_2D_ARRAY,
    "3d": lib.VK_IMAGE_VIEW_TYPE_3D,
    "cube": lib.VK_IMAGE_VIEW_TYPE_CUBE,
}
_WRAPS = {
    "clamp": lib.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
    "repeat": lib.VK_SAMPLER_ADDRESS_MODE_REPEAT,
    "mirror": lib.VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT,
    "border": lib.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER,
}
_BORDERS = {
    "transparent": lib.VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK,
    "black": lib.VK_BORDER_COLOR_FLOAT_OPAQUE_BLACK,
    "white": lib.VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE,
}
_NO_LOD_CLAMP = 1000.0  # VK_LOD_CLAMP_NONE
_pack_region = Struct("2I4I3i3I").pack


class Image(DestructionStack):
    """All of an image is in one `layout`: the one that the commands recorded so far leave it in."""

    def __init__(
        self, memory: MemoryAllocator, spec: ImageSpec, uses: Set[FormatUse], samples: int = 1
    ) -> None:
        super().__init__()
        self._device, self.spec, self.layout = memory.device, spec, UNDEFINED
        self.attachment = attachment_of(spec.format)
        # Barriers and attachments take a stencil along. Shaders and copies see only the depth.
        self.aspects: int = self.attachment.aspect | (lib.VK_IMAGE_ASPECT_STENCIL_BIT if spec.stencil else 0)
        self._layers = 1 if spec.kind == "3d" else spec.layers
        type = lib.VK_IMAGE_TYPE_3D if spec.kind == "3d" else lib.VK_IMAGE_TYPE_2D
        flags = lib.VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT if spec.kind == "cube" else 0
        if spec.kind == "3d" and "draw" in uses and self._device.draws_to_volumes:
            flags = lib.VK_IMAGE_CREATE_2D_ARRAY_COMPATIBLE_BIT
        usage = self._usage(uses) if samples == 1 else multisampled_usage(spec.format)
        self.size = sum(prod(spec.extent(n)) for n in range(spec.levels)) * spec.format.texel_size * samples
        self._check(image_limits(self._device, spec.format, type, usage, flags, spec.stencil))
        with self:
            self.handle = self._device.make(
                self,
                "Image",
                flags=flags,
                imageType=type,
                format=vulkan_format(spec.format, spec.stencil),
                extent=(spec.width, spec.height, spec.layers // self._layers),
                mipLevels=spec.levels,
                arrayLayers=self._layers,
                samples=samples,
                tiling=lib.VK_IMAGE_TILING_OPTIMAL,
                usage=usage,
            )
            memory.bind(self, "Image", self.handle, "image")
            self.raw = raw(self.handle)

    @cached_property
    def sampled_view(self) -> int:
        return address(self._view(self, self.spec.kind, (0, self.spec.levels, 0, self._layers)))

    @cached_property
    def storage_view(self) -> int:
        return address(self._view(self, self.spec.kind, (0, 1, 0, self._layers)))

    def region(self, level: int, origin: Triple, extent: Triple) -> bytes:
        """A `VkBufferImageCopy` of packed rows, less the buffer offset with which it starts."""
        aspect = self.attachment.aspect
        if self.spec.kind == "3d":
            return _pack_region(0, 0, aspect, level, 0, 1, *origin, *extent)
        (x, y, layer), (width, height, layers) = origin, extent
        return _pack_region(0, 0, aspect, level, layer, layers, x, y, 0, width, height, 1)

    @cached_property
    def _level_regions(self) -> list[bytes]:
        return [self.region(level, (0, 0, 0), self.spec.extent(level)) for level in range(self.spec.levels)]

    def layers_region(self, level: int, layers: range | None, part: Rect | None = None) -> bytes:
        """The `region` of whole layers of a level, or of all of them; or of a part of one."""
        if part:
            return self.region(level, (*part[:2], layers.start if layers else 0), (*part[2:], 1))
        if layers is None:
            return self._level_regions[level]
        width, height, _ = self.spec.extent(level)
        return self.region(level, (0, 0, layers.start), (width, height, len(layers)))

    def surface_view(self, owner: DestructionStack, level: int, layer: int, layers: int) -> CData:
        return self._view(owner, "array" if layers > 1 else "2d", (level, 1, layer, layers), self.aspects)

    def _view(
        self,
        owner: DestructionStack,
        kind: ImageKind,
        levels_and_layers: tuple[int, int, int, int],
        aspects: int = 0,
    ) -> CData:
        return self._device.make(
            owner,
            "ImageView",
            image=self.handle,
            viewType=_VIEW_TYPES[kind],
            format=vulkan_format(self.spec.format, self.spec.stencil),
            subresourceRange=(aspects or self.attachment.aspect, *levels_and_layers),
        )

    def _usage(self, uses: Set[FormatUse]) -> int:
        usage: int = lib.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | lib.VK_IMAGE_USAGE_TRANSFER_DST_BIT
        if "sample" in uses:
            usage |= lib.VK_IMAGE_USAGE_SAMPLED_BIT
        if "store" in uses and self.spec.kind in ("2d", "3d"):
            usage |= lib.VK_IMAGE_USAGE_STORAGE_BIT
        if "draw" in uses and (self.spec.kind != "3d" or self._device.draws_to_volumes):
            usage |= self.attachment.usage
        return usage

    def _check(self, limits: CData) -> None:
        spec = self.spec
        if not limits.maxMipLevels:
            raise Unsupported(f"this Vulkan device has no {spec.kind} images of format {spec.format.name}")
        if self.size > limits.maxResourceSize:
            raise Unsupported(
                f"an image of {self.size} bytes is past this device's limit of {limits.maxResourceSize}"
            )


class Samplers(DestructionStack):
    """There are under a thousand, so each is made when first used and then kept."""

    def __init__(self, device: Device) -> None:
        super().__init__()
        self._device = device
        self._made: dict[Sampler, int] = {}

    def __getitem__(self, sampler: Sampler) -> int:
        if sampler not in self._made:
            self._made[sampler] = address(self._make(sampler))
        return self._made[sampler]

    def _make(self, sampler: Sampler) -> CData:
        filter = getattr(lib, f"VK_FILTER_{sampler.filter.upper()}")
        u, v, w = (_WRAPS[wrap] for wrap in sampler.wraps)
        return self._device.make(
            self,
            "Sampler",
            magFilter=filter,
            minFilter=filter,
            mipmapMode=getattr(lib, f"VK_SAMPLER_MIPMAP_MODE_{sampler.filter.upper()}"),
            addressModeU=u,
            addressModeV=v,
            addressModeW=w,
            borderColor=_BORDERS[sampler.border],
            compareEnable=sampler.compare,
            compareOp=lib.VK_COMPARE_OP_LESS_OR_EQUAL,
            maxLod=_NO_LOD_CLAMP,
        )
