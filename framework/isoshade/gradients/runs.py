"""A kernel's run, as a step on the tape."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from isoshade import ir
from isoshade.api.buffer import Buffer
from isoshade.api.calls.dispatches import extent_of
from isoshade.api.core.base import Core
from isoshade.api.core.textures import TextureCore
from isoshade.api.inputs.textures import ImageSlot
from isoshade.api.kernel import Kernel
from isoshade.api.resource import Resource
from isoshade.autodiff import holds_floats
from isoshade.compiler import element_of
from isoshade.errors import Error, ShaderError
from isoshade.gradients import memory
from isoshade.gradients.adjoints import Adjoints, Route
from isoshade.gradients.draws.inputs import kept_texels, passed_inputs, routes_of, textures_among
from isoshade.gradients.draws.passes import settle
from isoshade.gradients.draws.textures import TextureForm, form_of, texture_uniforms, textures_as_storage
from isoshade.gradients.kernels.accesses import FlatKernel, refuse_obstacles
from isoshade.gradients.kernels.adjoint import Adjoint, lengths_of, own_buffers, refuse_lost_gradients
from isoshade.gradients.kernels.recording import RecordedKernel
from isoshade.gradients.kernels.words import invocations_in, variables_in
from isoshade.gradients.tape import Tape
from isoshade.ir.build import constant


class _Derived(NamedTuple):
    """What is made from a kernel, for one choice of active inputs."""

    flat: FlatKernel
    by_own_buffers: dict[frozenset[ir.Variable], tuple[RecordedKernel, Adjoint]]


def run_kernel(tape: Tape, kernel: Kernel, size: Any, /, **given: Any) -> None:
    kernel.core.check()
    linked = kernel.core.linked
    inputs = kernel.core.keywords.complete(given)
    textures = textures_among(kernel.core, inputs)
    for texture in textures.values():
        settle(tape, texture.image)
    routes = routes_of(tape, linked, inputs, textures)
    if routes:
        tape.use(kernel.device)
    plain = passed_inputs(tape, linked, inputs, routes)
    outputs = [name for name in sorted(linked.written) if _holds_floats(linked.inputs[name])]
    if routes:
        kernel.run(0, **plain)  # checks the inputs
        run = _TapedRun(tape, kernel, inputs, textures, routes)
        if outputs:
            run.make_reversibly(
                extent_of(kernel.core.size_in(size) if isinstance(size, Resource) else size), outputs
            )
        else:
            run.derived([])
    if not (routes and outputs):
        kernel.run(size, **plain)
    for name in linked.written:
        tape.changed(textures[name].image if name in textures else inputs[name].core)


def _holds_floats(variable: ir.Variable) -> bool:
    type = variable.type
    return type.scalar is ir.FLOAT if isinstance(type, ir.Image) else holds_floats(type)


class _TapedRun:
    """One that depends on an argument."""

    def __init__(
        self,
        tape: Tape,
        kernel: Kernel,
        inputs: Mapping[str, Any],
        textures: Mapping[str, TextureCore],
        routes: Mapping[str, Route],
    ) -> None:
        self._tape, self._kernel, self._linked = tape, kernel, kernel.core.linked
        self._inputs, self._textures, self._routes = inputs, textures, routes
        # Only the kernel rasteriser's textures give the same values when they are sampled from buffers.
        self._forms: dict[str, TextureForm] = {}
        if kernel.device.info.raster == "kernels" and not self._linked.images:
            for variable in self._linked.textures:
                texture = textures[variable.name]
                layout = ImageSlot(texture.queue, variable, self._linked).layout_of(texture)
                self._forms[variable.name] = form_of(texture, layout, False, False)
        for name in sorted((routes.keys() & textures.keys()) - self._forms.keys()):
            raise ShaderError(
                f"`{name}` depends on an argument, and a kernel that has a storage image takes no gradient "
                "to an image or a texture",
                self._linked.inputs[name].span,
                "read from textures, and store to buffers",
            )

    def derived(self, outputs: list[str]) -> _Derived:
        """`outputs` are the buffers of floats that it changes."""
        active = frozenset((*self._routes, *outputs))
        aliases = _aliases(self._kernel, self._inputs) if outputs else {}
        key, made = (_Derived, active, *aliases.items(), *self._forms.items()), self._kernel.core.derived
        if key not in made:
            module = self._linked.modules[0]
            if outputs:
                refuse_obstacles(module)
            if self._forms:
                entry = textures_as_storage(module, module.entry, self._forms, constant(ir.INT, 0))
                # A buffer that is never used still has its place among the inputs.
                kept = (each for each in module.variables if each.name not in self._forms)
                variables = tuple(dict.fromkeys((*kept, *variables_in(entry))))
                module = replace(module, entry=entry, variables=variables)
            flat = FlatKernel(module, active & {each.name for each in module.variables}, aliases)
            if not outputs:
                refuse_lost_gradients(flat)
            made[key] = _Derived(flat, {})
        derived: _Derived = made[key]
        return derived

    def make_reversibly(self, size: tuple[int, ...], outputs: list[str]) -> None:
        tape, device, inputs, exact = self._tape, self._kernel.device, self._inputs, self._linked.exact
        flat, built = self.derived(outputs)
        if not invocations_in(size):
            return
        words = {each.name: memory.words_in_buffer(inputs[each.name]) for each in flat.written}
        routes = dict(self._routes)
        for name in filter(words.__contains__, outputs):
            core = inputs[name].core
            routes[name] = Route.to(tape.slot(core) or tape.new_slot(core, words[name]))
        routes = {each.name: routes[each.name] for each in flat.active}
        lengths = lengths_of(flat, words | {name: route.words for name, route in routes.items()})
        own = own_buffers(flat, size, lengths, {name: route.whole or route for name, route in routes.items()})
        if own not in built:
            recording = RecordedKernel(device, flat, own, exact)
            built[own] = recording, Adjoint(device, flat, own, recording, exact)
        recording, adjoint = built[own]
        kept = {name: self._kept(name) for name in inputs if name in adjoint.inputs or name in self._forms}
        for name in self._forms:
            kept |= texture_uniforms(name, self._textures[name])
        now = passed_inputs(tape, self._linked, inputs, self._routes) | kept | lengths
        kept |= recording.run(device, size, now, tape.checks) | lengths
        kept = {name: value for name, value in kept.items() if name in adjoint.inputs}
        tape.record(partial(_reverse, adjoint, size, kept, routes, words.keys() & routes.keys()))

    def _kept(self, name: str) -> Any:
        tape, value, variable = self._tape, self._inputs[name], self._linked.inputs[name]
        if name in self._textures:
            texture = self._textures[name]
            return kept_texels(tape, texture) if name in self._forms else tape.kept_texture(texture)
        if variable.space is ir.Space.UNIFORM:
            return tape.kept_uniform(value)
        return tape.kept_as(value, element_of(variable), f"`{name}`")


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
