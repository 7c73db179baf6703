"""Private copies of a draw's geometry and inputs, in the form that its kernels read."""

from collections.abc import Mapping
from math import prod
from typing import Any, NamedTuple

import numpy as np

from isoshade import ir
from isoshade.api.buffer import Buffer
from isoshade.api.calls.counts import checked_counts, shortest
from isoshade.api.calls.draws import PipelineCore
from isoshade.api.calls.shaders import ShaderCore
from isoshade.api.core.buffers import BufferField
from isoshade.api.core.textures import TextureCore
from isoshade.api.geometry import Geometry
from isoshade.api.inputs.bound import Bound
from isoshade.api.inputs.buffers import AttributeSlot, BufferSlot
from isoshade.api.inputs.each import Each
from isoshade.api.inputs.elements import conformed
from isoshade.api.inputs.pictures import EachAttributeSlot
from isoshade.api.inputs.textures import ImageSlot
from isoshade.api.resource import Resource
from isoshade.compiler import Batching, Linked, element_of
from isoshade.gradients import memory
from isoshade.gradients.adjoints import Route
from isoshade.gradients.arguments import is_array_of_floats
from isoshade.gradients.draws.kernels import variant as given
from isoshade.gradients.draws.kernels.variant import Indexing
from isoshade.gradients.draws.stages import AttributeForm, InputForms, words_of_attribute
from isoshade.gradients.draws.texels import DTYPES, copy_of_image
from isoshade.gradients.draws.textures import form_of, texture_uniforms
from isoshade.gradients.tape import Tape
from isoshade.raster.pipelines import TOPOLOGIES

TEXELS = "words"  # names the copy of an image that is a buffer, among those on a tape


class KeptInputs(NamedTuple):
    forms: InputForms
    indexing: Indexing
    values: dict[str, Any]  # by the names that the kernels have for them
    slots: int  # in an instance
    instances: int
    per_instance: int  # primitives


def unwrapped(value: Any) -> Any:
    return value.values if type(value) is Each else value


def textures_among(pipeline: ShaderCore, inputs: Mapping[str, Any]) -> dict[str, TextureCore]:
    """Storage images too."""
    linked = pipeline.linked
    return {
        each.name: ImageSlot(pipeline.queue, each, linked).texture_of(unwrapped(inputs[each.name]))
        for each in (*linked.textures, *linked.images)
    }


def routes_of(
    tape: Tape, linked: Linked, inputs: Mapping[str, Any], textures: Mapping[str, TextureCore]
) -> dict[str, Route]:
    """For each input that depends on an argument."""
    routes = {}
    for name, variable in linked.inputs.items():
        if name in textures:
            if slot := tape.slot(textures[name].image):
                routes[name] = Route.to(slot)
        elif route := tape.route(unwrapped(inputs[name]), element_of(variable)):
            routes[name] = route
    return routes


def passed_inputs(
    tape: Tape, linked: Linked, inputs: Mapping[str, Any], routes: Mapping[str, Route]
) -> dict[str, Any]:
    """For the real call. It reads an argument from the tape's copy if it can, which saves it another."""
    passed = {}
    for name, value in inputs.items():
        is_each, given = type(value) is Each, unwrapped(value)
        takes_buffer = is_each or linked.inputs[name].space is not ir.Space.UNIFORM
        is_whole = is_array_of_floats(given) and name in routes and routes[name].whole
        if takes_buffer and is_whole and name not in linked.written:
            passed[name] = Each(tape.kept(given)) if is_each else tape.kept(given)
        else:
            passed[name] = tape.plain(value)
    return passed


