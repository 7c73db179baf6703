"""`Executor.map` for inputs that may be endless."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_in_order(
    executor: Executor, function: Callable[[Item], Result], items: Iterable[Item], ahead: int
) -> Generator[Result, None, None]:
    """At most `ahead` calls are in flight. Those not yet started are cancelled when the consumer stops.

    If `items` or the executor fails, the results of the earlier items still come first.
    """
    futures: deque[Future[Result]] = deque()
    submissions = (executor.submit(function, item) for item in items)
    failure: Exception | None = None
    try:
        while True:
            try:
                for future in islice(submissions, ahead - len(futures)):
                    futures.append(future)
            except Exception as error:
                failure = error
            if not futures:
                break
            yield futures.popleft().result()
        if failure:
            raise failure
    finally:
        for future in futures:
            future.cancel()
