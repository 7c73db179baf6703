"""Checks a draw, so that no vertex is fetched from outside its buffer, and makes its plan."""

from __future__ import annotations

import struct
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from isoshade import ir
from isoshade.api.buffer import Buffer
from isoshade.api.data.arrays import Array, as_array
from isoshade.api.geometry import DrawCommand, Geometry
from isoshade.api.pipeline import MAX_STRIDE, Pipeline, Variant
from isoshade.api.planning.clamping import clamped_commands, clamped_indices
from isoshade.api.planning.elements import Elements, attribute_type, elements_of, for_each_leaf, leaf_offsets
from isoshade.api.planning.inputs import Bound
from isoshade.backend import Draw
from isoshade.compiler import Implicit, leaves_of
from isoshade.errors import Error, shown
from isoshade.lang.reflection import type_of
from isoshade.operations.numbers import INT_MAX
from isoshade.runtime.plan import DrawPlan
from isoshade.runtime.queue import Queue
from isoshade.runtime.scratch import parts_of

if TYPE_CHECKING:
    from isoshade.api.view import View

_Attributes = dict[ir.Variable, Elements]


class _Counts(NamedTuple):
    """For an indirect draw, the most that any of its commands may ask for."""

    vertices: int
    instances: int


class Planned(NamedTuple):
    plan: DrawPlan | None  # None if there is nothing to draw
    lasting: bool = False  # whether it holds for the same arguments again
    vertices: int = 0  # that the attributes have


def plan_draw(view: View, pipeline: Pipeline, geometry: object, inputs: dict[str, Any]) -> Planned:
    queue, linked, surfaces = view._queue, pipeline._inputs.linked, view._surfaces()
    queue.losses.check("this target", *surfaces.images)
    shape = _as_geometry(geometry)
    types = {v: attribute_type(linked, v, inputs[v.name]) for v in linked.attributes}
    attributes = {v: elements_of(queue, inputs[v.name], types[v], f"`{v.name}`", True) for v in types}
    bound = pipeline._inputs.bind(inputs, surfaces.images)
    indices = None if shape.indices is None else _indices(queue, shape.indices)
    commands = None if shape.indirect is None else _commands(queue, shape.indirect)
    _check_buffers(attributes, indices, bound, linked.written)
    counts = _counts(shape, attributes, indices)
    variant = Variant(
        surfaces.layout,
        surfaces.names,
        bound.variant,
        tuple([source for v, each in attributes.items() for source in for_each_leaf(each.sources, v.type)]),
        tuple([each.stride for v, each in attributes.items() for _ in leaves_of(v.type)]),
        tuple([ir.size_of(leaf) for type in types.values() for _, leaf in leaves_of(type)]),
        surfaces.layout.samples > 1
        and view._scissor != view._viewport
        and "scissor_in_shader" in queue.abilities.info.needed_workarounds,
    )
    handle = pipeline._handle(variant)
    if 0 in counts or (commands and not commands.length):
        return Planned(None)
    vertices = min((each.length for v, each in attributes.items() if not v.per_instance), default=INT_MAX)
    unchecked = indices is not None and not check_indices(indices.holder, vertices)
    if 0 in view._scissor[2:]:
        return Planned(None)
    # From here on scratch memory is taken, so nothing may flush. The commands go first, as they may have to.
    indirect = clamped_commands(view.device, commands, *counts) if commands else None
    index_range = None
    if indices:
        index_range = (
            clamped_indices(view.device, indices, vertices)
            if unchecked
            else indices.range(queue, bool(indirect))
        )
    ranges = tuple(
        [leaf for v, each in attributes.items() for leaf in parts_of(each.range(queue), leaf_offsets(v.type))]
    )
    bindings = pipeline._inputs.bindings(bound)
    facts = pipeline._inputs.facts({**bound.facts, ("", Implicit.TARGET_HEIGHT): surfaces.height})
    if variant.scissored:
        x, y, width, height = view._scissor
        facts += struct.pack("=4i", x, y, x + width, y + height)
    rects = view._viewport, view._scissor
    plan = DrawPlan(
        surfaces.owner.handle,
        (None,) * len(surfaces.layout.colors),
        Draw(handle, bindings, ranges, *counts, shape.first, index_range, indirect, *rects),
        facts,
        variant if pipeline._mergeable and counts.instances == 1 and not indirect else None,
        bool(linked.written),
    )
    filled = all(each.length for each in (*attributes.values(), *bound.buffers.values()))
    return Planned(plan, filled and not (indirect or unchecked), vertices)


