"""A library in a process of its own, which may be missing, crash or hang."""

import multiprocessing
import time
from contextlib import suppress

from .job import Skip
from .worker import serve

MOST_HANGS = 2


class Failure(Exception):
    pass


class Contender:
    """Starts opening its library at once. `introduce` waits for that."""

    def __init__(self, name, timeout):
        self.name = name
        self.timeout = timeout
        self.hangs = 0
        self._start()

    def _start(self):
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=serve, args=(theirs,), daemon=True)
        self._process.start()
        theirs.close()
        self.send("open", self.name)

    def introduce(self):
        self.description, self.hardware = self.receive()

    def revive(self):
        """After a failure its state cannot be trusted, so it gets a new process."""
        if self.hangs >= MOST_HANGS:
            raise Failure(f"left out after hanging {self.hangs} times")
        if not self._process.is_alive():
            self._start()
            self.introduce()

    def send(self, method, *arguments):
        self._sent = time.monotonic()
        with suppress(ConnectionError):  # `receive` reports it
            self._connection.send((method, arguments))

    def receive(self, patience=1):
        limit = self.timeout * patience
        try:
            if self._connection.poll(max(self._sent + limit - time.monotonic(), 0)):
                status, value = self._connection.recv()
            else:
                self.hangs += 1
                status, value = "failed", f"no answer in {limit:g} s"
        except (EOFError, ConnectionError):
            self._process.join(self.timeout)
            status, value = "failed", f"crashed with exit code {self._process.exitcode}"
        if status == "failed":
            self._kill()
            raise Failure(value)
        if status == "skipped":
            raise Skip(value)
        return value

    def close(self):
        with suppress(ConnectionError):
            self._connection.send(None)
        self._process.join(2)
        self._kill()

    def _kill(self):
        self._process.kill()
        self._process.join()
