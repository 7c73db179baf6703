"""Images on the device, with the way that they are sampled."""

from __future__ import annotations

from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING, get_args

import numpy as np

from isoshade import ir
from isoshade.api.checks import allocating, flag, one_of, whole, wholes
from isoshade.api.data.arrays import Array, bytes_of
from isoshade.api.data.pixels import layered, natural_format, smaller_levels, texels
from isoshade.api.resource import Resource
from isoshade.backend import DEPTH, FORMATS, Filter, Format, ImageSpec, ReadImage, Sampler, Wrap, WriteImage
from isoshade.errors import Error, shown
from isoshade.pictures.textures import texture_data
from isoshade.runtime.queue import Owner, Queue
from isoshade.runtime.readback import Readback, Reader

if TYPE_CHECKING:
    from isoshade.api.device import Device
    from isoshade.api.target import Target

COLOR_FORMATS = [name for name in FORMATS if name != DEPTH.name]


class Texture(Resource):
    """A shader's texture or storage image. Each image of a target is one too."""

    _drawn = False  # whether it is one of those

    def __init__(
        self,
        device: Device,
        spec: ImageSpec,
        sampler: Sampler,
        owner: Owner | None = None,
        resolved: bool = False,
    ) -> None:
        super().__init__(device)
        self._resolved = resolved  # whether a multisampled target's passes replace all of it
        self._spec = spec
        self._sampler = sampler
        self._image_token = self._token
        self._readers: dict[int, Reader] = {}  # by level
        self._owner = owner or Owner(self._queue, self._queue.driver.create_image(spec))

    @property
    def size(self) -> tuple[int, int]:
        """The width and height."""
        return self._spec.width, self._spec.height

    @property
    def format(self) -> str:
        return self._spec.format.name

    @property
    def levels(self) -> int:
        return self._spec.levels

    def __repr__(self) -> str:
        return f"<Texture {self._spec.kind} {self._spec.width}x{self._spec.height} {self.format}>"

    def sampled(self, *, filter: Filter | None = None, wrap: Wrap | None = None) -> Texture:
        """The same image, sampled another way."""
        self._check()
        own = self._sampler
        chosen = sampler(own.filter if filter is None else filter, own.wrap if wrap is None else wrap)
        texture = Texture(self.device, self._spec, chosen, self._owner, self._resolved)
        texture._drawn, texture._image_token = self._drawn, self._image_token
        texture._token = self._image_token, chosen  # so that one made anew finds the old plans
        return texture

    def target(self, *, level: int = 0, layer: int = 0, depth: bool = False) -> Target:
        """A target that draws over one level of one layer or cube face."""
        from isoshade.api.target import target_over

        self._check()
        if self._spec.kind == "3d" or self._spec.format is DEPTH:
            raise Error(f"{self!r} cannot be drawn to: only the colours of a 2d, array or cube texture can")
        self._check_changeable("this texture")
        layer = whole(layer, "`layer`", 0, self._spec.layers - 1)
        return target_over(self, self._level(level), layer, flag(depth, "`depth`"))

    @allocating
    def write(self, array: object, *, at: tuple[int, ...] | None = None, level: int = 0) -> None:
        """Replaces a level, or the part of it that starts at (x, y) or (x, y, layer).

        Writing to level 0 remakes the mipmaps.
        """
        self._check()
        spec, level = self._spec, self._level(level)
        if spec.format is DEPTH:
            raise Error("a depth image cannot be written; clear it, or draw to it")
        self._check_changeable("this texture")
        given = layered(texture_data(array, spec.format, spec.kind != "2d"), spec.kind != "2d")
        x, y, layer, *_ = (*((0, 0) if at is None else wholes(at, "`at`", range(2, 4))), 0)
        extent, room = given.shape[2::-1], spec.extent(level)
        ends = (x + extent[0], y + extent[1], layer + extent[2])
        if (at is None and extent != room) or any(end > limit for end, limit in zip(ends, room, strict=True)):
            place = "; give `at` to replace a part" if at is None else f" at {shown(at)}"
            raise Error(f"{_sized(extent)} texels do not match this level of {_sized(room)}{place}")
        data = texels(given, spec.format)
        if not data.size:
            return
        if extent != room:
            self._check_contents()
        self._upload(data, level, (x, y, layer))
        if level == 0 and spec.levels > 1:
            self._upload_mipmaps(data if extent == room else layered(self.read(), spec.kind != "2d"))
        if level == 0 and extent == room:
            self._queue.losses.mend(self._owner.handle)

    @allocating
    def build_mipmaps(self) -> None:
        """Remakes the smaller levels from level 0, after drawing or storing to it."""
        self._check()
        if self._spec.levels > 1:
            self._upload_mipmaps(layered(self.read(), self._spec.kind != "2d"))

    def read(self, level: int = 0) -> Array:
        """A (height, width, channels) array of the caller's own, top row first.

        Layers add an axis in front, and depth has none for channels.
        """
        return self._read(level, True).result()

    def read_async(self, level: int = 0) -> Readback:
        return self._read(level, False)

    def _read(self, level: int, wait: bool) -> Readback:
        reader = self._readers.get(level) if type(level) is int else None
        if reader is None or self._queue.losses.reasons:
            self._check_contents()
            level = self._level(level)
            reader = self._readers[level] = reader_of(self, level)
        return reader(wait)

    def _check_contents(self, queue: Queue | None = None, what: str = "") -> None:
        self._check(queue, what)
        self._queue.losses.check(what or "this texture", self._owner.handle)

    def _check_changeable(self, what: str) -> None:
        if self._resolved:
            raise Error(
                f"{what} is an image of a multisampled target, so only that target's clears and draws "
                "can change it"
            )

    def _level(self, level: int) -> int:
        return whole(level, "`level`", 0, self._spec.levels - 1)

    def _upload(self, data: Array, level: int, origin: tuple[int, int, int] = (0, 0, 0)) -> None:
        layers, height, width, _ = data.shape
        self._queue.write(
            WriteImage(self._owner.handle, level, origin, (width, height, layers), bytes_of(data))
        )

    def _upload_mipmaps(self, top: Array) -> None:
        for level, data in enumerate(smaller_levels(top, self._spec), 1):
            self._upload(data, level)

    def _drop(self) -> None:
        if owner := self.__dict__.pop("_owner", None):
            self._queue.plans.forget([owner.handle])  # a target that stands for it still has its token
        self._readers.clear()


