"""Takes tensors in and hands them out on a device whose memory other libraries can use."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from isoshade.backend import BufferRange, Handle, TensorExchange
from isoshade.errors import Error
from isoshade.tensors.capsules import Description, Place, ask_for_capsule, described_by
from isoshade.tensors.direct import direct_access
from isoshade.tensors.elements import OF_DTYPE, ElementType
from isoshade.tensors.foreign import REFUSALS, place_of, refuse_gradient, unreadable
from isoshade.tensors.pool import TensorPool, block_size
from isoshade.tensors.views import Tensor

if TYPE_CHECKING:
    from isoshade.tensors.conversion import Converter


class Contents:
    """Where an image's or a buffer's packed numbers are, and the element that a read gives them as."""

    __slots__ = ("block_size", "description", "element", "held", "size")

    def __init__(self, place: Place, held: Tensor, element: ElementType) -> None:
        self.held = held
        self.element = element
        self.size = held.size * element.size
        self.block_size = block_size(self.size)
        self.description = Description(place, element, held.shape)


class TensorSharing:
    """Everything here starts at once, after the batches that have been submitted and ahead of the open one.

    Nothing waits on the host, so none of it counts among the batches in flight.
    """

    def __init__(self, driver: Any) -> None:
        self.exchange: TensorExchange = driver.tensors
        self.place: Place = self.exchange.device
        self.pool = TensorPool(self.exchange)
        self._driver = driver

    @cached_property
    def converter(self) -> "Converter":
        from isoshade.raster.utilities import Utilities
        from isoshade.tensors.conversion import Converter

        return Converter(self.exchange, Utilities(self._driver.create_kernel))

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
        direct = direct_access(type(value))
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
        self.converter.copy(source, destination, limits)
        if stream := source.stream or destination.stream:
            self.exchange.hold_stream(stream)
        else:
            self.exchange.hold_others()

    def export(self, contents: Contents, stream: int | None, max_version: tuple[int, int] | None) -> object:
        """A capsule of a copy."""
        lease, address = self.pool.lend(contents.block_size, contents.description)
        held = contents.held
        if held.element is not contents.element:
            self.converter.copy(held, Tensor.packed(address, contents.element, held.shape))
        elif contents.size:
            self.exchange.copy(address, held.address, contents.size)
        self.exchange.hold_stream(stream)
        return contents.description.capsule(lease, address if contents.size else 0, max_version)
