"""What a draw must know of the images that it draws to, and of its viewport and scissor."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from threading import get_ident
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from isoshade import ir
from isoshade.api.core.base import Core
from isoshade.api.core.images import DeviceImage, Subresource
from isoshade.api.core.split import SplitImage, layers_in_piece, needs_splitting
from isoshade.api.core.textures import TextureCore, check_size
from isoshade.api.taping import catch_up
from isoshade.backend import DEPTH, Format, Handle, ImageSpec, Rect, Sampler, TargetLayout, TargetSpec
from isoshade.compiler import batch_method
from isoshade.errors import Error
from isoshade.runtime.lifetimes import HandleOwner
from isoshade.runtime.queue import Queue
from isoshade.runtime.readback import Readback

if TYPE_CHECKING:
    from isoshade.tensors.exports import Contents
    from isoshade.tensors.sharing import TensorSharing

_DEFAULT_SAMPLER = Sampler("linear", "clamp")

# For the colours, depth and the stencil. None keeps one.
ClearValues: TypeAlias = tuple[tuple[Any, ...], float | None, int | None]
# What a new target makes for itself, or a texture that it shares.
DepthOption: TypeAlias = Literal["depth", "depth and stencil"] | TextureCore | None
# Is given the `ViewCore`, the `PipelineCore`, the geometry and the inputs of a draw.
DrawWatcher: TypeAlias = Callable[[Any, Any, Any, dict[str, Any]], None]


class TargetForm(NamedTuple):
    """All that a pipeline is compiled for, of the target that it draws to."""

    layout: TargetLayout
    names: tuple[str, ...] | None  # None if there is one colour image, unnamed
    # In OpenGL's clip space, y = -1 is the last row of a framebuffer, but row 0 of a texture.
    is_framebuffer: bool


class TargetPart(NamedTuple):
    """One of the driver's targets. A batch needs several if the driver cannot draw it all at once."""

    handle: Handle
    first: int  # the number of its first picture
    pictures: int
    image: int  # which of a split image's pieces holds them
    first_layer: int  # in that piece


class ViewCore(Core):
    noun = "view"
    batch: int | None  # the number of pictures, or None for a plain target
    viewport: Rect
    scissor: Rect

    @property
    def target(self) -> TargetCore:
        raise NotImplementedError


class RegionCore(ViewCore):
    """A view that has a viewport and a scissor of its own."""

    def __init__(self, target: TargetCore, viewport: Rect, scissor: Rect) -> None:
        super().__init__(target.queue)
        self._target = target
        self.batch = target.batch
        self.viewport = viewport
        self.scissor = scissor
        self.token = target.token, viewport, scissor  # so that a view made anew finds the old plans

    @property
    def target(self) -> TargetCore:
        return self._target


