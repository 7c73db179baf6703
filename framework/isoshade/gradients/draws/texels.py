"""An image's texels in a flat buffer, with a word for each channel. Its adjoint lies in the same way.

They go by level, layer, row and column. Each level starts at a multiple of four words, as copies need.
"""

from itertools import accumulate
from math import prod
from typing import NamedTuple
from weakref import ref

import numpy as np

from isoshade import ir
from isoshade.api.buffer import Buffer
from isoshade.api.core.images import DeviceImage, Subresource
from isoshade.api.device import Device
from isoshade.backend import BufferRange, CopyImageToBuffer, Format, ImageSpec
from isoshade.gradients import memory
from isoshade.gradients.draws.kernels.library import buffer, invocation, own_kernel, uniform
from isoshade.gradients.in_place import ImagePointer, new_pointer
from isoshade.gradients.kernels.words import store
from isoshade.gradients.tape import Tape
from isoshade.lang import uint, uvec4
from isoshade.raster.kernels.texels import Codec, codec_for

IN_PLACE_WORDS = 1 << 23  # a GPU copies a smaller image sooner than the host can watch it
DTYPES = {ir.FLOAT: np.float32, ir.INT: np.int32, ir.UINT: np.uint32}
_DECODED = {scalar: buffer("decoded", scalar) for scalar in DTYPES}
_stored, _start = buffer("stored", ir.UINT), uniform("start", int)


class Layers(NamedTuple):
    """Whole layers of one level of an image."""

    image: DeviceImage
    level: int
    layers: range

    @classmethod
    def of(cls, image: DeviceImage, part: Subresource | None, level: int = 0) -> "Layers":
        """One part, or else all of a level."""
        if part is None:
            return cls(image, level, range(image.spec.extent(level)[2]))
        return cls(image, part.level, range(part.layer, part.layer + 1))

    @property
    def extent(self) -> tuple[int, int, int]:
        return *self.image.spec.extent(self.level)[:2], len(self.layers)

    @property
    def words(self) -> int:
        return prod(self.extent) * self.image.spec.format.channels

    @property
    def start(self) -> int:
        before = self.words // len(self.layers) * self.layers.start
        return level_starts(self.image.spec)[self.level] + before

    @property
    def is_all(self) -> bool:
        return self.words == words_of_image(self.image.spec)


def level_starts(spec: ImageSpec) -> list[int]:
    sizes = (prod(spec.extent(level)) * spec.format.channels for level in range(spec.levels - 1))
    return list(accumulate((size + -size % 4 for size in sizes), initial=0))


def words_of_image(spec: ImageSpec) -> int:
    return level_starts(spec)[-1] + prod(spec.extent(spec.levels - 1)) * spec.format.channels


def copy_of_image(device: Device, image: DeviceImage) -> Buffer:
    spec = image.spec
    into = memory.blank(device, (words_of_image(spec),), DTYPES[spec.format.scalar])
    for level, start in enumerate(level_starts(spec)):
        _copy(device, Layers.of(image, None, level), into, start)
    return into


def copy_of_layers(device: Device, source: Layers) -> Buffer:
    into = memory.blank(device, (source.words,), DTYPES[source.image.spec.format.scalar])
    _copy(device, source, into, 0)
    return into


def kept_layers(tape: Tape, source: Layers) -> Buffer:
    """The same, for kernels to read. A large image that the function has finished with is not copied yet."""
    image, format = source.image, source.image.spec.format
    is_as_stored = source.is_all and format.texel_size == 4 * format.channels
    if not (tape.has_returned and tape.device.core.tensors and is_as_stored) or source.words < IN_PLACE_WORDS:
        return copy_of_layers(tape.device, source)
    pointer = new_pointer(tape.device, source.words, DTYPES[format.scalar])
    tape.image_pointers.append(ImagePointer(pointer.core.range.buffer, ref(image)))
    return pointer


def _copy(device: Device, source: Layers, into: Buffer, start: int) -> None:
    format, count = source.image.spec.format, prod(source.extent)
    words = -(-count * format.texel_size // 4)
    is_narrow = format.texel_size < 4 * format.channels
    stored = memory.blank(device, (words,), np.uint32) if is_narrow else into
    place = BufferRange(stored.core.range.buffer, 0 if is_narrow else 4 * start, 4 * words)
    if device.core.encoder.append(CopyImageToBuffer(source.image.handle, source.level, place, source.layers)):
        device.core.flush()
    if is_narrow:
        inputs = {_stored.name: stored, _DECODED[format.scalar].name: into, _start.name: start}
        own_kernel(device, _decode, _decoder(format)).run(device, (count,), inputs)


class _Decoder(NamedTuple):
    codec: Codec
    into: ir.Variable


def _decoder(format: Format) -> _Decoder:
    return _Decoder(codec_for(format), _DECODED[format.scalar])


def _decode(decoder: _Decoder) -> None:
    size, channels, at = decoder.codec.format.texel_size, decoder.codec.format.channels, invocation.x
    if size == 8:
        texel = uvec4(_stored[2 * at], _stored[2 * at + 1], 0, 0)
    else:
        word = _stored[at // (4 // size)] >> uint(8 * size * (at % (4 // size)))
        texel = uvec4(word & uint((1 << 8 * size) - 1), 0, 0, 0)
    color = decoder.codec.decode(texel)
    for channel in range(channels):
        store(decoder.into, _start + at * channels + channel, color[channel])
