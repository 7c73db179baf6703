"""DLPack's table of C functions, which a library such as PyTorch may offer beside `__dlpack__`.

It describes a tensor in a tenth of the time, and names the stream that the library is working on. Only that
stream then needs to be ordered with ours, which costs nothing if they are the same.
"""

import ctypes
from ctypes import c_int, c_void_p, py_object
from functools import lru_cache
from struct import Struct

from isoshade.tensors.capsules import DL_TENSOR, VERSION, Place, pointer_in, tensor_from
from isoshade.tensors.views import Tensor

# major, minor, an older table, and five functions
_TABLE = Struct("IIP5P")
_Describe = ctypes.PYFUNCTYPE(c_int, py_object, c_void_p)
_CurrentStream = ctypes.PYFUNCTYPE(c_int, c_int, c_int, c_void_p)
_TensorFields = ctypes.c_char * DL_TENSOR.size
_Stream = ctypes.c_size_t * 1
_DEFAULT_STREAM = 1  # as `__dlpack__` numbers it; the table gives a null pointer


class DirectAccess:
    def __init__(self, describe: int, current_stream: int) -> None:
        self._describe = _Describe(describe)
        self._current_stream = _CurrentStream(current_stream)

    def view(self, value: object, place: Place) -> Tensor | None:
        """None unless it is an ordinary tensor in that place. `__dlpack__` gives the better errors."""
        memory, stream = _TensorFields(), _Stream()
        try:
            self._describe(value, memory)
            fields = DL_TENSOR.unpack(memory)
            if fields[1:3] != place:
                return None
            tensor = tensor_from(fields, value)
            self._current_stream(*place, stream)
        except (RuntimeError, BufferError):
            return None
        tensor.stream = stream[0] or _DEFAULT_STREAM
        return tensor


@lru_cache(maxsize=64)
def direct_access(kind: type) -> DirectAccess | None:
    """A subclass may keep its values elsewhere, so only the class that declares the table is trusted."""
    capsule = vars(kind).get("__dlpack_c_exchange_api__")
    if capsule is None:
        return None
    table = ctypes.string_at(pointer_in(capsule, b"dlpack_exchange_api"), _TABLE.size)
    major, *_, describe, current_stream = _TABLE.unpack(table)
    return DirectAccess(describe, current_stream) if major == VERSION[0] and describe else None
