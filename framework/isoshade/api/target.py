"""Images to draw to."""

from __future__ import annotations

from collections.abc import Mapping
from threading import get_ident
from typing import TYPE_CHECKING, Any

from isoshade.api.checks import one_of, whole, wholes
from isoshade.api.data.arrays import Array
from isoshade.api.data.colors import clear_color, clear_depth
from isoshade.api.resource import Resource
from isoshade.api.texture import COLOR_FORMATS, Texture, check_size, reader_of
from isoshade.api.view import Surfaces, View
from isoshade.backend import (
    DEPTH,
    FORMATS,
    Format,
    ImageSpec,
    Rect,
    Sampler,
    Surface,
    TargetLayout,
    TargetSpec,
)
from isoshade.errors import Error, shown
from isoshade.ir import FLOAT
from isoshade.runtime.queue import Owner
from isoshade.runtime.readback import Readback

if TYPE_CHECKING:
    from isoshade.api.device import Device

_DEFAULT_SAMPLER = Sampler("linear", "clamp")
_KNOWN_CLEARS = 64
_IMMUTABLE = (tuple, int, float, type(None))


class Target(View):
    """Colour images, a depth image or both. As a shader's texture it stands for its first image."""

    def __init__(
        self,
        device: Device,
        colors: Mapping[str, Texture],
        depth: Texture | None,
        named: bool,
        samples: int = 1,
        level: int = 0,
        layer: int = 0,
    ) -> None:
        Resource.__init__(self, device)
        images = [*colors.values(), *([depth] if depth else [])]
        owners = [image._owner for image in images]
        width, height, _ = images[0]._spec.extent(level)
        layout = TargetLayout(
            tuple(image._spec.format for image in colors.values()), depth is not None, samples
        )
        surfaces = tuple(Surface(image._owner.handle, level, layer) for image in colors.values())
        spec = TargetSpec(layout, width, height, surfaces, Surface(depth._owner.handle) if depth else None)
        owner = Owner(self._queue, self._queue.driver.create_target(spec), *owners)
        self.size = width, height
        self.samples = samples
        self.format: str | dict[str, str] | None = {name: image.format for name, image in colors.items()}
        if not named or not colors:
            self.format = images[0].format if colors else None
        self._colors = dict(colors)
        self._depth = depth
        self._viewport = self._scissor = (0, 0, width, height)
        self._own = Surfaces(
            owner, layout, tuple(colors) if named else None, tuple(o.handle for o in owners), height
        )
        self._queue.losses.note_use(owner.handle, *self._own.images)
        self._is_all = all(image._spec.layers == image.levels == 1 for image in images)  # of its images
        self._reader = reader_of(images[0], level, layer)
        self._clears: dict[object, tuple[tuple[Any, ...], float | None]] = {}  # checked values, by arguments

    def __repr__(self) -> str:
        return f"<Target {self.size[0]}x{self.size[1]} {self.format or DEPTH.name}>"

    def __getitem__(self, name: str) -> Texture:
        """The colour image of that name."""
        self._check()
        return self._colors[one_of(name, "image", self._colors)]

    @property
    def depth(self) -> Texture:
        self._check()
        if self._depth is None:
            raise Error("this target has no depth image; make it with `depth=True`")
        return self._depth

    def clear(self, color: object = 0, /, **by_name: object) -> None:
        """Fills the first image with a linear colour, the others with zeros, and depth with 1.

        A keyword gives the value for the image of that name, or for `depth`. None keeps an image.
        """
        if get_ident() != self._queue.thread or self._released:
            self._check()
        key: object = (color, *by_name.items()) if by_name else (color,)
        try:
            known = self._clears.get(key)
        except TypeError:  # a list, an array or a vector, which may change
            known = key = None
        if known is None:
            known = self._clear_values(color, by_name)
            if key and all(isinstance(value, _IMMUTABLE) for value in (color, *by_name.values())):
                if len(self._clears) == _KNOWN_CLEARS:
                    self._clears.clear()
                self._clears[key] = known
        colors, depth = known
        if self._queue.losses.reasons:
            self._clear_after_loss(colors, depth)
        elif depth is not None or any(colors):
            self._queue.clear(self._own.owner.handle, colors, depth)

    def _clear_after_loss(self, colors: tuple[Any, ...], depth: float | None) -> None:
        if not (self._is_all and all(colors) and (depth is not None or self._depth is None)):
            self._check_contents()
        if depth is not None or any(colors):
            self._queue.clear(self._own.owner.handle, colors, depth)
            self._queue.losses.mend(*self._own.images)

    def _check_contents(self) -> None:
        self._check()
        self._queue.losses.check("this target", *self._own.images)

    def _clear_values(
        self, first: object, by_name: dict[str, object]
    ) -> tuple[tuple[Any, ...], float | None]:
        for name in by_name:
            one_of(name, "image", [*self._colors, "depth"] if self._depth else self._colors)
        formats = zip(self._colors, self._own.layout.colors, strict=True)
        colors = [
            clear_color(by_name.get(name, 0 if n else first), format, name)
            for n, (name, format) in enumerate(formats)
        ]
        depth = 1 if "depth" in self._colors else by_name.get("depth", 1)
        return tuple(colors), clear_depth(depth) if self._depth else None

    def view(self, *, viewport: Rect | None = None, scissor: Rect | None = None) -> View:
        """Something to draw to that maps clip space onto `viewport`, and touches only `scissor`.

        Both are (x, y, width, height) in pixels from the top left.
        """
        self._check()
        mapped = self._viewport if viewport is None else self._rect(viewport, "`viewport`")
        kept = _overlap(self._viewport, mapped)
        return View(
            self, mapped, kept if scissor is None else _overlap(kept, self._rect(scissor, "`scissor`"))
        )

    def _rect(self, given: object, what: str) -> Rect:
        reach = self._queue.abilities.limits.image_size
        x, y, width, height = wholes(given, what, range(4, 5), -reach)
        if not (0 <= width <= reach and 0 <= height <= reach and x < reach and y < reach):
            raise Error(
                f"{what} must have a size from 0 to {reach} and start within as much, not {shown(given)}"
            )
        return x, y, width, height

    def read(self) -> Array:
        """The first image, as a (height, width, channels) array of the caller's own, top row first."""
        if self._released or self._queue.losses.reasons:
            self._check_contents()
        return self._reader(True).result()

    def read_async(self) -> Readback:
        """Queues the read, and lets drawing go on."""
        if self._released or self._queue.losses.reasons:
            self._check_contents()
        return self._reader(False)

    def _repr_png_(self) -> bytes | None:
        """Shows the first image in a notebook."""
        from isoshade.pictures.writing import png_bytes

        layout = None if self._released else self._own.layout
        return (
            png_bytes(self.read()) if layout and layout.colors and layout.colors[0].scalar is FLOAT else None
        )

    def _surfaces(self) -> Surfaces:
        return self._own

    def _as_texture(self, compares: bool) -> Texture:
        return self.depth if compares or not self._colors else next(iter(self._colors.values()))

    def _drop(self) -> None:
        self._colors, self._depth = {}, None
        self.__dict__.pop("_reader", None)
        if own := self.__dict__.pop("_own", None):
            self._queue.plans.forget([own.owner.handle])  # its views still have their tokens


