"""What each call does while `iso.vjp` runs its function. A handler makes the call, and records a step."""

from collections.abc import Callable
from functools import partial
from typing import Any

from isoshade import ir
from isoshade.api.buffer import Buffer
from isoshade.api.data.arrays import as_array, stored
from isoshade.api.device import Device
from isoshade.api.images import Target, Texture
from isoshade.errors import Error
from isoshade.gradients import memory
from isoshade.gradients.adjoints import Adjoints, Route, Slot
from isoshade.gradients.arguments import Argument, is_array_of_floats
from isoshade.gradients.draws import HANDLERS as DRAW_HANDLERS
from isoshade.gradients.draws import seed_image
from isoshade.gradients.runs import run_kernel
from isoshade.gradients.tape import Tape


def handle(tape: Tape, name: str, /, *arguments: Any, **keywords: Any) -> Any:
    if name in _HANDLERS:
        with ir.deep_recursion():  # it may differentiate a shader
            return _HANDLERS[name](tape, *arguments, **keywords)
    resource, *others = arguments
    _refuse_read(tape, resource)
    return getattr(resource, name.rpartition(".")[2])(*others, **keywords)


def seed_of(tape: Tape, output: Buffer | Target | Texture) -> Callable[[Adjoints, Buffer], None] | None:
    """What adds the gradient of an output to its adjoint, unless it depends on no argument."""
    output.core.check()
    if not isinstance(output, Buffer):
        return seed_image(tape, output)
    slot = tape.slot(output.core)
    return (lambda adjoints, gradient: adjoints.give(slot, gradient)) if slot else None


def _refuse_read(tape: Tape, resource: Buffer | Texture | Target) -> None:
    resource.core.check()
    if isinstance(resource, Buffer):
        slot = tape.slot(resource.core)
    else:
        slot = tape.slot(resource.core.images[0] if isinstance(resource, Target) else resource.core.image)
    if slot:
        raise Error(
            f"{resource!r} depends on an argument, so reading it inside the function would lose its "
            "gradient; return it, and use the output of `iso.vjp`"
        )


def _new_buffer(tape: Tape, device: Device, array: object) -> Buffer:
    route = tape.route(array, None)
    buffer = device.buffer(tape.plain(array))
    if route:
        tape.use(device)
        slot = tape.new_slot(buffer.core, route.words)
        tape.record(partial(_unwrite, slot, route, 0, route.words))
    return buffer


def _write_buffer(tape: Tape, buffer: Buffer, array: Any, start: int = 0) -> None:
    route, slot = tape.route(array, None), tape.slot(buffer.core)
    if route:
        tape.use(buffer.device)
    fills = is_array_of_floats(array) and (array.shape, array.dtype, start) == (buffer.shape, buffer.dtype, 0)
    plain = tape.kept(array) if fills else tape.plain(array)
    if route:
        _check_layout(buffer, array if isinstance(array, Buffer | Argument) else as_array(plain, "the array"))
    buffer.write(plain, start)
    tape.changed(buffer.core)
    if array is buffer or not (route or slot) or not len(buffer):
        return
    words = memory.words_in_buffer(buffer)
    row = words // len(buffer)
    shape = plain.shape if hasattr(plain, "shape") else as_array(plain, "the array").shape
    count = row * (shape[0] if shape else 1)
    if count == words:
        tape.forget(buffer.core)
    if route or count < words:
        slot = tape.slot(buffer.core) or tape.new_slot(buffer.core, words)
        tape.record(partial(_unwrite, slot, route, int(start) * row, count))


def _check_layout(buffer: Buffer, source: Any) -> None:
    if stored(source.dtype) != stored(buffer.dtype):
        raise Error(
            f"values that have a gradient can only be written to a buffer of their own kind, "
            f"but these are {source.dtype} and the buffer holds {buffer.dtype}"
        )


def _unwrite(slot: Slot, route: Route | None, start: int, count: int, adjoints: Adjoints) -> None:
    if (adjoint := adjoints.get(slot)) is None:
        return
    if route and route.whole and count == slot.words:
        adjoints.give(route.whole, adjoint)
        adjoints.drop(slot)
        return
    if route:
        adjoints.send(route, adjoint, start)
    memory.clear(adjoint, start, count)


# Any other method that is taped only reads.
_HANDLERS: dict[str, Callable[..., Any]] = {
    "Kernel.run": run_kernel,
    "Device.buffer": _new_buffer,
    "Buffer.write": _write_buffer,
    **DRAW_HANDLERS,
}
