"""Keeps indices and draw commands in range when the host cannot see them, without leaving the device."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from isoshade import lang
from isoshade.api.buffer import Buffer
from isoshade.api.data.arrays import bytes_of, words_of
from isoshade.api.kernel import Dispatcher
from isoshade.api.planning.elements import Elements
from isoshade.backend import BufferRange
from isoshade.frontend.python import compute
from isoshade.lang import GlobalId, Storage, Uniform

if TYPE_CHECKING:
    from isoshade.api.device import Device


@compute
def _clamp_indices(id: GlobalId, given: Storage[int], safe: Storage[int], vertices: Uniform[int]) -> None:
    safe[id.x] = max(min(given[id.x], vertices - 1), 0)


@compute
def _clamp_commands(
    id: GlobalId, given: Storage[int], safe: Storage[int], vertices: Uniform[int], instances: Uniform[int]
) -> None:
    """From `DrawCommand` to the five words that drivers take."""
    first = max(min(given[3 * id.x + 2], vertices), 0)
    safe[5 * id.x] = max(min(given[3 * id.x], vertices - first), 0)
    safe[5 * id.x + 1] = max(min(given[3 * id.x + 1], instances), 0)
    safe[5 * id.x + 2] = first
    safe[5 * id.x + 3] = 0
    safe[5 * id.x + 4] = 0


def clamped_indices(device: Device, indices: Elements, vertices: int) -> BufferRange:
    return _run(device, _clamp_indices, indices, 1, vertices=vertices)


def clamped_commands(device: Device, commands: Elements, vertices: int, instances: int) -> BufferRange:
    if "compute" in device.info.capabilities:
        return _run(device, _clamp_commands, commands, 5, vertices=vertices, instances=instances)
    # With no compute the host wrote them, and the same function runs here.
    holder = commands.holder
    given = (
        (words_of(holder.read(), "`indirect`") if isinstance(holder, Buffer) else holder)
        .view(np.int32)
        .tolist()
    )
    safe = [0] * 5 * commands.length
    for number in range(commands.length):
        _clamp_commands(lang.ivec3(number, 0, 0), given, safe, vertices, instances)
    return device._queue.upload(bytes_of(np.array(safe, np.int32)))


def _run(device: Device, shader: object, given: Elements, words_each: int, **uniforms: int) -> BufferRange:
    queue = device._queue
    if shader not in queue.kernels:
        queue.kernels[shader] = Dispatcher(queue, shader)
    queue.abilities.within("storage_bytes", 4 * words_each * given.length, "the size in bytes to be clamped")
    safe = queue.scratch.take(4 * words_each * given.length)
    queue.kernels[shader].dispatch_words(given.length, (given.range(queue), safe), uniforms)
    return safe
