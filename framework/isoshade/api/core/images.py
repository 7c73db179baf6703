"""An image on the device, which any number of textures and targets may share."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from isoshade.api.data.arrays import Array, bytes_of
from isoshade.api.data.pixels import copy_texels
from isoshade.backend import DEPTH, CopyImage, ImageSpec, ReadImage, Rect, Surface, WriteImage
from isoshade.runtime.queue import Queue
from isoshade.runtime.readback import Readback, Reader
from isoshade.tensors.views import Tensor

if TYPE_CHECKING:
    from isoshade.tensors.exports import Contents
    from isoshade.tensors.sharing import TensorSharing


class Subresource(NamedTuple):
    """One layer or cube face of one level."""

    level: int = 0
    layer: int = 0


class DeviceImage:
    """`is_framebuffer` is true of a target's own images: in OpenGL's clip space, v runs up them.

    `is_resolved` is true if a multisampled target replaces all of it after each pass.
    """

    def __init__(
        self, queue: Queue, spec: ImageSpec, is_framebuffer: bool = False, is_resolved: bool = False
    ) -> None:
        self.spec = spec
        self.is_framebuffer = is_framebuffer
        self.is_resolved = is_resolved
        self.tokens: dict[object, object] = {}  # one for each way that it is seen as a texture
        self.mipmap_plans: dict[object, Any] = {}  # its part of the plan cache, by layer
        self.owners = [queue.lifetimes.own(queue.driver.create_image(spec))]  # a `SplitImage` has more
        self.handle = self.owners[0].handle
        self._queue = queue
        self._copies: dict[Subresource, DeviceImage] = {}
        self._current_copies: set[Subresource] = set()
        queue.losses.track(self.handle)

    def surface(self, part: Subresource) -> Surface:
        return Surface(self.handle, *part)

    def reader(self, level: int, layer: int | None = None) -> Reader:
        """What reads a level, or one layer of it."""
        return self._reader_of(self.spec, level, layer)

    def read_region(self, level: int, layer: int | None, region: Rect, wait: bool) -> Readback:
        """A rectangle of one layer, or of each."""
        queue, spec, (x, y, width, height) = self._queue, self.spec, region
        channels = () if spec.format is DEPTH else (spec.format.channels,)
        is_one_layer = (layer is not None or spec.kind == "2d") and len(self.owners) == 1
        if not is_one_layer or "region_reads" not in queue.abilities.info.capabilities:
            part: Any = (..., slice(y, y + height), slice(x, x + width), *[slice(None)] * len(channels))
            return self.reader(level, layer)(wait).converted(lambda texels: texels[part].copy())
        size, layers = width * height * spec.format.texel_size, range(layer or 0, (layer or 0) + 1)
        command = partial(ReadImage, self.handle, level, size, layers=layers, region=region)
        return queue.read(
            command, (size, (height, width, *channels), np.dtype(spec.format.dtype)), None, wait
        )

    def _reader_of(self, spec: ImageSpec, level: int, layer: int | None) -> Reader:
        queue = self._queue
        width, height, layers = spec.extent(level)
        shape: tuple[int, ...] = (height, width, spec.format.channels)[: 2 if spec.format is DEPTH else 3]
        command: Callable[..., ReadImage] = ReadImage
        convert = None
        if layer is None and spec.kind != "2d":
            shape = layers, *shape
        elif layer is not None and layers > 1:
            if "layer_reads" in queue.abilities.info.capabilities:
                command, layers = partial(ReadImage, layers=range(layer, layer + 1)), 1
            else:  # a copy of the one layer, so that the memory of the others goes back to the pool
                shape, convert = (layers, *shape), partial(np.take, indices=layer, axis=0)
        size = width * height * layers * spec.format.texel_size
        layout = size, shape, np.dtype(spec.format.dtype)
        return partial(queue.read, partial(command, self.handle, level, size), layout, convert)

    def contents(self, sharing: TensorSharing, level: int, layer: int | None = None) -> Contents:
        """Where the numbers that `reader` gives lie on the device."""
        held = sharing.in_image(self.handle, level)
        first = 0 if layer is None and self.spec.kind != "2d" else 1
        shape = held.shape[first : 3 if self.spec.format is DEPTH else 4]
        address = held.box((layer or 0,), held.shape).address
        return sharing.contents(Tensor.packed(address, held.element, shape), held.element, self.owners)

    def write(self, texels: Array, level: int, origin: tuple[int, int, int] = (0, 0, 0)) -> None:
        """Takes (layers, height, width, channels) in the image's own format."""
        layers, height, width, _ = texels.shape
        self.note_change()
        self._queue.write(WriteImage(self.handle, level, origin, (width, height, layers), bytes_of(texels)))

    def write_tensor(self, tensor: Tensor, level: int, origin: tuple[int, int, int]) -> None:
        """Takes (layers, height, width, channels) that `texels` has accepted."""
        sharing = self._queue.tensors
        assert sharing is not None
        self.note_change()
        self._queue.flush()
        whole = sharing.in_image(self.handle, level)
        copy_texels(
            sharing, tensor, whole.box(origin[::-1], (*tensor.shape[:3], whole.shape[3])), self.spec.format
        )

    def copy_of(self, part: Subresource) -> DeviceImage:
        """A 2d image that holds what `part` holds now, for shaders: drivers bind only whole images."""
        copy = self._copies.get(part)
        if copy is None:
            width, height, _ = self.spec.extent(part.level)
            spec = ImageSpec("2d", self.spec.format, width, height)
            copy = self._copies[part] = DeviceImage(self._queue, spec)
        if part not in self._current_copies or copy.handle in self._queue.losses:
            copy_layer(self._queue, self, part, copy, Subresource())
            self._queue.losses.note_replaced(copy.handle)
            # A call that has a plan does not call `note_change`, so each must be checked again.
            self._queue.plans.forget([self.handle])
            self._current_copies.add(part)
        return copy

    @property
    def has_copies(self) -> bool:
        return bool(self._copies)

    def has_current_copy(self, part: Subresource) -> bool:
        return part in self._current_copies

    def copy_back(self, part: Subresource) -> None:
        """Brings in what a shader has stored to `copy_of(part)`."""
        copy_layer(self._queue, self._copies[part], Subresource(), self, part)

    def note_change(self) -> None:
        """Its contents are about to change, which outdates its copies and the plans that read them."""
        if self._queue.watchers:
            self._queue.watchers.warn({id(self.handle)})
        if self._current_copies:
            self._queue.plans.forget([self._copies[part].handle for part in self._current_copies])
            self._current_copies.clear()


def copy_layer(
    queue: Queue, source: DeviceImage, part: Subresource, into: DeviceImage, at: Subresource
) -> None:
    capabilities = queue.abilities.info.capabilities
    if (
        "image_copies" in capabilities
        and source is not into
        and not (source.spec.stencil or into.spec.stencil)
    ):
        into.note_change()
        if queue.encoder.append(CopyImage(source.surface(part), into.surface(at))):
            queue.flush()
    elif "copies" in capabilities:
        width, height, _ = source.spec.extent(part.level)
        size = width * height * source.spec.format.texel_size
        into.note_change()
        if queue.encoder.copy_surface(source.surface(part), into.surface(at), size):
            queue.flush()
    else:
        texels = np.atleast_3d(source.reader(*part)(True).result())  # depth is read with no axis of channels
        into.write(texels[None], at.level, (0, 0, at.layer))
