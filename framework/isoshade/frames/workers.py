"""Spreads a scene's frames over the workers of an executor."""

import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor
from contextlib import closing
from copy import deepcopy
from functools import cache, lru_cache, partial
from itertools import islice
from typing import Any, NamedTuple
from uuid import uuid4

from numpy.typing import NDArray

from isoshade import api
from isoshade.errors import Error
from isoshade.frames import pickling
from isoshade.frames.arguments import Names, Size
from isoshade.frames.base import SceneBase
from isoshade.frames.devices import DeviceChoice
from isoshade.frames.failures import Failure
from isoshade.frames.ordered import map_in_order
from isoshade.frames.stream import FromDLPack, Images, PreparedScene, Tick, as_tensors, prepare

MOST_FRAMES_IN_A_TASK = 64
SCENES_KEPT = 4  # by each worker, so that streams consumed side by side are set up once


class Job(NamedTuple):
    """All that a worker needs to set the scene up. Every task carries it, since any worker may be new."""

    token: str  # makes each stream start from a fresh set-up
    scene: bytes
    size: Size
    images: Names | None
    choice: DeviceChoice


def spread(
    scene: SceneBase,
    ticks: Iterator[Tick],
    size: Size,
    images: Names | None,
    choice: DeviceChoice,
    executor: Executor,
    ahead: int,
    tensors: FromDLPack | None = None,
) -> Generator[Any, None, None]:
    # Copied at once, since the caller may fill one array anew for each frame.
    ticks = ((*tick[:3], deepcopy(tick[3])) if tick[3] else tick for tick in ticks)
    job = Job(uuid4().hex, pickling.pack(scene), size, images, choice)
    # A scene that carries much data gets longer tasks, so that sending it costs no more than its pictures do.
    length = min(len(job.scene) // (4 * size[0] * size[1]) + 1, MOST_FRAMES_IN_A_TASK)
    try:
        with closing(map_in_order(executor, partial(_draw, job), _tasks(ticks, length), ahead)) as results:
            for pictures, failure in results:
                arrays = map(_writeable if images is None else _all_writeable, pictures)
                yield from arrays if tensors is None else (as_tensors(tensors, each) for each in arrays)
                if failure:
                    raise failure.error
    except BrokenExecutor as error:
        raise Error(f"a worker died, and this executor cannot replace it: {error}") from error


def _tasks(ticks: Iterator[Tick], length: int) -> Iterator[tuple[Tick, ...]]:
    while True:
        task, failure = _until_failure(islice(ticks, length))
        if task:
            yield tuple(task)
        if failure:
            raise failure.error
        if len(task) < length:
            return


def _until_failure(items: Iterable[Any]) -> tuple[list[Any], Failure | None]:
    taken = []
    try:
        for item in items:
            taken.append(item)
    except Exception as error:
        return taken, Failure(error)
    return taken, None


def _writeable(array: NDArray[Any]) -> NDArray[Any]:
    """What arrives over a network is a view of a message, and may be read-only."""
    return array if array.flags.writeable else array.copy()


def _all_writeable(images: Images) -> Images:
    return {name: _writeable(array) for name, array in images.items()}


class _WorkerState:
    """What one thread of one process keeps between tasks."""

    def __init__(self) -> None:
        self.open = cache(DeviceChoice.open)
        self.prepared = lru_cache(SCENES_KEPT)(partial(_set_up, self.open))


def _set_up(open_device: Callable[[DeviceChoice], api.Device], job: Job) -> PreparedScene:
    return prepare(pickling.unpack(job.scene), open_device(job.choice), job.size, job.images)


_threads = threading.local()


def _draw(job: Job, ticks: tuple[Tick, ...]) -> tuple[list[Any], Failure | None]:
    # By process as well: a forked child inherits its parent's worker, whose device it cannot use.
    workers: dict[int, _WorkerState] = vars(_threads).setdefault("workers", {})
    if os.getpid() not in workers:
        workers[os.getpid()] = _WorkerState()
    return _until_failure(workers[os.getpid()].prepared(job).play(ticks))
