"""The device memory behind exported tensors, which is used again once their consumers have dropped them."""

import weakref
from collections import defaultdict

from isoshade.backend import ExportableMemory, TensorExchange
from isoshade.errors import DeviceLost, Error
from isoshade.tensors.capsules import Description, Lease

# One wait for the other libraries frees every block that has come back, so small ones are gathered first.
_GATHERED_BYTES = 16 << 20
_GATHERED_BLOCKS = 64
_IDLE_BYTES = 1 << 30
# The pool may also keep this many of its largest blocks, so that a loop over huge frames never allocates.
_IDLE_LARGE_BLOCKS = 4


class _Loan(weakref.ref[Lease]):
    __slots__ = ("memory", "size")
    memory: ExportableMemory
    size: int


def block_size(size: int) -> int:
    """Rounds up by at most an eighth, so that tensors of nearly one size share blocks."""
    return size + -size % (1 << max(size.bit_length() - 4, 9)) or 512


class TensorPool:
    """A consumer drops a tensor on the host, while its work on that tensor may still be queued on any of
    its streams. So a block goes from lent to returned, and is idle only once our later work is sure to wait
    for all that was queued. A block is freed when neither the pool nor a tensor holds it.
    """

    def __init__(self, exchange: TensorExchange) -> None:
        self._exchange = exchange
        self._lent: dict[int, _Loan] = {}  # by identity
        self._ended: list[_Loan] = []  # a loan adds itself, on any thread and without running Python
        self._returned: list[_Loan] = []
        self._returned_bytes = 0
        # By size, oldest sizes first.
        self._idle: defaultdict[int, list[ExportableMemory]] = defaultdict(list)

    def lend(self, size: int, description: Description) -> tuple[Lease, int]:
        """A lease on a block whose size is from `block_size`, and that block's address."""
        if self._ended:
            self.collect()
        idle = self._idle.get(size)
        memory = idle.pop() if idle else self._allocate(size)
        lease = description.lease(memory)
        loan = _Loan(lease, self._ended.append)
        loan.memory, loan.size = memory, size
        self._lent[id(loan)] = loan
        return lease, memory.address

    def collect(self) -> None:
        """Takes back the blocks of dropped tensors, and frees those that are too many to keep."""
        while self._ended:
            loan = self._ended.pop()
            self._lent.pop(id(loan), None)
            self._returned.append(loan)
            self._returned_bytes += loan.size
        if self._returned_bytes >= _GATHERED_BYTES or len(self._returned) >= _GATHERED_BLOCKS:
            self._reclaim()

    def _reclaim(self) -> None:
        self._exchange.wait_for_others()
        returned, self._returned, self._returned_bytes = self._returned, [], 0
        for loan in returned:
            self._idle[loan.size].append(loan.memory)
        for size in {loan.size for loan in returned}:
            self._idle[size] = self._idle.pop(size)
        allowed = max(_IDLE_BYTES, _IDLE_LARGE_BLOCKS * max(loan.size for loan in returned))
        excess = sum(size * len(blocks) for size, blocks in self._idle.items()) - allowed
        for size, blocks in list(self._idle.items()):
            while blocks and excess > 0:
                blocks.pop()
                excess -= size
            if not blocks:
                del self._idle[size]

    def _allocate(self, size: int) -> ExportableMemory:
        try:
            return self._exchange.allocate(size)
        except DeviceLost:
            raise
        except Error:
            if not (self._returned or any(self._idle.values())):
                raise
        self.free_unused()
        return self._exchange.allocate(size)

    def free_unused(self) -> None:
        self.collect()
        self._returned, self._returned_bytes = [], 0
        self._idle.clear()

    def clear(self) -> None:
        """Each block that is still lent is then freed with its tensor."""
        for blocks in (self._lent, self._ended, self._returned, self._idle):
            blocks.clear()
