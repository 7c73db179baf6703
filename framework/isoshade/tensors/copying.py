"""Plain copies of bytes on a device.

The host takes as long to start a small copy as the device takes to draw a small picture, and longer still
if the driver's copies alternate with kernels. So small copies are made by a kernel, several in one launch.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from isoshade.backend import Dispatch, Handle, Program, TensorExchange
from isoshade.backend.copier import Move
from isoshade.backend.copy_kernel import Launches, program_for_several

Flush: TypeAlias = Callable[[list[Dispatch]], None]  # submits the open batch, with these at its end

SMALL_BYTES = 4 << 20


class ByteCopier:
    def __init__(self, exchange: TensorExchange, create_kernel: Callable[[Program], Handle]) -> None:
        self._exchange = exchange
        self._create_kernel = create_kernel
        self._launches = Launches()

    def copy(self, *copies: Move, flush: Flush | None = None) -> None:
        """They do not overlap. With `flush` they follow the open batch, and small ones start with it."""
        others: Sequence[Move] = ()
        if (launches := self._launches.get(copies)) is None:
            others = [each for each in copies if each[2] and not _is_small(*each)]
            launches = self._launches_of(tuple([each for each in copies if _is_small(*each)]))
        if flush:
            flush(launches)
        elif launches:
            self._exchange.run(launches)
        for each in others:
            self._exchange.copy(*each)

    def _launches_of(self, small: tuple[Move, ...]) -> list[Dispatch]:
        if small and self._launches.kernel is None:
            self._launches.kernel = self._create_kernel(program_for_several())
        return self._launches[small]


def _is_small(destination: int, source: int, size: int) -> bool:
    return 0 < size <= SMALL_BYTES and not (destination | source | size) & 3
