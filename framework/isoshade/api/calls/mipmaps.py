"""Remakes a texture's mipmaps: on the device if level 0 is only there, and else on the host."""

from functools import partial
from itertools import accumulate, pairwise
from math import prod
from typing import NamedTuple

from isoshade.api.calls.dispatches import own_kernel
from isoshade.api.core.images import DeviceImage
from isoshade.api.core.textures import TextureCore
from isoshade.api.data.arrays import Array
from isoshade.api.data.mipmaps import smaller_levels
from isoshade.backend import BufferRange, CopyBufferToImage, CopyImageToBuffer, DriverInfo
from isoshade.runtime.encoder import Encoder
from isoshade.runtime.feeds import PartialPlan, Supply
from isoshade.runtime.plans import DispatchPlan
from isoshade.runtime.queue import Queue
from isoshade.runtime.scratch import ALIGNMENT

_MEAN_BYTES = 16


class _Steps(NamedTuple):
    copy_out: CopyImageToBuffer
    runs: list[tuple[DispatchPlan, bytes]]
    copies_in: list[CopyBufferToImage]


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
        if is_quicker_on_device(queue.abilities.info) and (
            layer in image.mipmap_plans or _fits_the_device(queue, image, layer)
        ):
            _build_on_device(queue, image, layer)
            return
        top = image.reader(0, layer)(True).result()
        top = top[None] if top.ndim == 3 else top
    for level, texels in enumerate(smaller_levels(top, image.spec), 1):
        image.write(texels, level, (0, 0, layer or 0))


def is_quicker_on_device(info: DriverInfo) -> bool:
    """Mesa's software drivers and numpy take up to several times as long over the kernel as the host does."""
    return info.adapter.hardware or info.raster == "kernels"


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
        and max(top * format.texel_size + 3, means * _MEAN_BYTES) <= min(info.limits.storage_bytes, 1 << 30)
    )


def _build_on_device(queue: Queue, image: DeviceImage, layer: int | None) -> None:
    encoder, plan = queue.encoder, image.mipmap_plans.get(layer)
    if plan is None:
        plan = _plan(queue, image, layer)
        queue.plans.add(image.mipmap_plans, [layer], plan, [image.handle])
    image.note_change()
    copy_out, runs, copies_in = plan.fill(encoder, queue.plans, {})
    encoder.append(copy_out)
    for run in runs:
        encoder.dispatch(*run)
    for copy in copies_in:
        full = encoder.append(copy)
    if full:
        queue.flush()


def _plan(queue: Queue, image: DeviceImage, layer: int | None) -> PartialPlan[_Steps]:
    # Not above, as its tables take a while to make.
    from isoshade.api.data.device_mipmaps import TABLES, halving, texels_in_a_run

    handle, format, is_3d = image.handle, image.spec.format, image.spec.kind == "3d"
    layers = None if layer is None else range(layer, layer + 1)
    sizes = [_extent(image, level, layer) for level in range(image.spec.levels)]
    words = [-(-prod(size) * format.texel_size // 4) for size in sizes]
    runs = []
    for level, (before, size) in enumerate(pairwise(sizes), 1):
        has_odd_side = any(side > 1 and side % 2 for side in before[: 3 if is_3d else 2])
        kernel = own_kernel(queue, halving(format, level == 1, is_3d, has_odd_side))
        lengths = [words[0] if level == 1 else prod(before), prod(size), words[level], len(TABLES) // 4]
        invocations = -(-prod(size) // texels_in_a_run(format))
        runs.append(kernel.prepared(invocations, lengths, {"above_size": before, "size": size}))
    starts = list(accumulate((4 * count + -4 * count % ALIGNMENT for count in words[1:]), initial=0))

    def assemble(ranges: list[BufferRange]) -> _Steps:
        """The levels take turns with two buffers of means. Their texels lie in one, and are copied at the
        end, as a GPU is slow to turn from kernels to copies and back.
        """
        tables, top, all_texels, *means = ranges
        steps, above = _Steps(CopyImageToBuffer(handle, 0, top, layers), [], []), top
        for level, run in enumerate(runs, 1):
            own = means[(level - 1) % 2]._replace(size=_MEAN_BYTES * prod(sizes[level]))
            texels = BufferRange(all_texels.buffer, starts[level - 1], 4 * words[level])
            steps.runs.append((run.plan_for([above, own, texels, tables]), run.record))
            steps.copies_in.append(CopyBufferToImage(texels, handle, level, layers))
            above = own
        return steps

    scratch = [4 * words[0], starts[-1], *(_MEAN_BYTES * prod(size) for size in sizes[1:3])]
    feeds: list[Supply] = [lambda encoder, _: encoder.upload(TABLES)]
    return PartialPlan(feeds + [partial(_reserve, size) for size in scratch], assemble)


def _reserve(size: int, encoder: Encoder, _: object) -> BufferRange:
    return encoder.reserve(size)