def new_target(device: Device, width: int, height: int, format: Any, depth: bool, samples: int) -> Target:
    width, height = whole(width, "the width", 1), whole(height, "the height", 1)
    named = isinstance(format, Mapping)
    given = format if isinstance(format, Mapping) else {} if format is None else {"color": format}
    if not all(isinstance(name, str) for name in given):
        raise Error(f"the names of a target's images must be strings, not {shown(list(given))}")
    formats = {name: FORMATS[one_of(each, "format", COLOR_FORMATS)] for name, each in given.items()}
    if not formats and not depth:
        raise Error("a target needs a colour format, or `depth=True`")
    if (samples := whole(samples, "`samples`", 1)) not in (1, 4):
        raise Error(f"`samples` must be 1 or 4, not {samples}")
    queue = device._queue
    queue.abilities.within("color_images", len(formats), "the number of colour images")
    for each in (*formats.values(), *([DEPTH] if depth else [])):
        queue.abilities.require_format(each, "draw" if samples == 1 else "multisample")
        check_size(queue, ImageSpec("2d", each, width, height))
    queue.collect()
    colors = {name: _blank(device, each, width, height, samples > 1) for name, each in formats.items()}
    target = Target(
        device,
        colors,
        _blank(device, DEPTH, width, height, samples > 1) if depth else None,
        named or not colors,
        samples,
    )
    target.clear()
    return target


def target_over(texture: Texture, level: int, layer: int, depth: bool) -> Target:
    device, (width, height, _) = texture.device, texture._spec.extent(level)
    for format in (texture._spec.format, *([DEPTH] if depth else [])):
        device._queue.abilities.require_format(format, "draw")
    device._queue.collect()
    own_depth = _blank(device, DEPTH, width, height) if depth else None
    target = Target(device, {"color": texture}, own_depth, False, 1, level, layer)
    target.clear(None)
    return target


def _blank(device: Device, format: Format, width: int, height: int, resolved: bool = False) -> Texture:
    image = Texture(device, ImageSpec("2d", format, width, height), _DEFAULT_SAMPLER, None, resolved)
    image._drawn = True
    return image


def _overlap(first: Rect, second: Rect) -> Rect:
    x, y = max(first[0], second[0]), max(first[1], second[1])
    right, bottom = (
        min(first[0] + first[2], second[0] + second[2]),
        min(first[1] + first[3], second[1] + second[3]),
    )
    return x, y, max(right - x, 0), max(bottom - y, 0)
