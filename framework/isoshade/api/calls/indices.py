"""Keeps indices and indirect draws from fetching a vertex that is not there.

Values that the host knows are checked. Those that a shader wrote are clamped without leaving the device.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from isoshade import ir, lang
from isoshade.api.calls.dispatches import KernelCore
from isoshade.api.data.arrays import Array, bytes_of, words_of
from isoshade.api.inputs.buffers import Elements
from isoshade.api.inputs.elements import array_words
from isoshade.backend import BufferRange, Topology
from isoshade.errors import Error
from isoshade.frontend.python import compute
from isoshade.lang import GlobalId, Storage, Uniform
from isoshade.runtime.encoder import Encoder
from isoshade.runtime.feeds import Feed, Supply
from isoshade.runtime.queue import Queue

# A geometry's arrays travel among a draw's inputs, under names that no shader can declare.
INDICES, INDIRECT = "<indices>", "<indirect>"

_INDEX_WORDS = np.dtype(np.uint32)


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


def check_rows(shape: tuple[int, ...], topology: Topology) -> None:
    """Refuses rows of indices that would be drawn as other primitives than they describe."""
    if len(shape) < 2 or shape[-1] == 1 or 0 in shape or topology == "points":
        return
    if topology.endswith("strip"):
        if max(shape[:-1]) == 1:
            return
        problem = "a strip would join the rows end to end; draw each row on its own"
    elif shape[-1] % (corners := 3 if topology == "triangles" else 2):
        problem = f"{topology} take {corners} indices each"
        if shape[-1] == 4:
            problem += "; split quads with `quads[:, [0, 1, 2, 0, 2, 3]]`"
        elif shape[-1] == 3:
            problem += "; a triangle's edges are `faces[:, [0, 1, 1, 2, 2, 0]]`"
    else:
        return
    raise Error(f"`indices` has rows of {shape[-1]}, but {problem}. To draw them in order, pass them flat")


def safe_indices(queue: Queue, indices: Elements, vertices: int, hint: str, at_start: bool) -> Supply:
    """`hint` ends the error for an index with no vertex. `at_start` asks for the start of a buffer."""
    buffer = indices.buffer
    if buffer is None:
        return partial(_upload_indices, vertices, hint, at_start)
    if buffer.shader_wrote and vertices:
        return _clamped(queue, _clamp_indices, indices, 1, 1, vertices=vertices)
    least, most = buffer.bounds()
    if least < 0 or most >= vertices:
        raise _no_such_vertex(least if least < 0 else most, vertices, hint)
    return indices.supply


def checked_words(indices: Array, vertices: int, hint: str) -> Array:
    if indices.dtype == _INDEX_WORDS:
        words = bytes_of(indices)
    else:
        words = np.frombuffer(array_words(indices, ir.UINT, "`indices`", False), np.uint8)
    numbers = words.view(_INDEX_WORDS)
    if (most := numbers.item(numbers.argmax())) >= vertices:
        raise _no_such_vertex(most, vertices, hint)
    return words


def _upload_indices(
    vertices: int, hint: str, at_start: bool, encoder: Encoder, inputs: Mapping[str, Any]
) -> BufferRange:
    return encoder.upload(checked_words(inputs[INDICES], vertices, hint), at_start)


def _no_such_vertex(index: int, vertices: int, hint: str) -> Error:
    return Error(f"`indices` holds {index}, but the attributes have {vertices:,} vertices{hint}")


def safe_commands(queue: Queue, commands: Elements, vertices: int, instances: int) -> Feed:
    return _clamped(queue, _clamp_commands, commands, 3, 5, vertices=vertices, instances=instances)


def commands_clamped_on_host(words: Array, vertices: int, instances: int) -> Feed:
    """For a driver that has no compute: the kernel's own function runs here."""
    given = words_of(words, "`indirect`").view(np.int32).tolist()
    safe = [0] * (len(given) // 3 * 5)
    for number in range(len(given) // 3):
        _clamp_commands(lang.ivec3(number, 0, 0), given, safe, vertices, instances)
    data = bytes_of(np.array(safe, np.int32))
    return lambda encoder, _: encoder.upload(data)


def _clamped(
    queue: Queue, shader: object, given: Elements, words_in: int, words_out: int, **uniforms: int
) -> Feed:
    """The feed that runs `shader` once for each element of `given`."""
    kernel = queue.own_kernels.get(shader)
    if not isinstance(kernel, KernelCore):
        kernel = queue.own_kernels[shader] = KernelCore(queue, shader)
    length = given.length
    queue.abilities.within("storage_bytes", 4 * words_out * length, "the size in bytes to be clamped")
    run = kernel.prepared(length, (words_in * length, words_out * length), uniforms)
    return partial(_run_clamp, run, given.supply, 4 * words_out * length)


def _run_clamp(
    run: Callable[[Encoder, list[BufferRange]], None],
    given: Supply,
    size: int,
    encoder: Encoder,
    inputs: Mapping[str, Any],
) -> BufferRange:
    safe = encoder.reserve(size)
    run(encoder, [given if isinstance(given, BufferRange) else given(encoder, inputs), safe])
    return safe
