"""The steps for what replaces texels without drawing: a clear, a write, and the making of mipmaps."""

from functools import partial
from typing import NamedTuple

from isoshade.api.buffer import Buffer
from isoshade.api.core.images import DeviceImage
from isoshade.api.core.textures import TextureCore
from isoshade.backend import ImageSpec
from isoshade.frontend.python import compute
from isoshade.gradients import memory
from isoshade.gradients.adjoints import Adjoints, Route, Slot
from isoshade.gradients.draws.texels import Layers, level_starts, words_of_image
from isoshade.gradients.tape import Tape
from isoshade.lang import GlobalId, Storage, Uniform, ivec3


class Source(NamedTuple):
    """Texels that are written, and depend on an argument."""

    route: Route
    start: int  # among the route's words
    channels: int


def record_write(
    tape: Tape, into: Layers, corner: tuple[int, int], size: tuple[int, int], source: Source | None
) -> None:
    """For a rectangle of each layer. With no `source`, it now holds constants."""
    image, (width, height, layers) = into.image, into.extent
    tape.changed(image)
    if not (layers and size[0] and size[1]):
        return
    if into.is_all and size == (width, height):
        tape.forget(image)
    if slot := tape.slot(image) or (source and tape.new_slot(image, words_of_image(image.spec))):
        channels = image.spec.format.channels
        start = into.start + (corner[1] * width + corner[0]) * channels
        tape.record(partial(_unwrite, slot, start, (width, height, channels), (*size, layers), source))


def record_mipmaps(tape: Tape, texture: TextureCore) -> None:
    """For `build_mipmaps`."""
    image, part = texture.image, texture.part
    tape.changed(image)
    if (slot := tape.slot(image)) and image.spec.levels > 1 and not (part and part.level):
        layer = part.layer if part and image.spec.kind != "3d" else None
        tape.record(partial(_unhalve, slot, image.spec, layer))


def new_source(tape: Tape, image: DeviceImage, layers: Layers) -> Source | None:
    slot = tape.slot(image)
    return Source(Route.to(slot), layers.start, image.spec.format.channels) if slot else None


def _unwrite(
    slot: Slot,
    start: int,
    room: tuple[int, int, int],
    size: tuple[int, int, int],
    source: Source | None,
    adjoints: Adjoints,
) -> None:
    if (adjoint := adjoints.get(slot)) is None:
        return
    channels = source.channels if source else 0
    words = size[0] * size[1] * size[2] * channels
    if source and source.route.whole and words == slot.words == source.route.words and channels == room[2]:
        adjoints.give(source.route.whole, adjoint)
        adjoints.drop(slot)
        return
    taken: Buffer = memory.blank(adjoints.device, (max(words, 1),))
    memory.own(adjoints.device, _take).run(
        size, adjoint=adjoint, taken=taken, start=start, room=room, size=size, channels=channels
    )
    if source:
        with adjoints.gathering({"": source.route}) as into:
            memory.add(into[""], taken, words, source.start)


@compute
def _take(
    at: GlobalId,
    adjoint: Storage[float],
    taken: Storage[float],
    start: Uniform[int],
    room: Uniform[ivec3],
    size: Uniform[ivec3],
    channels: Uniform[int],
) -> None:
    """Moves a box out of an adjoint. `room` is the level's width, height and channels."""
    first = start + ((at.z * room.y + at.y) * room.x + at.x) * room.z
    for channel in range(min(channels, 4)):
        amount = adjoint[first + channel]
        if channels == 1 and room.z == 4:  # grey fills red, green and blue
            amount += adjoint[first + 1] + adjoint[first + 2]
        taken[((at.z * size.y + at.y) * size.x + at.x) * channels + channel] = amount
    for channel in range(min(room.z, 4)):
        adjoint[first + channel] = 0.0


def _unhalve(slot: Slot, spec: ImageSpec, layer: int | None, adjoints: Adjoints) -> None:
    if (adjoint := adjoints.get(slot)) is None:
        return
    channels, starts = spec.format.channels, level_starts(spec)
    sizes = [spec.extent(level) for level in range(spec.levels)]
    if layer is not None:
        starts = [at + layer * x * y * channels for at, (x, y, _) in zip(starts, sizes, strict=True)]
        sizes = [(x, y, 1) for x, y, _ in sizes]
    for level in range(spec.levels - 1, 0, -1):
        memory.own(adjoints.device, _spread).run(
            sizes[level - 1],
            adjoint=adjoint,
            start=starts[level - 1],
            size=sizes[level - 1],
            half_start=starts[level],
            half=sizes[level],
            channels=channels,
        )
    if layer is None:
        memory.clear(adjoint, starts[1])
    else:
        for start, (x, y, _) in zip(starts[1:], sizes[1:], strict=True):
            memory.clear(adjoint, start, x * y * channels)


def _share(length: int, halves: int, at: int, half: int) -> float:
    """Of the texel `at` in the mean that gives the texel `half` of the next level, along one axis."""
    overlap = min((at + 1) * halves, (half + 1) * length) - max(at * halves, half * length)
    return max(overlap, 0) / length


@compute
def _spread(
    at: GlobalId,
    adjoint: Storage[float],
    start: Uniform[int],
    size: Uniform[ivec3],
    half_start: Uniform[int],
    half: Uniform[ivec3],
    channels: Uniform[int],
) -> None:
    """Adds to each texel its shares of the next level's. On an odd side, it may have a part in two."""
    first = start + ((at.z * size.y + at.y) * size.x + at.x) * channels
    for tap in range(8):
        to = at * half // size + ivec3(tap & 1, tap >> 1 & 1, tap >> 2)
        share = _share(size.x, half.x, at.x, to.x) * _share(size.y, half.y, at.y, to.y)
        share *= _share(size.z, half.z, at.z, to.z)
        if share > 0:
            other = half_start + ((to.z * half.y + to.y) * half.x + to.x) * channels
            for channel in range(min(channels, 4)):
                adjoint[first + channel] += share * adjoint[other + channel]
