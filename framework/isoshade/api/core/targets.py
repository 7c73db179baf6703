"""What a draw must know of the images that it draws to, and of its viewport and scissor."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

from isoshade.api.core.base import Core
from isoshade.api.core.images import DeviceImage, Subresource
from isoshade.api.core.textures import TextureCore, check_size
from isoshade.backend import DEPTH, Format, ImageSpec, Rect, Sampler, Surface, TargetLayout, TargetSpec
from isoshade.errors import Error
from isoshade.runtime.queue import Queue
from isoshade.runtime.readback import Readback

_DEFAULT_SAMPLER = Sampler("linear", "clamp")

ClearValues: TypeAlias = tuple[tuple[Any, ...], float | None]  # for the colours and depth; None keeps one
# Is given the `ViewCore`, the `PipelineCore`, the geometry and the inputs of a draw.
DrawWatcher: TypeAlias = Callable[[Any, Any, Any, dict[str, Any]], None]


class TargetForm(NamedTuple):
    """All that a pipeline is compiled for, of the target that it draws to."""

    layout: TargetLayout
    names: tuple[str, ...] | None  # None if there is one colour image, unnamed
    # In OpenGL's clip space, y = -1 is the last row of a framebuffer, but row 0 of a texture.
    is_framebuffer: bool


class ViewCore(Core):
    noun = "view"
    viewport: Rect
    scissor: Rect

    @property
    def target(self) -> "TargetCore":
        raise NotImplementedError


class RegionCore(ViewCore):
    """A view that has a viewport and a scissor of its own."""

    def __init__(self, target: "TargetCore", viewport: Rect, scissor: Rect) -> None:
        super().__init__(target.queue)
        self._target = target
        self.viewport = viewport
        self.scissor = scissor
        self.token = target.token, viewport, scissor  # so that a view made anew finds the old plans

    @property
    def target(self) -> "TargetCore":
        return self._target


class TargetCore(ViewCore):
    """Draws to `part` of each colour texture's image."""

    noun = "target"

    def __init__(
        self,
        queue: Queue,
        colors: Mapping[str, TextureCore],
        depth: TextureCore | None,
        named: bool,
        samples: int,
        part: Subresource,
    ) -> None:
        super().__init__(queue)
        self.colors = dict(colors)
        self.depth = depth
        self.part = part
        self.images = [each.image for each in (*colors.values(), depth) if each is not None]
        width, height, _ = self.images[0].spec.extent(part.level)
        self.size = width, height
        self.viewport = self.scissor = 0, 0, width, height
        layout = TargetLayout(tuple(each.spec.format for each in colors.values()), depth is not None, samples)
        self.form = TargetForm(layout, tuple(colors) if named else None, self.images[0].is_framebuffer)
        self.form_key = repr(self.form)  # a string, as it remembers its hash
        self.kept_colors = (None,) * len(colors)
        self.watcher: DrawWatcher | None = None
        surfaces = tuple(Surface(each.image.handle, *part) for each in colors.values())
        spec = TargetSpec(layout, width, height, surfaces, Surface(depth.image.handle) if depth else None)
        self._owner = queue.lifetimes.own(
            queue.driver.create_target(spec), *[image.owner for image in self.images]
        )
        self.handle = self._owner.handle
        self.image_handles = [image.handle for image in self.images]
        queue.losses.track(self.handle, *self.image_handles)
        # False if an image has other levels or layers, which shaders may be reading through copies.
        self.covers_images = all(image.spec.layers == image.spec.levels == 1 for image in self.images)
        self._reader = self.images[0].reader(*part)

    @property
    def target(self) -> "TargetCore":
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

    def clear(self, colors: tuple[Any, ...], depth: float | None) -> None:
        queue = self.queue
        if queue.losses.reasons and not (
            self.covers_images and all(colors) and (depth is not None or self.depth is None)
        ):
            self.check_contents()
        if depth is None and not any(colors):
            return
        if not self.covers_images:
            self.images[0].note_change()
        full = queue.encoder.clear(self.handle, colors, depth)
        if queue.losses.reasons:
            queue.losses.note_replaced(*self.image_handles)
        if full:
            queue.flush()

    def read(self, wait: bool) -> Readback:
        if self.released or self.queue.losses.reasons:
            self.check_contents()
        return self._reader(wait)

    @contextmanager
    def watched_by(self, watcher: DrawWatcher) -> Iterator[None]:
        """Within the block, `watcher` is called before each draw to it. It may draw, too."""
        self.check()
        if self.watcher is not None:
            raise Error("a pixel of this target is already being debugged")
        self.queue.plans.forget([self.handle])  # only a draw that has no plan looks for a watcher
        self.watcher = watcher
        try:
            yield
        finally:
            self.watcher = None

    def _drop(self) -> None:
        self.queue.plans.forget([self.handle])  # its views keep their own tokens
        del self._owner, self._reader, self.handle
        self.colors, self.depth, self.images, self.image_handles = {}, None, [], []


def blank_target(
    queue: Queue, size: tuple[int, int], formats: Mapping[str, Format], depth: bool, named: bool, samples: int
) -> TargetCore:
    """A target with images of its own, which the caller must clear."""
    queue.abilities.within("color_images", len(formats), "the number of colour images")
    for format in (*formats.values(), *([DEPTH] if depth else [])):
        queue.abilities.require_format(format, "draw" if samples == 1 else "multisample")
        check_size(queue, ImageSpec("2d", format, *size))
    queue.collect_garbage()
    colors = {name: _blank(queue, format, size, True, samples > 1) for name, format in formats.items()}
    own_depth = _blank(queue, DEPTH, size, True, samples > 1) if depth else None
    return TargetCore(queue, colors, own_depth, named, samples, Subresource())


def target_over(texture: TextureCore, part: Subresource, depth: bool) -> TargetCore:
    """A target that draws over part of a texture. The caller must clear its depth."""
    queue, image = texture.queue, texture.image
    for format in (image.spec.format, *([DEPTH] if depth else [])):
        queue.abilities.require_format(format, "draw")
    queue.collect_garbage()
    color = texture.narrowed(part)
    size = color.spec.width, color.spec.height
    own_depth = _blank(queue, DEPTH, size, image.is_framebuffer, False) if depth else None
    return TargetCore(queue, {"color": color}, own_depth, False, 1, color.part or part)


def _blank(
    queue: Queue, format: Format, size: tuple[int, int], is_framebuffer: bool, is_resolved: bool
) -> TextureCore:
    image = DeviceImage(queue, ImageSpec("2d", format, *size), is_framebuffer, is_resolved)
    return TextureCore(queue, image, _DEFAULT_SAMPLER)
