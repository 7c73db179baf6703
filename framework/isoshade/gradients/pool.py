"""The pool behind the buffers of gradients.

With it an optimiser's later steps allocate nothing, and find the plans of its first.
"""

from collections import defaultdict
from collections.abc import Iterator, Set
from contextlib import contextmanager
from heapq import heappop, heappush
from itertools import count
from typing import TypeAlias, TypeVar
from weakref import ref

from isoshade.api.buffer import Buffer
from isoshade.api.core.buffers import BufferCore, Unwritten
from isoshade.api.data.arrays import DType
from isoshade.api.device import Device

GENERATIONS = 3  # the calls of `iso.vjp` for which a buffer may stay idle

_Kept = TypeVar("_Kept")
# A buffer's shape, dtype and words, and whether it is a pointer.
_Form: TypeAlias = tuple[tuple[int, ...], DType, DType, bool]
Loans: TypeAlias = dict[int, ref[Buffer]]  # each buffer's latest loan, by the buffer's number


class Pointer:
    """The handle of a buffer that stands for other memory: see `in_place`."""

    address = 0


class Pool:
    """The oldest idle buffer of a form goes first, so that calls that repeat meet the same buffers."""

    def __init__(self) -> None:
        self._numbers = count()
        # Lent ones too: else the garbage collector could free one whose borrower is in a cycle.
        self._cores: dict[int, BufferCore] = {}
        self._returned: list[int] = []  # the garbage collector may add to it at any time
        self._generation = 0  # how many calls of `iso.vjp` have started
        self._idle: dict[_Form, list[int]] = defaultdict(list)  # heaps
        self._idle_since: dict[int, int] = {}
        self._loans: Loans | None = None

    def lend(
        self, device: Device, shape: tuple[int, ...], dtype: DType, words: DType, is_pointer: bool = False
    ) -> Buffer:
        self._sort_returned()
        if idle := self._idle.get((shape, dtype, words, is_pointer)):
            number = heappop(idle)
            del self._idle_since[number]
        else:
            number = next(self._numbers)
            unwritten = Unwritten(shape, dtype, Pointer() if is_pointer else None)
            self._cores[number] = BufferCore(device.core, unwritten)
            self._cores[number].words = words
        buffer = _Pooled(device, self._cores[number], number, self._returned)
        if self._loans is not None:
            self._loans[number] = ref(buffer)
        return buffer

    @contextmanager
    def noting_loans(self) -> Iterator[Loans]:
        self._loans = {}
        try:
            yield self._loans
        finally:
            self._loans = None

    def renew_if_idle(self, numbers: Set[int]) -> bool:
        """Whether nothing holds any of these buffers. If so, they count as having just been used."""
        self._sort_returned()
        if not self._idle_since.keys() >= numbers:
            return False
        self._idle_since.update(dict.fromkeys(numbers, self._generation))
        return True

    def age(self) -> None:
        """Frees the buffers that have been idle for a while."""
        self._sort_returned()
        self._generation += 1
        oldest = self._generation - GENERATIONS
        if stale := {number for number, since in self._idle_since.items() if since <= oldest}:
            for form, idle in list(self._idle.items()):
                idle[:] = sorted(set(idle) - stale)
                if not idle:
                    del self._idle[form]
            for number in stale:
                del self._cores[number], self._idle_since[number]

    def _sort_returned(self) -> None:
        while self._returned:
            core = self._cores[number := self._returned.pop()]
            if core.released:
                del self._cores[number]
            else:
                self._idle_since[number] = self._generation
                form = core.shape, core.dtype, core.words, type(core.range.buffer) is Pointer
                heappush(self._idle[form], number)


class _Pooled(Buffer):
    def __init__(self, device: Device, core: BufferCore, number: int, returned: list[int]) -> None:
        super().__init__(device, core)
        self._number, self._returned = number, returned

    def __del__(self) -> None:
        self._returned.append(self._number)


def one_for(device: Device, kind: type[_Kept]) -> _Kept:
    """The device's only object of that class, which goes when it closes."""
    kept = device.core.own_kernels.get(kind)
    if not isinstance(kept, kind):
        kept = device.core.own_kernels[kind] = kind()
    return kept


def pool_of(device: Device) -> Pool:
    return one_for(device, Pool)