class TargetCore(ViewCore):
    """Draws to `part` of each colour texture's image, or with a `batch` to all of its layers."""

    noun = "target"

    def __init__(
        self,
        queue: Queue,
        colors: Mapping[str, TextureCore],
        depth: TextureCore | None,
        named: bool,
        samples: int,
        part: Subresource,
        batch: int | None = None,
    ) -> None:
        super().__init__(queue)
        self.colors = dict(colors)
        self.depth = depth
        self.part = part
        self.batch = batch
        self.images = [each.image for each in (*colors.values(), depth) if each is not None]
        width, height, _ = self.images[0].spec.extent(part.level)
        self.size = width, height
        self.viewport = self.scissor = 0, 0, width, height
        formats = tuple(each.spec.format for each in colors.values())
        layout = TargetLayout(
            formats, depth is not None, samples, depth is not None and depth.image.spec.stencil
        )
        self.form = TargetForm(layout, tuple(colors) if named else None, self.images[0].is_framebuffer)
        self.form_key = repr(self.form)  # a string, as it remembers its hash
        self.kept_colors = (None,) * len(colors)
        self.watcher: DrawWatcher | None = None
        self.image_handles = [image.handle for image in self.images]
        self._owners: list[HandleOwner] = []
        self.parts = tuple(self._new_part(first, count) for first, count in _runs(queue, batch or 1))
        self.handle = self.parts[0].handle
        # False if shaders may be reading an image through copies, as they do even for an array's only layer.
        self.covers_images = all(image.spec.kind == "2d" and image.spec.levels == 1 for image in self.images)
        # None unless one command to one of the driver's targets is all that a clear takes.
        self._only_handle = self.handle if self.covers_images and len(self.parts) == 1 else None
        self._reader = self.images[0].reader(part.level, None if batch else part.layer)
        self._contents: Contents | None = None
        self.derived: dict[object, Any] = {}  # what gradients have made for it, and is freed with it

    def _new_part(self, first: int, pictures: int) -> TargetPart:
        queue, at = self.queue, Subresource(self.part.level, self.part.layer + first)
        colors = tuple(each.image.surface(at) for each in self.colors.values())
        depth = self.depth.image.surface(self.depth.part or Subresource(0, first)) if self.depth else None
        spec = TargetSpec(self.form.layout, *self.size, colors, depth, pictures)
        first_layer = self.images[0].surface(Subresource(0, first)).layer
        piece = (first - first_layer) // layers_in_piece(queue.abilities.info)
        needs = [image.owners[piece] for image in self.images]
        owner = queue.lifetimes.own(queue.driver.create_target(spec), *needs)
        self._owners.append(owner)
        queue.losses.track(owner.handle, *self.image_handles)
        return TargetPart(owner.handle, first, pictures, piece, first_layer)

    @property
    def target(self) -> TargetCore:
        return self

    def check_contents(self) -> None:
        self.check()
        self.queue.losses.check("this target", *self.image_handles)

    def as_texture(self, compares: bool = False) -> TextureCore:
        """What it stands for as a shader's input: its first image, or its depth for a comparison."""
        return self.depth_texture() if compares or not self.colors else next(iter(self.colors.values()))

    def depth_texture(self) -> TextureCore:
        if self.depth is None:
            raise Error("this target has no depth image; make it with `depth=True`")
        return self.depth

    def clear(self, colors: tuple[Any, ...], depth: float | None, stencil: int | None = None) -> None:
        queue = self.queue
        if depth is None and stencil is None and not any(colors):
            self.check_contents()
        elif self._only_handle is None or queue.losses.reasons or get_ident() != queue.guard.thread:
            self._clear_with_checks(colors, depth, stencil)
        elif queue.encoder.clear(self._only_handle, colors, depth, stencil):
            queue.flush()

    def _clear_with_checks(self, colors: tuple[Any, ...], depth: float | None, stencil: int | None) -> None:
        queue = self.queue
        if self.released or get_ident() != queue.guard.thread:
            self.check()
        if queue.losses.reasons and not (
            (self.batch or all(image.spec.layers == image.spec.levels == 1 for image in self.images))
            and all(colors)
            and (depth is not None or self.depth is None)
            and (stencil is not None or not self.form.layout.stencil)
        ):
            self.check_contents()
        if not self.covers_images:
            for image in self.images:
                image.note_change()
        for part in self.parts:
            full = queue.encoder.clear(part.handle, colors, depth, stencil)
        if queue.losses.reasons:
            queue.losses.note_replaced(*self.image_handles)
        if full:
            queue.flush()

    def read(self, wait: bool) -> Readback:
        if self.released or self.queue.losses.reasons:
            self.check_contents()
        return self._reader(wait)

    def read_region(self, region: Rect, wait: bool) -> Readback:
        self.check_contents()
        return self.images[0].read_region(
            self.part.level, None if self.batch else self.part.layer, region, wait
        )

    def contents(self, sharing: TensorSharing) -> Contents:
        self.check_contents()
        if self._contents is None:
            level, layer = self.part
            self._contents = self.images[0].contents(sharing, level, None if self.batch else layer)
        return self._contents

    @contextmanager
    def watched_by(self, watcher: DrawWatcher) -> Iterator[None]:
        """Within the block, `watcher` is called before each draw to it. It may draw, too."""
        catch_up()
        self.check()
        if self.batch:
            raise Error(
                "a batch cannot be debugged as a whole; draw the picture to a plain target, "
                "with its own value of each input"
            )
        if self.watcher is not None:
            raise Error("a pixel of this target is already being debugged")
        self.queue.plans.forget([self.handle])  # only a draw that has no plan looks for a watcher
        self.watcher = watcher
        try:
            yield
        finally:
            self.watcher = None

    def _drop(self) -> None:
        self._contents = self._only_handle = None
        self.queue.plans.forget([self.handle])  # its views keep their own tokens
        self.derived.clear()
        del self._owners, self._reader, self.handle, self.parts
        self.colors, self.depth, self.images, self.image_handles = {}, None, [], []


