"""A kernel's run, as a step on the tape."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from isoshade import ir
from isoshade.api.buffer import Buffer
from isoshade.api.calls.dispatches import extent_of
from isoshade.api.core.base import Core
from isoshade.api.data.arrays import conform
from isoshade.api.images import Target, Texture
from isoshade.api.kernel import Kernel
from isoshade.api.resource import Resource
from isoshade.autodiff import holds_floats
from isoshade.errors import Error, ShaderError
from isoshade.gradients import memory
from isoshade.gradients.adjoints import Adjoints, Route
from isoshade.gradients.kernels.accesses import FlatKernel, refuse_obstacles
from isoshade.gradients.kernels.adjoint import Adjoint, lengths_of, own_buffers, refuse_lost_gradients
from isoshade.gradients.kernels.recording import Recording
from isoshade.gradients.kernels.words import invocations_in
from isoshade.gradients.tape import Tape
from isoshade.tensors.foreign import is_tensor


class _Derived(NamedTuple):
    """What is made from a kernel, for one choice of active inputs."""

    flat: FlatKernel
    by_own_buffers: dict[frozenset[ir.Variable], tuple[Recording, Adjoint]]


def run_kernel(tape: Tape, kernel: Kernel, size: Any, /, **given: Any) -> None:
    kernel.core.check()
    linked = kernel.core.linked
    inputs = kernel.core.keywords.complete(given)
    routes = _routes(tape, linked.inputs, inputs)
    plain = {name: tape.plain(value) for name, value in inputs.items()}
    changed = [linked.inputs[name] for name in sorted(linked.written)]
    outputs = [each.name for each in changed if _holds_floats(each)]
    if routes:
        tape.use(kernel.device)
        kernel.run(0, **plain)  # checks the inputs
    if routes and outputs:
        extent = extent_of(kernel.core.size_in(size) if isinstance(size, Resource) else size)
        if invocations_in(extent):
            _run_reversibly(tape, kernel, extent, inputs, routes, outputs)
    else:
        if routes:
            _derived(kernel, frozenset(routes), {}, False)
        kernel.run(size, **plain)
    for each in changed:
        value = inputs[each.name]
        tape.changed(value.core if isinstance(value, Buffer) else _texture_of(value, each).core.image)


def _routes(tape: Tape, variables: Mapping[str, ir.Variable], inputs: Mapping[str, Any]) -> dict[str, Route]:
    routes = {}
    for name, variable in variables.items():
        value = inputs[name]
        if not isinstance(variable.type, ir.Texture | ir.Image):
            if route := tape.route(value, variable.type):
                routes[name] = route
        elif isinstance(value, Texture | Target) and tape.slot(_texture_of(value, variable).core.image):
            raise ShaderError(
                f"`{name}` depends on an argument, and a kernel takes no gradient to a texture or an image",
                variable.span,
                "pass its texels as a buffer, or sample it in a draw",
            )
    return routes


def _texture_of(value: Texture | Target, variable: ir.Variable) -> Texture:
    value.core.check()
    if isinstance(value, Texture):
        return value
    return Texture(
        value.device, value.core.as_texture(isinstance(variable.type, ir.Texture) and variable.type.compare)
    )


def _holds_floats(variable: ir.Variable) -> bool:
    type = variable.type
    return type.scalar is ir.FLOAT if isinstance(type, ir.Image) else holds_floats(type)


def _run_reversibly(
    tape: Tape,
    kernel: Kernel,
    size: tuple[int, ...],
    inputs: Mapping[str, Any],
    routes: dict[str, Route],
    outputs: list[str],
) -> None:
    device, linked = kernel.device, kernel.core.linked
    aliases = _aliases(kernel, inputs)
    flat, built = _derived(kernel, frozenset((*routes, *outputs)), aliases, True)
    written = {each.name for each in flat.written}
    for buffer in (inputs[name] for name in outputs):
        if not tape.slot(buffer.core):
            tape.new_slot(buffer.core, memory.words_in_buffer(buffer))
    routes = routes | _routes(tape, {each.name: each for each in flat.written}, inputs)
    routes = {each.name: routes[each.name] for each in flat.active}
    words = {name: route.words for name, route in routes.items()}
    lengths = lengths_of(flat, words | {name: memory.words_in_buffer(inputs[name]) for name in written})
    own = own_buffers(flat, size, lengths, {name: route.whole or route for name, route in routes.items()})
    if own not in built:
        recording = Recording(device, flat, own, linked.exact)
        built[own] = recording, Adjoint(device, flat, own, recording, linked.exact)
    recording, adjoint = built[own]
    kept = {name: _kept(tape, inputs[name], linked.inputs[name]) for name in inputs if name in adjoint.inputs}
    now = {name: tape.plain(value) for name, value in inputs.items()} | kept | lengths
    hidden = recording.run(device, size, now, tape.checks)
    kept |= {name: value for name, value in (hidden | lengths).items() if name in adjoint.inputs}
    tape.record(partial(_reverse, adjoint, size, kept, routes, written & routes.keys()))


def _reverse(
    adjoint: Adjoint,
    size: tuple[int, ...],
    inputs: Mapping[str, Any],
    routes: Mapping[str, Route],
    outputs: set[str],
    adjoints: Adjoints,
) -> None:
    if any(adjoints.get(routes[name].pieces[0].slot) is not None for name in outputs):
        with adjoints.gathering(routes) as into:
            adjoint.run(adjoints.device, size, inputs, into)


def _derived(
    kernel: Kernel, active: frozenset[str], aliases: Mapping[str, str], gives_floats: bool
) -> _Derived:
    key, module = (_Derived, active, *aliases.items()), kernel.core.linked.modules[0]
    if key not in kernel.core.derived:
        if gives_floats:
            refuse_obstacles(module)
        flat = FlatKernel(module, active, aliases)
        if not gives_floats:
            refuse_lost_gradients(flat)
        kernel.core.derived[key] = _Derived(flat, {})
    derived: _Derived = kernel.core.derived[key]
    return derived


def _aliases(kernel: Kernel, inputs: Mapping[str, Any]) -> dict[str, str]:
    """For a buffer that the kernel changes and has under several names: the first of them, by each other."""
    linked = kernel.core.linked
    first_names: dict[Core, str] = {}
    aliases = {}
    for name in (*sorted(linked.written), *linked.inputs):
        if not isinstance(inputs[name], Buffer):
            continue
        first = first_names.setdefault(inputs[name].core, name)
        if first != name and first in linked.written:
            if linked.inputs[first].type != linked.inputs[name].type:
                raise Error(
                    f"`{first}` and `{name}` are one buffer, which the kernel changes; "
                    "for a gradient, they must be declared with one type"
                )
            aliases[name] = first
    return aliases


def _kept(tape: Tape, value: Any, variable: ir.Variable) -> Any:
    if isinstance(variable.type, ir.Texture | ir.Image):
        return tape.kept_texture(_texture_of(value, variable))
    if variable.space is ir.Space.UNIFORM:
        return tape.kept_uniform(value)
    plain = tape.plain(value)
    if (
        isinstance(plain, Buffer)
        or is_tensor(plain)
        or (isinstance(plain, np.ndarray) and not plain.dtype.names)
    ):
        return tape.kept(value)
    return tape.kept(conform(plain, variable.type, f"`{variable.name}`"))  # a buffer's fields have one order
