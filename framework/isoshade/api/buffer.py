"""Arrays that live on the device."""

from typing import Any, overload

from isoshade.api.checks import allocating, one_of, whole
from isoshade.api.core.buffers import BufferCore, BufferField
from isoshade.api.data.arrays import Array, DType, as_values, with_axis
from isoshade.api.exchange import Exportable, Out, read_into
from isoshade.api.taping import taped
from isoshade.errors import Error
from isoshade.runtime.queue import Queue
from isoshade.runtime.readback import Readback


class Buffer(Exportable):
    """An array on the device. It keeps its `shape` and `dtype`, and holds each number in 32 bits."""

    core: BufferCore

    @property
    def shape(self) -> tuple[int, ...]:
        return self.core.shape

    @property
    def dtype(self) -> DType:
        return self.core.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<Buffer {self.shape} {self.dtype}>"

    def __getitem__(self, name: str) -> BufferField:
        """One field of a buffer of structs, to pass as an attribute."""
        if not self.dtype.names or not isinstance(name, str):
            raise Error(
                "only a buffer of structs can be indexed, by a field's name; `read()` gives the array"
            )
        return BufferField(self.core, one_of(name, "field", self.dtype.names))

    @taped
    @allocating
    def write(self, array: object, start: int = 0) -> None:
        """Replaces the rows from `start` on, for the calls that follow. `array` may be another buffer."""
        self.core.check()
        if isinstance(array, Buffer):
            array.core.check()
            if self.core.can_copy(array.core, start := whole(start, "`start`", 0, self.shape[0])):
                self.core.copy_from(array.core, start)
                return
            array = array.read()
        values, shape = as_values(self.core.queue.tensors, array, "the array to write"), self.core.shape
        values = values if values.ndim else with_axis(values, 0)
        start = whole(start, "`start`", 0, shape[0])
        if values.shape[1:] != shape[1:] or start + values.shape[0] > shape[0]:
            raise Error(
                f"an array of shape {values.shape} does not fit a buffer of shape {shape} at row {start}"
            )
        self.core.write(values, start)

    @overload
    def read(self) -> Array: ...
    @overload
    def read(self, *, out: Out) -> Out: ...
    @taped
    def read(self, *, out: Any = None) -> Any:
        """The contents, as an array of the caller's own, or in the array or tensor `out`."""
        return self.core.read(True).result() if out is None else read_into(self.core, out)

    @taped
    def read_async(self) -> Readback:
        return self.core.read(False)


@allocating
def new_buffer(queue: Queue, array: object) -> BufferCore:
    values = as_values(queue.tensors, array, "a buffer's array")
    if not values.ndim and not values.dtype.names:
        raise Error(f"a buffer is made from an array, not from the number {values}: try `np.zeros(size)`")
    return BufferCore(queue, values if values.ndim else with_axis(values, 0))
