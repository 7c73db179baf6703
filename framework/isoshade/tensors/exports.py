"""Copies images and buffers into tensors for other libraries."""

import weakref
from typing import TypeAlias

from isoshade.backend import TensorExchange
from isoshade.backend.copy_kernel import MOST_COPIES
from isoshade.errors import Error
from isoshade.tensors.capsules import Description, Lease, Place
from isoshade.tensors.conversion import Converter
from isoshade.tensors.copying import SMALL_BYTES, ByteCopier, Flush
from isoshade.tensors.elements import ElementType
from isoshade.tensors.pool import TensorPool, block_size
from isoshade.tensors.views import Tensor

_Followers: TypeAlias = "list[weakref.ref[Contents]]"


class Contents:
    """Where an image's or a buffer's packed numbers are, and the element that a read gives them as.

    `owner` keeps that memory for as long as this lives.
    """

    def __init__(self, place: Place, held: Tensor, element: ElementType, owner: object) -> None:
        self.held = held
        self.element = element
        self.owner = owner
        self.size = held.size * element.size
        self.block_size = block_size(self.size)
        self.description = Description(place, element, held.shape)
        self.reference = weakref.ref(self)
        # Whether it is worth copying before it is asked for.
        self.is_cheap = self.size <= SMALL_BYTES and element is held.element
        self.followers: _Followers = []  # what was exported straight after it, the last time


class Exporter:
    """A loop exports the same few images after each frame. So the first export after any work also copies
    the small ones that followed it the last time, in the same launch. A wrong guess costs one unused copy.
    """

    def __init__(
        self, exchange: TensorExchange, copier: ByteCopier, converter: Converter, pool: TensorPool
    ) -> None:
        self._exchange = exchange
        self._copier = copier
        self._converter = converter
        self._pool = pool
        self._moment = -1
        self._followers: _Followers = []  # of the first export at that moment
        self._ready: dict[weakref.ref[Contents], tuple[Lease, int]] = {}

    def export(
        self,
        contents: Contents,
        moment: int,
        flush: Flush | None,
        stream: int | None,
        max_version: tuple[int, int] | None,
    ) -> object:
        """A capsule of a copy. `moment` counts the batches, with the open one if there is that to `flush`."""
        if flush or moment != self._moment:
            self._ready, self._moment = {}, moment
            expected = contents.followers
            self._followers = contents.followers = []
            lease, address = self._copy(contents, expected, flush)
        else:
            if contents.is_cheap and len(self._followers) < MOST_COPIES - 1:
                self._followers.append(contents.reference)
            ready = self._ready.pop(contents.reference, None)
            lease, address = ready or self._copy(contents, [], None)
        self._exchange.hold_stream(stream)
        return contents.description.capsule(lease, address if contents.size else 0, max_version)

    def _copy(self, contents: Contents, expected: _Followers, flush: Flush | None) -> tuple[Lease, int]:
        lend, held, ready = self._pool.lend, contents.held, {}
        _, address = block = lend(contents.block_size, contents.description)
        if held.element is not contents.element:
            if flush:
                flush([])
            self._converter.copy(held, Tensor.packed(address, contents.element, held.shape))
            return block
        copies = [(address, held.address, contents.size)]
        for reference in expected:
            if (other := reference()) and reference not in ready:
                try:
                    _, address = ready[reference] = lend(other.block_size, other.description)
                except Error:  # no memory for what may never be asked for
                    break
                copies.append((address, other.held.address, other.size))
        self._copier.copy(*copies, flush=flush)
        self._ready.update(ready)
        return block

    def clear(self) -> None:
        self._ready.clear()
