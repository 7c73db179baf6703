"""Plain copies of bytes on a device.

The host takes as long to start a small copy as the device takes to draw a small picture, and longer still
if the driver's copies alternate with kernels. So small copies are made by a kernel, several in one launch.
"""

from itertools import chain
from typing import TypeAlias

from isoshade.backend import Dispatch, TensorExchange
from isoshade.raster.kernels.memory import Address, group_id, local_id, read_uint, store_uint
from isoshade.raster.utilities import NO_BINDINGS, Utilities

Copy: TypeAlias = tuple[int, int, int]  # the destination's address, the source's, and the size in bytes

SMALL_BYTES = 4 << 20
COPIES_IN_A_LAUNCH = 4
_THREADS = 256
_KEPT_LAUNCHES = 1024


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
        self._launches: dict[tuple[Copy, ...], list[Dispatch]] = {}  # a loop meets the same addresses again

    def copy(self, *copies: Copy) -> None:
        """Takes up to `COPIES_IN_A_LAUNCH`, which do not overlap."""
        if launch := self._launches.get(copies):
            self._exchange.run(launch)
            return
        small = []
        for destination, source, size in copies:
            if size > SMALL_BYTES or (destination | source | size) & 3:
                self._exchange.copy(destination, source, size)
            elif size:
                small.append((destination, source, size))
        if small:
            self._exchange.run(self._launch_of(tuple(small)))

    def _launch_of(self, copies: tuple[Copy, ...]) -> list[Dispatch]:
        kernel, packer = self._utilities.kernel(_copy_words, _THREADS)
        uniforms = packer.pack(*chain(*copies), *[0] * 3 * (COPIES_IN_A_LAUNCH - len(copies)))
        groups = -(-max(size for _, _, size in copies) // (4 * _THREADS)), 1, 1
        if len(self._launches) >= _KEPT_LAUNCHES:
            self._launches.clear()
        launch = self._launches[copies] = [Dispatch(kernel, uniforms, NO_BINDINGS, groups)]
        return launch
