"""Plain copies of bytes on a device.

The host takes as long to start a small copy as the device takes to draw a small picture, and longer still
if the driver's copies alternate with kernels. So small copies are made by a kernel, several in one launch.
"""

from collections.abc import Callable
from typing import TypeAlias

from isoshade.backend import Dispatch, Handle, Program, TensorExchange
from isoshade.backend.copy_kernel import MOST_COPIES, Copy, program_for_several, several

Flush: TypeAlias = Callable[[list[Dispatch]], None]  # submits the open batch, with these at its end

SMALL_BYTES = 4 << 20
_KEPT_LAUNCHES = 1024


class ByteCopier:
    def __init__(self, exchange: TensorExchange, create_kernel: Callable[[Program], Handle]) -> None:
        self._exchange = exchange
        self._create_kernel = create_kernel
        self._kernel: Handle = None
        # A loop meets the same addresses again. Each entry has the launches, and the copies that are left.
        self._plans: dict[tuple[Copy, ...], tuple[list[Dispatch], list[Copy]]] = {}

    def copy(self, *copies: Copy, flush: Flush | None = None) -> None:
        """They do not overlap. With `flush` they follow the open batch, and small ones start with it."""
        launches, others = self._plans.get(copies) or self._plan(copies)
        if flush:
            flush(launches)
        elif launches:
            self._exchange.run(launches)
        for each in others:
            self._exchange.copy(*each)

    def _plan(self, copies: tuple[Copy, ...]) -> tuple[list[Dispatch], list[Copy]]:
        small: list[Copy] = []
        others: list[Copy] = []
        for destination, source, size in copies:
            if size:
                is_small = size <= SMALL_BYTES and not (destination | source | size) & 3
                (small if is_small else others).append((destination, source, size))
        if small and self._kernel is None:
            self._kernel = self._create_kernel(program_for_several())
        starts = range(0, len(small), MOST_COPIES)
        if len(self._plans) >= _KEPT_LAUNCHES:
            self._plans.clear()
        self._plans[copies] = [several(self._kernel, small[at : at + MOST_COPIES]) for at in starts], others
        return self._plans[copies]
