"""The image of a batch that has more pictures than a driver's image has layers."""

from functools import partial

import numpy as np

from isoshade.api.checks import allocating
from isoshade.api.core.images import DeviceImage, Subresource
from isoshade.api.data.arrays import Array
from isoshade.backend import ImageSpec, Surface
from isoshade.runtime.queue import Queue
from isoshade.runtime.readback import Readback, Reader


class SplitImage(DeviceImage):
    """Its layers are spread over several of the driver's images. The first one's handle stands for all."""

    def __init__(self, queue: Queue, spec: ImageSpec, is_resolved: bool) -> None:
        self._step = step = queue.abilities.limits.image_layers
        super().__init__(queue, spec._replace(layers=step), True, is_resolved)
        sizes = [min(step, spec.layers - first) for first in range(step, spec.layers, step)]
        self._first_spec, self.spec = self.spec, spec
        self._rest = [DeviceImage(queue, spec._replace(layers=size), True, is_resolved) for size in sizes]
        self.owners += [image.owners[0] for image in self._rest]
        for image in self._rest:
            queue.losses.track(image.handle, self.handle)

    def surface(self, part: Subresource) -> Surface:
        number, layer = divmod(part.layer, self._step)
        return Surface(self.owners[number].handle, part.level, layer)

    def reader(self, level: int, layer: int | None = None) -> Reader:
        readers = [partial(self._reader_of, self._first_spec), *(image.reader for image in self._rest)]
        if layer is not None:
            return readers[layer // self._step](level, layer % self._step)
        return partial(_read_joined, [reader(level, None) for reader in readers])

    def write(self, texels: Array, level: int, origin: tuple[int, int, int] = (0, 0, 0)) -> None:
        x, y, start = origin
        writers = [super().write, *(image.write for image in self._rest)]
        for number, write in enumerate(writers):
            first = number * self._step
            share = texels[max(first - start, 0) : max(first + self._step - start, 0)]
            if len(share):
                self.note_change()
                write(share, level, (x, y, max(start - first, 0)))


def _read_joined(readers: list[Reader], wait: bool) -> Readback:
    *earlier, last = [read(False) for read in readers]
    return last.converted(partial(_joined, earlier))


@allocating
def _joined(earlier: list[Readback], last: Array) -> Array:
    return np.concatenate([*(each.result() for each in earlier), last])
