"""A target: a framebuffer, any multisampled images behind it, and the structs that begin its passes."""

from struct import Struct

from isoshade.backend import DEPTH, Format, ImageSpec, RenderPass, Surface, TargetSpec
from isoshade.ir import FLOAT, INT, UINT
from isoshade_vulkan.device.api import DestructionStack, array, ffi, new
from isoshade_vulkan.device.calls import Raw, raw
from isoshade_vulkan.device.formats import resolves_by_draw
from isoshade_vulkan.objects.images import COPY_SOURCE, Image
from isoshade_vulkan.objects.memory import MemoryAllocator
from isoshade_vulkan.objects.passes import RenderPasses, Use, formats_of

_SPARE_BYTES = 1 << 20
_CLEAR_BYTES = ffi.sizeof("VkClearValue")
_PACK_COLOR = {FLOAT: Struct("4f").pack_into, INT: Struct("4i").pack_into, UINT: Struct("4I").pack_into}
_PACK_DEPTH = Struct("f").pack_into
_PACK_STENCIL = Struct("I").pack_into


class Target(DestructionStack):
    def __init__(self, memory: MemoryAllocator, passes: RenderPasses, spec: TargetSpec) -> None:
        super().__init__()
        self._memory, self._passes, self._spec = memory, passes, spec
        self.copies: list[tuple[Image, Surface]] = []  # made after each pass
        self.resolves: list[RenderPass] = []  # passes that run after those copies
        surfaces = [*spec.colors, spec.depth] if spec.depth else [*spec.colors]
        with self:
            if spec.layout.samples > 1:
                drawn = [self._own(memory, format, spec.layout.samples) for format in formats_of(spec.layout)]
                surfaces = [*drawn, *(self._resolvable(memory, surface) for surface in surfaces)]
            self.images: list[Image] = [surface.image for surface in surfaces]
            views = [
                image.surface_view(self, level, layer, spec.pictures) for image, level, layer in surfaces
            ]
            self._framebuffer = memory.device.make(
                self,
                "Framebuffer",
                renderPass=passes.compatible(spec.layout),
                attachmentCount=len(views),
                pAttachments=array("VkImageView", views),
                width=spec.width,
                height=spec.height,
                layers=spec.pictures,
            )
        self._clears = ffi.new("VkClearValue[]", len(views))
        self._clear_bytes = memoryview(ffi.buffer(self._clears))
        self._packers = [_PACK_COLOR[format.scalar] for format in spec.layout.colors]
        self._begins: dict[int, Raw] = {}

    @property
    def has_spares(self) -> bool:
        """Whether replay may draw to copies of it: it is small and plain, and the device is discrete."""
        spec = self._spec
        return (
            not self._memory.device.traits.unified
            and spec.layout.samples == 1
            and sum(image.size for image in self.images) < _SPARE_BYTES
            and all(image.spec.kind == "2d" and image.spec.levels == 1 for image in self.images)
        )

    def spare(self, owner: DestructionStack) -> "Target":
        """A copy of this target with images of its own, for passes that clear all of them."""
        surfaces = []
        for like in self.images:
            image = Image(self._memory, like.spec, {"draw"})
            owner.defer(image.destroy)
            image.layout = COPY_SOURCE  # such a pass takes an image in any layout, and leaves it in this
            surfaces.append(Surface(image))
        depth = surfaces.pop() if self._spec.depth else None
        spare = Target(self._memory, self._passes, self._spec._replace(colors=tuple(surfaces), depth=depth))
        owner.defer(spare.destroy)
        return spare

    def is_cleared_by(self, command: RenderPass) -> bool:
        return (
            None not in command.clear_colors
            and not (self._spec.depth and command.clear_depth is None)
            and not (self._spec.layout.stencil and command.clear_stencil is None)
        )

    def begin_info(self, command: RenderPass) -> Raw:
        """A `VkRenderPassBeginInfo`, good until the next call."""
        key = 0  # three bits for each image's layout, and one for each clear; inverted for the stencil's
        for image in self.images:
            key = key << 3 | image.layout
        number = 0
        for color in command.clear_colors:
            key <<= 1
            if color is not None:
                key |= 1
                self._packers[number](self._clear_bytes, number * _CLEAR_BYTES, *color)
            number += 1
        key <<= 1
        if command.clear_depth is not None and self._spec.depth:
            key |= 1
            _PACK_DEPTH(self._clear_bytes, number * _CLEAR_BYTES, command.clear_depth)
        if command.clear_stencil is not None:
            key = ~key
            _PACK_STENCIL(self._clear_bytes, number * _CLEAR_BYTES + 4, command.clear_stencil)
        begin = self._begins.get(key)
        if begin is None:
            begin = self._begins[key] = self._make_begin(command)
        return begin

    def _own(self, memory: MemoryAllocator, format: Format, samples: int) -> Surface:
        width, height, pictures = self._spec.width, self._spec.height, self._spec.pictures
        spec = ImageSpec(
            "array" if pictures > 1 else "2d",
            format,
            width,
            height,
            pictures,
            stencil=format == DEPTH and self._spec.layout.stencil,
        )
        image = Image(memory, spec, {"draw"}, samples)
        self.defer(image.destroy)
        return Surface(image)

    def _resolvable(self, memory: MemoryAllocator, surface: Surface) -> Surface:
        """Lavapipe 22.3 resolves into an image's first level and layer, whichever the view names."""
        if surface.level == surface.layer == 0 or resolves_by_draw(surface.image.spec.format):
            return surface
        stand_in = self._own(memory, surface.image.spec.format, 1)
        self.copies.append((stand_in.image, surface))
        return stand_in

    def _make_begin(self, command: RenderPass) -> Raw:
        clears = [*command.clear_colors, command.clear_depth][: len(formats_of(self._spec.layout))]
        uses = tuple(
            Use(
                image.layout,
                number >= len(clears) or clears[number] is not None,
                command.clear_stencil is not None,
                image.spec.kind == "3d",
            )
            for number, image in enumerate(self.images)
        )
        info = new(
            "RenderPassBeginInfo",
            renderPass=self._passes.get(self._spec.layout, uses),
            framebuffer=self._framebuffer,
            renderArea=((0, 0), (self._spec.width, self._spec.height)),
            clearValueCount=len(clears),
            pClearValues=self._clears,
        )
        return raw(info)
