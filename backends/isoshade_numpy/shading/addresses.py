"""Finds the buffers that device addresses point into."""

from collections.abc import Iterator, Sequence

import numpy as np

from isoshade import Error, ir
from isoshade_numpy.arrays import Array, pick
from isoshade_numpy.memory import OFFSET_BITS, Buffer
from isoshade_numpy.shading.values import from_bytes


class AddressSpace:
    """The buffers that one dispatch declares. An access outside them is an error, which on a GPU
    would be a missing barrier or a stray pointer.
    """

    def __init__(self, addressed: Sequence[Buffer] = (), stored: Sequence[Buffer] = ()) -> None:
        self._readable = {buffer.serial: buffer for buffer in (*addressed, *stored)}
        self._writable = {buffer.serial: buffer for buffer in stored}

    def locate(
        self, storage: ir.Variable, starts: Array, indices: Array, lanes: Array, stores: bool
    ) -> Iterator[tuple[list[Array], Array, Array]]:
        """For each buffer that `lanes` reach: its leaves, those lanes, and the element of each.

        `lanes` is an array of their numbers, or a slice of all.
        """
        assert isinstance(storage.type, ir.Array)
        starts, indices = pick(starts, lanes), pick(indices, lanes)
        serials = starts >> OFFSET_BITS
        distinct = [serials.flat[0]] if serials.min() == serials.max() else np.unique(serials)
        for serial in distinct:
            here = slice(None) if len(distinct) == 1 else np.flatnonzero(serials == serial)
            buffer = (self._writable if stores else self._readable).get(int(serial))
            if buffer is None:
                field = "stored" if stores else "addressed"
                raise Error(f"a kernel's `{storage.name}` is in no buffer that its dispatch lists as {field}")
            offsets = (pick(starts, here) % (1 << OFFSET_BITS)).astype(np.int64)
            first, misalignment = divmod(offsets, ir.padded(storage.type.element)[0])
            leaves, elements = from_bytes(storage.type, buffer.data), first + pick(indices, here)
            if misalignment.any() or elements.min() < 0 or elements.max() >= len(leaves[0]):
                raise Error(f"a kernel's `{storage.name}` is misaligned, or indexed outside its buffer")
            yield leaves, here if isinstance(lanes, slice) else lanes[here], elements
