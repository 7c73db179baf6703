"""Copies between host memory, on a few threads when they are large: one cannot fill the memory bus."""

import ctypes
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain
from queue import SimpleQueue
from threading import Lock, Thread
from typing import TypeAlias

Move: TypeAlias = tuple[int, int, int]  # the addresses of a destination and a source, and a size

_THREADS = min(os.cpu_count() or 1, 8)  # with the caller's
_SHARE_BYTES = 512 << 10  # less is copied before another thread could wake


class _Share:
    """Copied once, by the first thread to come. Any other waits for that."""

    __slots__ = ("_lock", "moves")

    def __init__(self) -> None:
        self._lock = Lock()
        self.moves: list[Move] = []

    def run(self) -> None:
        with self._lock:
            while self.moves:
                ctypes.memmove(*self.moves.pop())


class Copier:
    """Its threads start when they are first needed. An executor's would take longer to wake."""

    def __init__(self) -> None:
        # A queue for each thread, as those on one queue would wake one after another.
        self._helpers: list[tuple[SimpleQueue[_Share | None], Thread]] = []

    def copy(self, moves: Sequence[Move]) -> None:
        """No thread touches the memory once this has returned, or been interrupted."""
        self.copy_in_steps([moves], lambda _: None)

    def copy_in_steps(self, steps: Sequence[Sequence[Move]], then: Callable[[int], None]) -> None:
        """Calls `then` with the number of each step that is done, while the threads go on with the next."""
        divided = [_divided(moves) for moves in steps]
        self._start_helpers(max(map(len, divided), default=1) - 1)
        try:
            for shares in divided:
                for share, (jobs, _) in zip(shares[:-1], self._helpers, strict=False):
                    jobs.put(share)
            for number, shares in enumerate(divided):
                for share in reversed(shares):
                    share.run()
                then(number)
        except BaseException:
            for share in chain(*divided):
                share.run()
            raise

    def close(self) -> None:
        while self._helpers and not sys.is_finalizing():
            jobs, thread = self._helpers.pop()
            jobs.put(None)
            thread.join()

    def _start_helpers(self, count: int) -> None:
        with suppress(RuntimeError):  # the interpreter is exiting, or has no more threads
            while len(self._helpers) < count:
                jobs: SimpleQueue[_Share | None] = SimpleQueue()
                thread = Thread(target=_serve, args=(jobs,), name="isoshade-copy", daemon=True)
                thread.start()
                self._helpers.append((jobs, thread))


def _serve(jobs: SimpleQueue[_Share | None]) -> None:
    while share := jobs.get():
        share.run()


def _divided(moves: Sequence[Move]) -> list[_Share]:
    """Equal shares, one for each thread that is worth waking."""
    total = sum([size for _, _, size in moves])
    share_bytes = -(-total // max(min(total // _SHARE_BYTES, _THREADS), 1))
    shares: list[_Share] = []
    room = 0
    for destination, source, size in moves:
        done = 0
        while done < size:
            if not room:
                shares.append(_Share())
                room = share_bytes
            part = min(size - done, room)
            shares[-1].moves.append((destination + done, source + done, part))
            done += part
            room -= part
    return shares
