"""The image of a batch that has more pictures than a driver's image has layers."""

from collections.abc import Callable
from functools import partial

import numpy as np

from isoshade.api.checks import allocating
from isoshade.api.core.images import DeviceImage, Subresource
from isoshade.api.data.arrays import Array
from isoshade.backend import DriverInfo, ImageSpec, Surface
from isoshade.runtime.queue import Queue
from isoshade.runtime.readback import Readback, Reader


def layers_in_piece(info: DriverInfo) -> int:
    """A driver that has no textures need not have layers at all."""
    return info.limits.image_layers if "textures" in info.capabilities else 1


def needs_splitting(info: DriverInfo, spec: ImageSpec) -> bool:
    if spec.kind != "array" or "batches" in info.capabilities:
        return False
    return spec.layers > info.limits.image_layers or "textures" not in info.capabilities


class SplitImage(DeviceImage):
    """Its layers are spread over several of the driver's images. The first one's handle stands for all."""

    def __init__(self, queue: Queue, spec: ImageSpec, is_resolved: bool) -> None:
        self._step = step = layers_in_piece(queue.abilities.info)
        self._first_spec, *others = (
            spec._replace(kind="array" if step > 1 else "2d", layers=min(step, spec.layers - first))
            for first in range(0, spec.layers, step)
        )
        super().__init__(queue, self._first_spec, True, is_resolved)
        self.spec = spec
        self._rest = [DeviceImage(queue, piece, True, is_resolved) for piece in others]
        self.owners += [image.owners[0] for image in self._rest]
        for image in self._rest:
            queue.losses.track(image.handle, self.handle)

    def surface(self, part: Subresource) -> Surface:
        number, layer = divmod(part.layer, self._step)
        return Surface(self.owners[number].handle, part.level, layer)

    def reader(self, level: int, layer: int | None = None) -> Reader:
        readers: list[Callable[[int, int | None], Reader]] = [partial(self._reader_of, self._first_spec)]
        readers += [image.reader for image in self._rest]
        if layer is not None:
            return readers[layer // self._step](level, layer % self._step)
        return partial(
            _read_joined,
            np.concatenate if self._step > 1 else np.stack,
            [reader(level, None) for reader in readers],
        )

    def write(self, texels: Array, level: int, origin: tuple[int, int, int] = (0, 0, 0)) -> None:
        x, y, start = origin
        writers = [super().write, *(image.write for image in self._rest)]
        self.note_change()
        for number, write in enumerate(writers):
            first = number * self._step
            share = texels[max(first - start, 0) : max(first + self._step - start, 0)]
            if len(share):
                write(share, level, (x, y, max(start - first, 0)))


def _read_joined(join: Callable[[list[Array]], Array], readers: list[Reader], wait: bool) -> Readback:
    *earlier, last = [read(False) for read in readers]
    return last.converted(partial(_joined, join, earlier))


@allocating
def _joined(join: Callable[[list[Array]], Array], earlier: list[Readback], last: Array) -> Array:
    return join([*(each.result() for each in earlier), last])