def _as_geometry(geometry: Any) -> Geometry:
    if isinstance(geometry, Geometry):
        return geometry
    if geometry is not None and not isinstance(geometry, int | np.integer):
        raise Error(f"the geometry must be a vertex count or an `iso.Geometry`, not {shown(geometry)}")
    return Geometry(None if geometry is None else int(geometry))


def _indices(queue: Queue, given: object) -> Elements:
    value = given if isinstance(given, Buffer) else as_array(given, "`indices`")
    return elements_of(queue, value, ir.UINT, "`indices`", False)


def _commands(queue: Queue, given: object) -> Elements:
    queue.abilities.require("indirect", "an indirect draw")
    return elements_of(queue, given, type_of(DrawCommand), "`indirect`", False)


def _check_buffers(
    attributes: _Attributes, indices: Elements | None, bound: Bound, written: frozenset[str]
) -> None:
    for variable, elements in attributes.items():
        if elements.stride > MAX_STRIDE:
            raise Error(
                f"each element of `{variable.name}` is {elements.stride} bytes; the limit is {MAX_STRIDE}"
            )
    fetched = [each.holder for each in (*attributes.values(), indices) if each]
    for name in written & bound.buffers.keys():
        if any(bound.buffers[name].holder is holder for holder in fetched):
            raise Error(
                f"this draw stores to `{name}` while it fetches vertices from it; use a second buffer"
            )


def _counts(shape: Geometry, attributes: _Attributes, indices: Elements | None) -> _Counts:
    per_vertex = {v.name: each.length for v, each in attributes.items() if not v.per_instance}
    per_instance = {v.name: each.length for v, each in attributes.items() if v.per_instance}
    if indices:
        per_vertex = {"indices": indices.length}
    if shape.indirect is not None:
        return _Counts(min(per_vertex.values(), default=INT_MAX), min(per_instance.values(), default=INT_MAX))
    if shape.vertices is None and not per_vertex:
        raise Error("with no attributes to count, a draw needs the number of vertices: `draw(pipeline, 3)`")
    return _Counts(
        _count(shape.vertices, shape.first, per_vertex, "vertices"),
        _count(shape.instances, 0, per_instance, "instances")
        if per_instance or shape.instances is not None
        else 1,
    )


def _count(asked: int | None, first: int, lengths: dict[str, int], what: str) -> int:
    if asked is None and len(set(lengths.values())) > 1:
        listed = ", ".join(f"`{name}` has {length}" for name, length in lengths.items())
        raise Error(
            f"the attributes differ in length ({listed}); make them equal, or give the number of {what}"
        )
    count = max(min(lengths.values()) - first, 0) if asked is None else asked
    for name, length in lengths.items():
        if first + count > length:
            raise Error(f"the draw needs {first + count:,} {what}, but `{name}` has {length:,}")
    if first + count > INT_MAX:
        raise Error(f"the draw needs {first + count:,} {what}; the limit is {INT_MAX:,}")
    return count


def check_indices(holder: Buffer | Array, vertices: int) -> bool:
    """Refuses an index with no vertex. False if a shader wrote them, so that the device must clamp them."""
    if not isinstance(holder, Buffer):
        least, most = 0, int(holder.view(np.uint32).max())
    elif holder._shader_wrote and vertices:
        return False
    else:
        least, most = holder._bounds()
    if least < 0 or most >= vertices:
        raise Error(
            f"`indices` holds {least if least < 0 else most}, but the attributes have {vertices:,} vertices"
        )
    return True
