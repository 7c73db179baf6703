"""Copies between host memory, on a few threads when they are large: one cannot fill the memory bus."""

import ctypes
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import SimpleQueue
from threading import Lock, Thread
from typing import TypeAlias

Move: TypeAlias = tuple[int, int, int]  # the addresses of a destination and a source, and a size
Then: TypeAlias = Callable[[Move], None]

_THREADS = min(os.cpu_count() or 1, 8)  # with the caller's
_SHARE_BYTES = 512 << 10  # less is copied before another thread could wake
_PART_BYTES = 1 << 20  # with less, the threads would queue for the GIL


class _Share:
    """Copied once, by the first thread to come. Any other waits for that."""

    __slots__ = ("_lock", "_then", "moves")

    def __init__(self, then: Then | None) -> None:
        self._lock = Lock()
        self._then = then
        self.moves: list[Move] = []

    def run(self) -> None:
        with self._lock:
            while self.moves:
                _move(self.moves.pop(), self._then)


class Copier:
    """Its threads start when they are first needed. An executor's would take longer to wake."""

    def __init__(self) -> None:
        # A queue for each thread, as those on one queue would wake one after another.
        self._helpers: list[tuple[SimpleQueue[_Share | None], Thread]] = []

    def copy(self, moves: Sequence[Move], then: Then | None = None) -> None:
        """No thread touches the memory once this has returned, or been interrupted.

        `then` is given each move, or part of one, on the thread that has just made it. It must not raise.
        """
        total = sum([size for _, _, size in moves])
        count = min(total // _SHARE_BYTES, _THREADS)
        if count < 2:
            for move in moves:
                _move(move, then)
            return
        self._start_helpers(count - 1)
        shares = _divided(moves, -(-total // count), then)
        try:
            for share, (jobs, _) in zip(shares[:-1], self._helpers, strict=False):
                jobs.put(share)
            for share in reversed(shares):
                share.run()
        except BaseException:
            for share in shares:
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


def _move(move: Move, then: Then | None) -> None:
    """With `then`, it copies in shrinking parts, so that little is left to do after the last."""
    if then is None:
        ctypes.memmove(*move)
        return
    destination, source, size = move
    while size:
        part = size // 2 if size >= 2 * _PART_BYTES else size
        ctypes.memmove(destination, source, part)
        then((destination, source, part))
        destination, source, size = destination + part, source + part, size - part


def _serve(jobs: SimpleQueue[_Share | None]) -> None:
    while share := jobs.get():
        share.run()


def _divided(moves: Sequence[Move], step: int, then: Then | None) -> list[_Share]:
    """Shares of `step` bytes, but for the last."""
    shares: list[_Share] = []
    room = 0
    for destination, source, size in moves:
        done = 0
        while done < size:
            if not room:
                shares.append(_Share(then))
                room = step
            part = min(size - done, room)
            shares[-1].moves.append((destination + done, source + done, part))
            done += part
            room -= part
    return shares
