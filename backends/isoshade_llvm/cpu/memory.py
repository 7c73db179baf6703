"""Buffers in host memory."""

import numpy as np

from isoshade import Error

_ALIGNMENT = 64


class Buffer:
    """It starts on a cache line. numpy asks for huge pages for the large ones."""

    __slots__ = ("address", "data")

    def __init__(self, size: int) -> None:
        try:
            memory = np.empty(size + _ALIGNMENT, np.uint8)
        except MemoryError:
            raise Error(f"the cpu back end is out of memory for {size:,} more bytes") from None
        start = -memory.ctypes.data % _ALIGNMENT
        self.data = memory[start : start + size]
        self.address: int = memory.ctypes.data + start
