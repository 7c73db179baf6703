"""Textures and targets. Each gives the other, so they share a file."""

from typing import Any, overload

import numpy as np

from isoshade import ir
from isoshade.api.calls.mipmaps import build_mipmaps
from isoshade.api.checks import allocating, one_of, whole, wholes
from isoshade.api.core.images import Subresource
from isoshade.api.core.targets import ClearValues, RegionCore, TargetCore, depth_target, target_over
from isoshade.api.core.textures import TextureCore
from isoshade.api.data.arrays import Array
from isoshade.api.data.colors import clear_color, clear_depth
from isoshade.api.data.pixels import layered, shown_extent, texels
from isoshade.api.exchange import Exportable, Out, read_into
from isoshade.api.new_images import depth_option
from isoshade.api.samplers import checked_sampler
from isoshade.api.taping import TAPES, divert, is_taping, taped
from isoshade.api.view import View
from isoshade.backend import DEPTH, Border, Filter, Rect, Wrap
from isoshade.errors import Error, shown
from isoshade.runtime.readback import Readback

_MAX_KNOWN_CLEARS = 64
_IMMUTABLE = (tuple, int, float, type(None))


class Texture(Exportable):
    """A shader's texture or storage image. Each image of a target is one too."""

    core: TextureCore

    @property
    def size(self) -> tuple[int, int]:
        """The width and height."""
        return self.core.spec.width, self.core.spec.height

    @property
    def format(self) -> str:
        return self.core.spec.format.name

    @property
    def levels(self) -> int:
        return self.core.spec.levels

    def __repr__(self) -> str:
        return f"<Texture {self.core.spec.kind} {self.size[0]}x{self.size[1]} {self.format}>"

    def sampled(
        self,
        *,
        filter: Filter | None = None,
        wrap: Wrap | tuple[Wrap, ...] | None = None,
        border: Border | None = None,
        anisotropy: int | None = None,
    ) -> "Texture":
        """The same image, sampled another way."""
        core, own = self.core, self.core.sampler
        core.check()
        sampler = checked_sampler(
            core.queue,
            own.filter if filter is None else filter,
            own.wraps if wrap is None else wrap,
            own.border if border is None else border,
            own.anisotropy if anisotropy is None else anisotropy,
        )
        return Texture(self.device, TextureCore(core.queue, core.image, sampler, core.part))

    def target(
        self, *, level: int = 0, layer: int = 0, depth: "bool | Texture" = False, stencil: bool = False
    ) -> "Target":
        """A target that draws over one level of one layer, cube face or slice."""
        core = self.core
        core.check()
        if core.spec.kind == "3d":
            core.queue.abilities.require("volume_targets", "drawing to a slice of a 3d texture")
        core.check_changeable("this texture")
        level = self._level(level)
        part = Subresource(level, whole(layer, "`layer`", 0, core.spec.extent(level)[2] - 1))
        option = depth_option(core.queue, depth, stencil)
        if core.spec.format is not DEPTH:
            return started(Target(self.device, target_over(core, part, option)), None, depth)
        if option:
            raise Error(f"{self!r} is itself the depth of its target, so leave out `depth` and `stencil`")
        return Target(self.device, depth_target(core.narrowed(part)))

    @taped
    @allocating
    def write(self, array: object, *, at: tuple[int, ...] | None = None, level: int = 0) -> None:
        """Replaces a level, or the part of it that starts at (x, y) or (x, y, layer).

        `array` may be another texture, or a target. Writing to level 0 remakes the mipmaps.
        """
        self.core.check()
        spec, level = self.core.spec, self._level(level)
        if spec.format is DEPTH:
            if self.core.image.spec.stencil:
                raise Error("a depth image that has a stencil cannot be written; clear it, or draw to it")
            self.core.queue.abilities.require("depth_textures", "writing to a depth image")
        self.core.check_changeable("this texture")
        start = (0, 0) if at is None else wholes(at, "`at`", range(2, 4))
        x, y, layer = (*start, 0)[:3]
        if isinstance(array, Texture | Target):
            array.core.check()
            source = array.core.as_texture() if isinstance(array, Target) else array.core
            source.check()
            fills = source.spec.layers == spec.extent(level)[2] if at is None else x == y == 0
            if fills and self.core.can_copy(source, level, layer):
                self.core.copy_from(source, level, layer)
                if level == 0:
                    build_mipmaps(self.core)
                return
            array = array.read()[None] if source.spec.kind == "2d" and spec.kind != "2d" else array.read()
        given = layered(self.core.queue.tensors, array, spec.format, spec.kind != "2d")
        extent, room = given.shape[2::-1], spec.extent(level)
        ends = (x + extent[0], y + extent[1], layer + extent[2])
        if (at is None and extent != room) or any(end > limit for end, limit in zip(ends, room, strict=True)):
            place = "; give `at` to replace a part" if at is None else f" at {shown(at)}"
            raise Error(
                f"{shown_extent(extent)} texels do not match this level of {shown_extent(room)}{place}"
            )
        data = texels(given, spec.format)
        if data.size:
            self.core.write(data, level, (x, y, layer))
            if level == 0:
                build_mipmaps(self.core, data if extent == room and isinstance(data, np.ndarray) else None)

    @taped
    @allocating
    def build_mipmaps(self) -> None:
        """Remakes the smaller levels from level 0, after drawing or storing to it."""
        core = self.core
        core.check()
        if core.part is not None and core.part.level:
            raise Error(
                f"{self!r} is level {core.part.level} of a texture, and mipmaps are made from level 0; "
                "call `build_mipmaps()` on that texture"
            )
        if core.image.spec.levels > 1:
            build_mipmaps(core)
        elif max(self.size) > 1:
            raise Error(
                f"{self!r} has no mipmaps to build; make the texture or the target with `mipmaps=True`"
            )

    @overload
    def read(self, level: int = 0, *, region: Rect | None = None) -> Array: ...
    @overload
    def read(self, level: int = 0, *, out: Out) -> Out: ...
    @taped
    def read(self, level: int = 0, *, out: Any = None, region: Rect | None = None) -> Any:
        """A (height, width, channels) array of the caller's own, top row first.

        Layers add an axis in front, and depth has none for channels. `out` is an array or a tensor to fill.
        `region` is (x, y, width, height).
        """
        level = self._level(level)
        if region is not None:
            _refuse_out(out)
            return self.core.read_region(level, self._region(region, level), True).result()
        return self.core.read(True, level).result() if out is None else read_into(self.core, out, level)

    @taped
    def read_async(self, level: int = 0, *, region: Rect | None = None) -> Readback:
        level = self._level(level)
        if region is not None:
            return self.core.read_region(level, self._region(region, level), False)
        return self.core.read(False, level)

    def _region(self, given: object, level: int) -> Rect:
        return _checked_region(given, self.core.spec.extent(level)[:2])

    def _level(self, level: int) -> int:
        return whole(level, "`level`", 0, self.core.spec.levels - 1)


