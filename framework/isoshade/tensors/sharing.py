"""Takes tensors in and hands them out on a device whose memory other libraries can use."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from isoshade.backend import BufferRange, Handle, TensorExchange
from isoshade.errors import Error
from isoshade.raster.utilities import Utilities
from isoshade.tensors.capsules import Place, ask_for_capsule, described_by
from isoshade.tensors.conversion import Converter
from isoshade.tensors.copying import ByteCopier
from isoshade.tensors.direct import direct_access
from isoshade.tensors.elements import OF_DTYPE, ElementType
from isoshade.tensors.exports import Contents, Exporter
from isoshade.tensors.foreign import REFUSALS, place_of, refuse_gradient, unreadable
from isoshade.tensors.pool import TensorPool
from isoshade.tensors.views import Tensor


class TensorSharing:
    """Everything here starts at once, after the batches that have been submitted and ahead of the open one.

    Nothing waits on the host, so none of it counts among the batches in flight.
    """

    def __init__(self, driver: Any) -> None:
        self.exchange: TensorExchange = driver.tensors
        self.place: Place = self.exchange.device
        self.pool = TensorPool(self.exchange)
        self.utilities = Utilities(driver.create_kernel)
        self.copier = ByteCopier(self.exchange, driver.create_kernel)
        self.converter = Converter(self.exchange, self.utilities, self.copier)
        self.exporter = Exporter(self.exchange, self.copier, self.converter, self.pool)
        self._driver = driver

    def contents(self, held: Tensor, element: ElementType, owner: object) -> Contents:
        return Contents(self.place, held, element, owner)

    def in_buffer(self, held: BufferRange, element: ElementType, shape: tuple[int, ...]) -> Tensor:
        return Tensor.packed(self._driver.address_of(held.buffer) + held.offset, element, shape)

    def in_image(self, image: Handle, level: int) -> Tensor:
        """A level, as (layers, height, width, channels)."""
        width, height, layers = image.spec.extent(level)
        format = image.spec.format
        element = OF_DTYPE[np.dtype(format.dtype)]
        return Tensor.packed(image.place(level).address, element, (layers, height, width, format.channels))

    def borrow(self, value: Any, what: str) -> Tensor | None:
        """A tensor on this device, which later work may use. None if it must come through the host."""
        direct = direct_access(value.__class__)
        if direct and (tensor := direct.view(value, self.place)):
            refuse_gradient(value, what)
            self.exchange.wait_for_stream(tensor.stream)
        elif not (tensor := self._through_capsule(value, what)):
            return None
        if tensor.address % tensor.element.size:
            raise Error(f"{what} starts part of the way through an element; pass a copy of it")
        return tensor

    def _through_capsule(self, value: Any, what: str) -> Tensor | None:
        place = place_of(value, what)
        if place != self.place:
            if place and place[0] == self.place[0]:
                raise Error(
                    f"{what} is on GPU {place[1]}, but this device is GPU {self.place[1]}; "
                    f"move the tensor, or open the device with `device={place[1]}`"
                )
            return None
        try:
            return described_by(self.exchange.import_with(partial(ask_for_capsule, value)), value)
        except REFUSALS as error:
            raise unreadable(value, what, error) from None

    def copy(self, source: Tensor, destination: Tensor, limits: tuple[int, int] | None = None) -> None:
        """One of them is borrowed. Its owner may use, change or free it as soon as this returns."""
        try:
            self.converter.copy(source, destination, limits)
        finally:  # even after Ctrl-C, a part of it may be under way
            self.give_back(source.stream or destination.stream)

    def copy_out(self, pairs: Sequence[tuple[Tensor, Any]]) -> None:
        """As `copy`, from packed sources to packed tensors that were borrowed on one stream."""
        plain = []
        try:
            for source, destination in pairs:
                if source.element is destination.element:
                    plain.append((destination.address, source.address, source.size * source.element.size))
                else:
                    self.converter.copy(source, destination)
            self.copier.copy(*plain)
        finally:
            if pairs:
                self.give_back(pairs[0][1].stream)

    def fill_scratch(
        self, scratch: BufferRange, tensor: Tensor, words: ElementType, limits: tuple[int, int] | None = None
    ) -> None:
        """As `copy`, to packed words."""
        address = self._driver.address_of(scratch.buffer) + scratch.offset
        self.copy(tensor, Tensor.packed(address, words, tensor.shape), limits)

    def give_back(self, stream: int | None) -> None:
        """The owner of a borrowed tensor may change or free it, after the work that has been submitted."""
        if stream:
            self.exchange.hold_stream(stream)
        else:
            self.exchange.hold_others()

    def clear(self) -> None:
        self.exporter.clear()
        self.pool.clear()