def keep_inputs(
    tape: Tape,
    pipeline: PipelineCore,
    geometry: Any,
    inputs: Mapping[str, Any],
    textures: Mapping[str, TextureCore],
) -> KeptInputs:
    queue, linked = pipeline.queue, pipeline.linked
    each = frozenset(name for name, value in inputs.items() if type(value) is Each)
    values: dict[str, Any] = {}
    attributes, sampled, lengths = [], [], list[int]()
    by_vertex: list[tuple[int, BufferSlot]] = []
    by_instance: list[tuple[int, BufferSlot]] = []
    for name, variable in linked.inputs.items():
        value = unwrapped(inputs[name])
        if name in textures:
            texture = textures[name]
            slot = ImageSlot(queue, variable, linked._replace(batching=Batching("driver", each)))
            sampled.append(
                (name, form_of(texture, slot.layout_of(texture), linked.gl_clip_space, name in each))
            )
            values[name] = kept_texels(tape, texture)
            values |= texture_uniforms(name, texture)
        elif variable.space is ir.Space.INPUT:
            kind = EachAttributeSlot if name in each else AttributeSlot
            attribute = kind(queue, variable, linked.modules[0].pads_attributes)
            form, length, words = _kept_attribute(tape, attribute, value)
            (by_instance if variable.per_instance else by_vertex).append((len(lengths), attribute))
            attributes.append((name, form))
            lengths.append(length)
            values |= words
        elif variable.space is ir.Space.UNIFORM and name not in each:
            values[name] = tape.kept_uniform(value)
        else:
            values[name] = _kept_buffer(tape, BufferSlot(queue, name, element_of(variable)), value, False)

    if not isinstance(geometry, Geometry):
        is_count = geometry is None or isinstance(geometry, int | np.integer)
        geometry = Geometry(geometry) if is_count else Geometry(indices=geometry)
    counted = by_vertex
    if geometry.indices is not None:
        slot_of_indices = BufferSlot(queue, "indices", ir.INT)
        indices = values[given.indices.name] = _kept_buffer(tape, slot_of_indices, geometry.indices, False)
        counted = [(len(lengths), slot_of_indices)]
        lengths.append(prod(indices.shape))
    asked = geometry.vertices, geometry.instances, geometry.first
    count, instances, first = checked_counts(asked, counted, by_instance, lengths)
    indexing: Indexing = "none" if geometry.indices is None else "shared" if by_vertex else "in order"
    slots = shortest(by_vertex, lengths) if indexing == "shared" else count
    _, corners, stride = TOPOLOGIES[pipeline.state.topology]
    per_instance = max((count - corners) // stride + 1, 0)
    numbers = given.first, given.slots, given.instances, given.per_instance
    values |= zip((each.name for each in numbers), (first, slots, instances, per_instance), strict=True)
    return KeptInputs(
        InputForms(tuple(attributes), tuple(sampled), each), indexing, values, slots, instances, per_instance
    )


def kept_texels(tape: Tape, texture: TextureCore) -> Buffer:
    texels: Buffer = tape.once(texture.image, TEXELS, lambda: copy_of_image(tape.device, texture.image))
    return texels


def _kept_buffer(tape: Tape, slot: BufferSlot, value: Any, is_attribute: bool) -> Buffer:
    """A value on the host is converted as the draw converts it."""
    if not isinstance(value, Resource) and not is_array_of_floats(value):
        array = slot.as_array(tape.plain(value))
        if isinstance(array, np.ndarray) and (array.dtype.kind != "f" or not hasattr(value, "shape")):
            value = conformed(array, slot.type, slot.what, is_attribute) if array.dtype.names else array
    return tape.kept(value)


def _kept_attribute(
    tape: Tape, slot: AttributeSlot, value: Any
) -> tuple[AttributeForm, int, dict[str, Buffer]]:
    """Its form, its length, and its words as each scalar that they are fetched as."""
    bound = Bound()
    if isinstance(value, BufferField):
        kept = tape.kept(Buffer(tape.device, value.buffer))
        slot.bind(value, bound)
    else:
        kept = _kept_buffer(tape, slot, value, True)
        slot.bind(kept, bound)
    [layout], [length] = bound.layouts, bound.lengths_of({})
    form = AttributeForm(
        layout.stride // 4, layout.sources, layout.sizes, tuple(at // 4 for at in layout.offsets)
    )
    words = {}
    for scalar in set(form.scalars(slot.type)):
        flat = kept
        if kept.core.words != DTYPES[scalar]:
            flat = memory.blank(tape.device, (memory.words_in_buffer(kept),), DTYPES[scalar])
            memory.copy(flat, kept)
        words[words_of_attribute(slot.name, scalar).name] = flat
    return form, length, words