class Target(View, Exportable):
    """Colour images, a depth image or both. As a shader's texture it stands for its first image."""

    core: TargetCore

    def __init__(self, device: Any, core: TargetCore) -> None:
        super().__init__(device, core)
        self.size = core.size
        self.batch = core.batch
        self.samples = core.form.layout.samples
        self._colors = {name: Texture(device, each) for name, each in core.colors.items()}
        self._depth = Texture(device, core.depth) if core.depth else None
        formats = {name: texture.format for name, texture in self._colors.items()}
        self.format: str | dict[str, str] | None = formats if core.form.names else formats.get("color")
        self._known_clears: dict[object, ClearValues] = {}  # by the arguments that they were checked from

    def __repr__(self) -> str:
        batch = f", a batch of {self.batch}" if self.batch else ""
        return f"<Target {self.size[0]}x{self.size[1]} {self.format or DEPTH.name}{batch}>"

    def __getitem__(self, name: str) -> Texture:
        """The colour image of that name."""
        self.core.check()
        return self._colors[one_of(name, "image", self._colors)]

    @property
    def depth(self) -> Texture:
        self.core.check()
        return self._depth or Texture(self.device, self.core.depth_texture())

    def clear(self, color: object = 0, /, **by_name: object) -> None:
        """Fills the first image with a linear colour, the others and any stencil with 0, and depth with 1.

        A keyword gives the value for the image of that name, for `depth` or `stencil`. None keeps an image.
        """
        if TAPES and is_taping():  # `taped` would add a call to every frame
            divert("Target.clear", self, color, **by_name)
            return
        key: object = (color, *by_name.items()) if by_name else (color,)
        try:
            values = self._known_clears.get(key)
        except TypeError:  # a list, an array or a vector, which may change
            values = key = None
        if values is None:
            self.core.check()
            values = self._clear_values(color, by_name)
            if key and all(isinstance(value, _IMMUTABLE) for value in (color, *by_name.values())):
                if len(self._known_clears) == _MAX_KNOWN_CLEARS:
                    self._known_clears.clear()
                self._known_clears[key] = values
        colors, depth, stencil = values
        self.core.clear(colors, depth, stencil)

    def _clear_values(self, first: object, by_name: dict[str, object]) -> ClearValues:
        has_stencil = self.core.form.layout.stencil
        for name in by_name:
            one_of(name, "image", [*self._colors, *["depth"] * bool(self._depth), *["stencil"] * has_stencil])
        colors = [
            clear_color(by_name.get(name, 0 if number else first), texture.spec.format, name)
            for number, (name, texture) in enumerate(self.core.colors.items())
        ]
        depth = 1 if "depth" in self._colors else by_name.get("depth", 1)
        stencil = 0 if "stencil" in self._colors else by_name.get("stencil", 0)
        return (
            tuple(colors),
            clear_depth(depth) if self._depth else None,
            whole(stencil, "the clear value for `stencil`", 0, 255)
            if has_stencil and stencil is not None
            else None,
        )

    def view(self, *, viewport: Rect | None = None, scissor: Rect | None = None) -> View:
        """Something to draw to that maps clip space onto `viewport`, and touches only `scissor`.

        Both are (x, y, width, height) in pixels from the top left.
        """
        core = self.core
        core.check()
        mapped = core.viewport if viewport is None else self._rect(viewport, "`viewport`")
        kept = _overlap(core.viewport, mapped)
        if scissor is not None:
            kept = _overlap(kept, self._rect(scissor, "`scissor`"))
        return View(self.device, RegionCore(core, mapped, kept))

    def _rect(self, given: object, what: str) -> Rect:
        reach = self.core.queue.abilities.limits.image_size
        x, y, width, height = wholes(given, what, range(4, 5), -reach)
        if not (0 <= width <= reach and 0 <= height <= reach and x < reach and y < reach):
            raise Error(
                f"{what} must have a size from 0 to {reach} and start within as much, not {shown(given)}"
            )
        return x, y, width, height

    @overload
    def read(self, *, region: Rect | None = None) -> Array: ...
    @overload
    def read(self, *, out: Out) -> Out: ...
    def read(self, *, out: Any = None, region: Rect | None = None) -> Any:
        """The first image, as a (height, width, channels) array of the caller's own, top row first.

        A batch adds an axis in front. `out` is an array or a tensor to fill.
        `region` is (x, y, width, height).
        """
        if TAPES and is_taping():
            return divert("Target.read", self, out=out, region=region)
        if region is not None:
            _refuse_out(out)
            return self.core.read_region(_checked_region(region, self.size), True).result()
        return self.core.read(True).result() if out is None else read_into(self.core, out)

    def read_async(self, *, region: Rect | None = None) -> Readback:
        """Queues the read, and lets drawing go on."""
        if TAPES and is_taping():
            diverted: Readback = divert("Target.read_async", self, region=region)
            return diverted
        if region is not None:
            return self.core.read_region(_checked_region(region, self.size), False)
        return self.core.read(False)

    def release(self) -> None:
        super().release()
        self._colors, self._depth = {}, None

    def _repr_png_(self) -> bytes | None:
        """Shows the first image in a notebook."""
        from isoshade.pictures.writing import png_bytes

        formats = () if self.core.released or self.batch else self.core.form.layout.colors
        return png_bytes(self.read()) if formats and formats[0].scalar is ir.FLOAT else None


def started(target: Target, color: int | None, depth: object) -> Target:
    """Clears a new target, but for a depth image that it shares."""
    if isinstance(depth, Texture):
        target.core.clear(target.core.kept_colors if color is None else _zeros(target.core), None, None)
    else:
        target.clear(color)
    return target


def _zeros(target: TargetCore) -> tuple[Any, ...]:
    return tuple(clear_color(0, texture.spec.format, name) for name, texture in target.colors.items())


def _checked_region(given: object, size: tuple[int, int]) -> Rect:
    x, y, width, height = wholes(given, "`region`", range(4, 5))
    if x + width > size[0] or y + height > size[1]:
        raise Error(
            f"`region` is (x, y, width, height), and {shown(given)} leaves the {size[0]}x{size[1]} image"
        )
    return x, y, width, height


def _refuse_out(out: object) -> None:
    if out is not None:
        raise Error("`read` takes `out` or `region`, not both")


def _overlap(first: Rect, second: Rect) -> Rect:
    x, y = max(first[0], second[0]), max(first[1], second[1])
    right, bottom = (
        min(first[0] + first[2], second[0] + second[2]),
        min(first[1] + first[3], second[1] + second[3]),
    )
    return x, y, max(right - x, 0), max(bottom - y, 0)
