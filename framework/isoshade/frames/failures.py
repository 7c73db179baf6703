"""Carries a worker's exception back as part of a result, beside the frames that came before it."""

import pickle
from contextlib import suppress
from traceback import format_exception
from typing import Any

import cloudpickle

from isoshade.errors import Error


class WorkerTraceback(Exception):
    """The cause given to an exception from another process, whose own traceback cannot travel."""


class Failure:
    """It can always be pickled and unpickled, even if its exception cannot."""

    def __init__(self, error: Exception) -> None:
        self.error = error

    def __reduce__(self) -> tuple[Any, ...]:
        pickled = b""
        with suppress(Exception):
            pickled = cloudpickle.dumps(self.error)
        summary = f"{type(self.error).__name__}: {self.error}"
        return _unpickled, (pickled, summary, "".join(format_exception(self.error)))


def _unpickled(pickled: bytes, summary: str, traceback: str) -> Failure:
    error: Exception = Error(f"a worker failed with {summary}")
    with suppress(Exception):
        error = pickle.loads(pickled)
    error.__cause__ = WorkerTraceback(f"\n{traceback}")
    return Failure(error)
