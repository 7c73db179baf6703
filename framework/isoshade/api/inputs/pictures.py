"""The slots for buffers and arrays that have a leading axis, with one entry for each picture of a batch.

Their lengths count the elements of one picture.
"""

from math import prod

from isoshade import ir
from isoshade.api.inputs.buffers import AttributeSlot, BufferSlot, StorageSlot
from isoshade.api.inputs.elements import ElementLayout
from isoshade.errors import Error
from isoshade.runtime.queue import Queue


class _ByPicture(BufferSlot):
    def length(self, layout: ElementLayout, shape: tuple[int, ...]) -> int:
        length = super().length(layout, shape[1:])
        self._check_size(shape[0] * length * layout.stride, f"all pictures' `{self.name}`")
        return length


class EachAttributeSlot(_ByPicture, AttributeSlot):
    def __init__(self, queue: Queue, variable: ir.Variable, pads: bool) -> None:
        super().__init__(queue, variable, pads)
        self.what = f"each picture's `{self.name}`"

    def _field_length(self, layout: ElementLayout, shape: tuple[int, ...]) -> int:
        return self.length(layout, (shape[0], prod(shape[1:])))


class EachStorageSlot(_ByPicture, StorageSlot):
    def __init__(self, queue: Queue, name: str, type: ir.Type, written: bool) -> None:
        super().__init__(queue, name, type, written)
        self.what = f"each picture's `{name}`"


class EachUniformSlot(_ByPicture):
    """One element for each picture."""

    def __init__(self, queue: Queue, name: str, type: ir.Type) -> None:
        super().__init__(queue, name, type, f"each picture's `{name}`")

    def length(self, layout: ElementLayout, shape: tuple[int, ...]) -> int:
        if shape[1:] != layout.shape:
            raise Error(
                f"{self.what} must be {self.type}, so `iso.each` needs the shape "
                f"{(shape[0], *layout.shape)}, not {shape}"
            )
        return super().length(layout, shape)
