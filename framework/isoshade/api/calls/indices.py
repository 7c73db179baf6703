"""Keeps indices and indirect draws from fetching a vertex that is not there.

Values that the host knows are checked. Those that a shader wrote, and tensors, are clamped on the device.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from isoshade import ir, lang
from isoshade.api.calls.dispatches import OwnRun, own_kernel
from isoshade.api.calls.shaders import INDICES
from isoshade.api.core.buffers import BufferCore
from isoshade.api.data.arrays import Array, bytes_of, conform
from isoshade.api.geometry import DrawCommand
from isoshade.api.inputs.elements import array_words
from isoshade.api.inputs.tensors import feed_tensor
from isoshade.backend import BufferRange, Topology
from isoshade.errors import Error
from isoshade.frontend.python import compute
from isoshade.lang import GlobalId, Storage, Uniform
from isoshade.lang.reflection import type_of
from isoshade.runtime.encoder import Encoder
from isoshade.runtime.feeds import Feed, Supply
from isoshade.runtime.queue import Queue
from isoshade.tensors.elements import UINT32
from isoshade.tensors.views import Tensor

DRAW_COMMAND = type_of(DrawCommand)
_INDEX_WORDS = np.dtype(np.uint32)


@compute
def _clamp_indices(id: GlobalId, given: Storage[int], safe: Storage[int], vertices: Uniform[int]) -> None:
    safe[id.x] = max(min(given[id.x], vertices - 1), 0)


@compute
def _clamp_commands(
    id: GlobalId,
    given: Storage[int],
    safe: Storage[int],
    vertices: Uniform[int],
    instances: Uniform[int],
    copies: Uniform[int],
) -> None:
    """From `DrawCommand` to the five words that drivers take. A batch may need `copies` of each instance."""
    first = max(min(given[3 * id.x + 2], vertices), 0)
    safe[5 * id.x] = max(min(given[3 * id.x], vertices - first), 0)
    safe[5 * id.x + 1] = max(min(given[3 * id.x + 1], instances), 0) * copies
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


def safe_indices(queue: Queue, given: Any, length: int, vertices: int, hint: str, at_start: bool) -> Supply:
    """`hint` ends the error for an index with no vertex. `at_start` asks for the start of a buffer."""
    if isinstance(given, np.ndarray):
        return partial(_upload_indices, vertices, hint, at_start)
    if isinstance(given, Tensor):
        if not vertices:
            raise Error(f"there are `indices`, but the attributes have no vertices{hint}")
        return partial(_clamp_tensor, queue.tensors, vertices)
    buffer: BufferCore = given.core
    if buffer.shader_wrote and vertices:
        return _clamped(queue, _clamp_indices, buffer.range, length, 1, 1, vertices=vertices)
    least, most = buffer.bounds()
    if least < 0 or most >= vertices:
        raise _no_such_vertex(least if least < 0 else most, vertices, hint)
    return buffer.range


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


def _clamp_tensor(sharing: Any, vertices: int, encoder: Encoder, inputs: Mapping[str, Any]) -> BufferRange:
    return feed_tensor(sharing, encoder, inputs[INDICES], UINT32, (0, vertices - 1))


def _no_such_vertex(index: int, vertices: int, hint: str) -> Error:
    return Error(f"`indices` holds {index}, but the attributes have {vertices:,} vertices{hint}")


def safe_commands(
    queue: Queue, given: Any, supply: Supply, length: int, vertices: int, instances: int, copies: int = 1
) -> Feed:
    if "compute" in queue.abilities.info.capabilities:
        return _clamped(
            queue,
            _clamp_commands,
            supply,
            length,
            3,
            5,
            vertices=vertices,
            instances=instances,
            copies=copies,
        )
    # With no compute the host wrote them, and the kernel's own function runs here.
    records = conform(given if isinstance(given, np.ndarray) else given.read(), DRAW_COMMAND, "`indirect`")
    words = bytes_of(records).view(np.int32).tolist()
    safe = [0] * (5 * length)
    for number in range(length):
        _clamp_commands(lang.ivec3(number, 0, 0), words, safe, vertices, instances, copies)
    data = bytes_of(np.array(safe, np.int32))
    return lambda encoder, _: encoder.upload(data)


def _clamped(
    queue: Queue, shader: object, given: Supply, length: int, words_in: int, words_out: int, **uniforms: int
) -> Feed:
    """The feed that runs `shader` once for each element of `given`."""
    kernel = own_kernel(queue, shader)
    queue.abilities.within("storage_bytes", 4 * words_out * length, "the size in bytes to be clamped")
    run = kernel.prepared(length, [words_in * length, words_out * length], uniforms)
    return partial(_run_clamp, run, given, 4 * words_out * length)


def _run_clamp(
    run: OwnRun,
    given: Supply,
    size: int,
    encoder: Encoder,
    inputs: Mapping[str, Any],
) -> BufferRange:
    safe = encoder.reserve(size)
    run.encode(encoder, [given if isinstance(given, BufferRange) else given(encoder, inputs), safe])
    return safe
