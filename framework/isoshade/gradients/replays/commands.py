"""The commands that some work encoded, kept to be submitted again."""

from collections.abc import Iterable

from isoshade.api.device import Device
from isoshade.backend import Command, Dispatch, ReadBuffer, ReadImage, RenderPass
from isoshade.gradients.pool import pool_of
from isoshade.runtime.queue import Queue

_BATCHES = 16  # the work of so many is kept together, which is about 4,000 commands


def start_batch(queue: Queue) -> None:
    """Submits the open batch, so that no scratch memory is in use and no object waits to be released."""
    queue.guard.check()
    if queue.encoder.batch.commands or queue.lifetimes.garbage:
        queue.flush()


class Commands:
    """Records the commands that are encoded from now until `finish`. They must fit in one batch.

    It keeps no resource alive. Like a plan, it is outdated when one of its handles is released.
    """

    def __init__(self, device: Device) -> None:
        self._queue, self._pool = device.core, pool_of(device)
        start_batch(self._queue)
        self._queue.encoder.lengthen_batch(_BATCHES)
        self._submissions = self._queue.submissions
        self._commands = self._queue.encoder.batch.commands
        self._borrowed: frozenset[int] = frozenset()
        self._in_cache: dict[object, object] = {}  # the plan cache empties this when they are outdated

    def finish(self, borrowed: Iterable[int]) -> bool:
        """Says whether the commands can be submitted again.

        `borrowed` has the numbers of the pool's buffers that they use only for a while, and then give back.
        """
        queue, commands = self._queue, self._commands
        if queue.submissions != self._submissions or queue.losses.reasons:
            return False
        if any(isinstance(each, ReadBuffer | ReadImage) for each in commands):
            return False
        self._borrowed = frozenset(borrowed)
        handles = {id(handle): handle for each in commands for handle in _handles_of(each)}
        queue.plans.add(self._in_cache, [None], {}, handles.values())
        queue.flush()  # which puts the writes to scratch memory at the head of the list
        return bool(self._in_cache)

    def renew(self) -> bool:
        """Counts as a use of the borrowed buffers, so that the pool does not free them yet.

        False if the commands are outdated, or would overwrite a buffer that is now lent to other work.
        To go on to `submit`, call `start_batch` first, since that may outdate them.
        """
        is_outdated = not self._in_cache or self._queue.losses.reasons
        return not is_outdated and self._pool.renew_if_idle(self._borrowed)

    def submit(self) -> None:
        """Comes after `start_batch`, with only writes to buffers in between.

        They use scratch memory without reserving it, so no later call may share their batch.
        """
        encoder = self._queue.encoder
        batch, earlier = encoder.batch, len(encoder.batch.commands)
        try:
            batch.commands += self._commands
            self._queue.flush()
        finally:
            if encoder.batch is batch:  # Ctrl-C came before the flush
                del batch.commands[earlier:]


def _handles_of(command: Command) -> list[object]:
    handles = [*command.reads(), *command.writes()]
    if isinstance(command, RenderPass):
        handles += [draw.pipeline for draw in command.draws]
    return [*handles, command.kernel] if isinstance(command, Dispatch) else handles