def _runs(queue: Queue, pictures: int) -> list[tuple[int, int]]:
    """The first picture and the length of each run that the driver can draw at once."""
    method = batch_method(queue.abilities.info)
    step = {"driver": pictures, "instances": queue.abilities.limits.image_layers, "draws": 1}[method]
    return [(first, min(step, pictures - first)) for first in range(0, pictures, step)]


def blank_target(
    queue: Queue,
    size: tuple[int, int],
    formats: Mapping[str, Format],
    depth: DepthOption,
    named: bool,
    samples: int,
    batch: int | None,
    mipmaps: bool,
) -> TargetCore:
    """A target with images of its own, which the caller must clear. Those of floats may have mipmaps."""
    queue.abilities.within("color_images", len(formats), "the number of colour images")
    for format in (*formats.values(), *([DEPTH] if depth else [])):
        queue.abilities.require_format(format, "draw" if samples == 1 else "multisample")
        check_size(queue, _spec(format, size, batch), batch is not None)
    queue.collect_garbage()
    colors = {}
    for name, format in formats.items():
        levels = max(size).bit_length() if mipmaps and format.scalar is ir.FLOAT else 1
        colors[name] = _blank(queue, _spec(format, size, batch)._replace(levels=levels), True, samples > 1)
    part = (isinstance(depth, TextureCore) and not colors and depth.part) or Subresource()
    return TargetCore(
        queue, colors, _depth_for(queue, depth, size, batch, samples, True), named, samples, part, batch
    )


def target_over(texture: TextureCore, part: Subresource, depth: DepthOption) -> TargetCore:
    """A target that draws over part of a texture. The caller must clear its depth."""
    queue, image = texture.queue, texture.image
    for format in (image.spec.format, *([DEPTH] if depth else [])):
        queue.abilities.require_format(format, "draw")
    queue.collect_garbage()
    color = texture.narrowed(part)
    size = color.spec.width, color.spec.height
    own_depth = _depth_for(queue, depth, size, None, 1, image.is_framebuffer)
    return TargetCore(queue, {"color": color}, own_depth, False, 1, color.part or part)


def depth_target(depth: TextureCore) -> TargetCore:
    """A target that draws only depth, over a 2d texture or one layer of another."""
    depth.queue.abilities.require_format(DEPTH, "draw")
    return TargetCore(depth.queue, {}, depth, True, 1, depth.part or Subresource())


def _depth_for(
    queue: Queue,
    depth: DepthOption,
    size: tuple[int, int],
    batch: int | None,
    samples: int,
    is_framebuffer: bool,
) -> TextureCore | None:
    if depth is None:
        return None
    spec = _spec(DEPTH, size, batch)
    if isinstance(depth, str):
        return _blank(queue, spec._replace(stencil=depth != "depth"), is_framebuffer, samples > 1)
    if samples > 1 or depth.image.is_resolved:
        raise Error("a multisampled target keeps its samples to itself, so it cannot share a depth image")
    if depth.spec._replace(stencil=False) != spec:
        raise Error(
            f"`depth` is {_described(depth.spec)}, but this target needs {_described(spec)}"
            + (
                "; `texture.target(layer=n).depth` is one layer"
                if depth.spec.kind != spec.kind == "2d"
                else ""
            )
        )
    # So that it outlives a released texture.
    return TextureCore(queue, depth.image, depth.sampler, depth.part)


def _described(spec: ImageSpec) -> str:
    size = f"{spec.width}x{spec.height}"
    return size if spec.kind == "2d" else f"{'a cube' if spec.kind == 'cube' else spec.layers} of {size}"


def _spec(format: Format, size: tuple[int, int], batch: int | None) -> ImageSpec:
    return ImageSpec("array", format, *size, batch) if batch else ImageSpec("2d", format, *size)


def _blank(queue: Queue, spec: ImageSpec, is_framebuffer: bool, is_resolved: bool) -> TextureCore:
    if needs_splitting(queue.abilities.info, spec):
        return TextureCore(queue, SplitImage(queue, spec, is_resolved), _DEFAULT_SAMPLER)
    return TextureCore(queue, DeviceImage(queue, spec, is_framebuffer, is_resolved), _DEFAULT_SAMPLER)
