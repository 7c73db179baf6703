"""Remakes a texture's mipmaps: on the device if level 0 is only there, and else on the host."""

from math import prod

from isoshade.api.calls.dispatches import own_kernel
from isoshade.api.core.images import DeviceImage
from isoshade.api.core.textures import TextureCore
from isoshade.api.data.arrays import Array
from isoshade.api.data.mipmaps import smaller_levels
from isoshade.backend import CopyBufferToImage, CopyImageToBuffer
from isoshade.runtime.queue import Queue


def build_mipmaps(texture: TextureCore, top: Array | None = None) -> None:
    """For the layers of `texture`, if it starts at level 0. `top` is that level, if the caller has it."""
    queue, image, part = texture.queue, texture.image, texture.part
    if image.spec.levels == 1 or (part and part.level):
        return
    layer = part.layer if part else None
    if part and image.spec.kind == "3d":  # its slices are averaged together
        layer = top = None
    if top is None:
        texture.check_contents()
        if _fits_the_device(queue, image, layer):
            _build_on_device(queue, image, layer)
            return
        top = image.reader(0, layer)(True).result()
        top = top[None] if top.ndim == 3 else top
    for level, texels in enumerate(smaller_levels(top, image.spec), 1):
        image.write(texels, level, (0, 0, layer or 0))


def _extent(image: DeviceImage, level: int, layer: int | None) -> tuple[int, int, int]:
    width, height, layers = image.spec.extent(level)
    return width, height, layers if layer is None else 1


def _fits_the_device(queue: Queue, image: DeviceImage, layer: int | None) -> bool:
    format, info = image.spec.format, queue.abilities.info
    top, means = (prod(_extent(image, level, layer)) for level in (0, 1))
    return (
        info.capabilities >= {"compute", "copies"}
        and len(image.owners) == 1
        and max(image.spec.extent(0)) <= 1 << 15
        and max(top * format.texel_size + 3, means * format.channels * 4)
        <= min(info.limits.storage_bytes, 1 << 30)
    )


def _build_on_device(queue: Queue, image: DeviceImage, layer: int | None) -> None:
    from isoshade.api.data.device_mipmaps import (
        Encoding,
        encoding_of,
        halve,
    )  # its tables take a while to make

    kernel, encoder, format = own_kernel(queue, halve), queue.encoder, image.spec.format
    sizes = [_extent(image, level, layer) for level in range(image.spec.levels)]
    words = [-(-prod(size) * format.texel_size // 4) for size in sizes]
    floats = [words[0], *(prod(size) * format.channels for size in sizes[1:])]  # level 0 is read as it is
    runs = [
        kernel.prepared(
            words[level],
            [floats[level - 1], floats[level], words[level]],
            {
                "above_size": sizes[level - 1],
                "size": sizes[level],
                "channels": format.channels,
                "above_encoding": int(encoding_of(format) if level == 1 else Encoding.FLOATS),
                "encoding": int(encoding_of(format)),
            },
        )
        for level in range(1, len(sizes))
    ]
    image.note_change()
    above, layers = encoder.reserve(4 * words[0]), None if layer is None else range(layer, layer + 1)
    full = encoder.append(CopyImageToBuffer(image.handle, 0, above, layers))
    for level, run in enumerate(runs, 1):
        means, texels = encoder.reserve(4 * floats[level]), encoder.reserve(4 * words[level])
        run(encoder, [above, means, texels])
        full = encoder.append(CopyBufferToImage(texels, image.handle, level, layers))
        above = means
    if full:
        queue.flush()