def reader_of(texture: Texture, level: int, layer: int | None = None) -> Reader:
    """The read of one level, or of one layer of it, worked out once."""
    spec = texture._spec
    width, height, layers = spec.extent(level)
    size = width * height * layers * spec.format.texel_size
    shape = (layers, height, width, spec.format.channels)[
        spec.kind == "2d" : 3 if spec.format is DEPTH else 4
    ]
    return partial(
        texture._queue.read,
        partial(ReadImage, texture._owner.handle, level, size),
        (size, shape, np.dtype(spec.format.dtype)),
        None if layer is None or spec.kind == "2d" else itemgetter(layer),
    )


def sampler(filter: Filter, wrap: Wrap) -> Sampler:
    return Sampler(one_of(filter, "filter", get_args(Filter)), one_of(wrap, "wrap", get_args(Wrap)))


def check_size(queue: Queue, spec: ImageSpec) -> None:
    limit = "image_size_3d" if spec.kind == "3d" else "image_size"
    queue.abilities.within(limit, spec.width, "the width")
    queue.abilities.within(limit, spec.height, "the height")
    queue.abilities.within(
        limit if spec.kind == "3d" else "image_layers", spec.layers, "the number of layers"
    )
    size = spec.width * spec.height * spec.layers * spec.format.texel_size
    queue.abilities.within("buffer_bytes", size, "the image's size in bytes")


@allocating
def texture_from(
    device: Device,
    picture: object,
    kind: ir.ImageKind,
    name: str | None,
    how: Sampler,
    srgb: bool,
    mipmaps: bool,
) -> Texture:
    queue = device._queue
    queue.abilities.require("textures", "a texture")
    has_layers = one_of(kind, "texture kind", get_args(ir.ImageKind)) != "2d"
    named = None if name is None else FORMATS[one_of(name, "format", COLOR_FORMATS)]
    array = layered(texture_data(picture, named, has_layers), has_layers)
    format = _chosen_format(natural_format(array), name, srgb)
    layers, height, width, _ = array.shape
    if not array.size:
        raise Error(f"a texture needs at least one texel, but this is {_sized((width, height, layers))}")
    if kind == "cube" and (layers != 6 or width != height):
        raise Error(f"a cube needs 6 square faces, not {layers} of {width}x{height}")
    if mipmaps and format.scalar is not ir.FLOAT:
        raise Error(f"mipmaps are means, so the integer format {format.name} cannot have them")
    levels = max(width, height, layers if kind == "3d" else 1).bit_length() if mipmaps else 1
    spec = ImageSpec(kind, format, width, height, layers, levels)
    queue.abilities.require_format(format, "sample")
    check_size(queue, spec)
    data = texels(array, format)
    queue.collect()
    texture = Texture(device, spec, how)
    texture._upload(data, 0)
    if levels > 1:
        texture._upload_mipmaps(data)
    return texture


def _chosen_format(natural: Format, name: str | None, srgb: bool) -> Format:
    if srgb and name not in (None, "rgba8_srgb"):
        raise Error(f"`srgb=True` means the format rgba8_srgb, not {name}")
    if srgb:
        return FORMATS["rgba8_srgb"]
    return natural if name is None else FORMATS[name]


def _sized(extent: tuple[int, ...]) -> str:
    return "x".join(map(str, extent if extent[2] != 1 else extent[:2]))
