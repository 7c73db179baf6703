"""Plain copies of bytes on a device.

The host takes as long to start a small copy as the device takes to draw a small picture, and longer still
if the driver's copies alternate with kernels. So small copies are made by a kernel, several in one launch.
"""

from collections.abc import Sequence
from typing import TypeAlias

from isoshade.backend import Dispatch, TensorExchange
from isoshade.raster.kernels.memory import Address, group_id, local_id, read_uint, store_uint
from isoshade.raster.utilities import NO_BINDINGS, Utilities

Copy: TypeAlias = tuple[int, int, int]  # the destination's address, the source's, and the size in bytes

SMALL_BYTES = 4 << 20
COPIES_IN_A_LAUNCH = 4
_THREADS = 256


def _copy_words(
    destination_0: Address,
    source_0: Address,
    size_0: int,
    destination_1: Address,
    source_1: Address,
    size_1: int,
    destination_2: Address,
    source_2: Address,
    size_2: int,
    destination_3: Address,
    source_3: Address,
    size_3: int,
) -> None:
    _copy_word(destination_0, source_0, size_0)
    _copy_word(destination_1, source_1, size_1)
    _copy_word(destination_2, source_2, size_2)
    _copy_word(destination_3, source_3, size_3)


def _copy_word(destination: Address, source: Address, size: int) -> None:
    index = group_id.x * _THREADS + local_id.x
    if index < size >> 2:
        store_uint(destination, index, read_uint(source, index))


class ByteCopier:
    def __init__(self, exchange: TensorExchange, utilities: Utilities) -> None:
        self._exchange = exchange
        self._utilities = utilities

    def copy(self, copies: Sequence[Copy]) -> None:
        """Takes up to `COPIES_IN_A_LAUNCH`, which do not overlap."""
        numbers: list[int] = []
        for copy in copies:
            destination, source, size = copy
            if size > SMALL_BYTES or (destination | source | size) & 3:
                self._exchange.copy(destination, source, size)
            elif size:
                numbers += copy
        if numbers:
            groups = -(-max(numbers[2::3]) // (4 * _THREADS)), 1, 1
            kernel, packer = self._utilities.kernel(_copy_words, _THREADS)
            uniforms = packer.pack(*numbers, *[0] * (3 * COPIES_IN_A_LAUNCH - len(numbers)))
            self._exchange.run([Dispatch(kernel, uniforms, NO_BINDINGS, groups)])
