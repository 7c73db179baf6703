"""Draws again with a generated fragment stage, which only writes down the inputs that it is given."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from isoshade import ir
from isoshade.api import Pipeline, Target, Texture
from isoshade.api.calls.draws import PipelineCore, new_pipeline
from isoshade.api.data.arrays import Array, dtype_of
from isoshade.api.view import View
from isoshade.debug.quads import Quad
from isoshade.ir import FLOAT, INT, Builtin, Space, Variable
from isoshade.ir.build import components, constant, element, load, part
from isoshade.lang.reflection.coercion import coerce_to
from isoshade.operations import apply, convert

_VEC2, _VEC4 = ir.Vector(FLOAT, 2), ir.Vector(FLOAT, 4)
# No parameter of a user's can have these names.
_RECORDS, _COUNT, _CENTRE = "debug records", "debug count", "debug centre"
_USUAL_FRAGMENTS = 64


def inputs_of(pipeline: PipelineCore) -> list[Variable]:
    """The fragment stage's varyings and built-in inputs. `FragCoord` is always among them."""
    inputs = [each for each in pipeline.linked.modules[1].variables if each.space is Space.INPUT]
    if all(each.builtin is not Builtin.FRAG_COORD for each in inputs):
        inputs.append(Variable("frag_coord", _VEC4, Space.INPUT, builtin=Builtin.FRAG_COORD))
    return inputs


def capture(
    view: View,
    pipeline: PipelineCore,
    probes: dict[PipelineCore, Pipeline],
    geometry: Any,
    given: dict[str, Any],
) -> list[Quad]:
    """The fragments of a draw through a view of one pixel. The target is left as it is."""
    device, linked, inputs = view.device, pipeline.linked, inputs_of(pipeline)
    record = ir.Struct("Inputs", tuple((f"input{n}", each.type) for n, each in enumerate(inputs)))
    if pipeline not in probes:
        probes[pipeline] = Pipeline(device, _probe(pipeline, inputs, record))
    probe, (x, y, _, _), target = probes[pipeline], view.core.scissor, view.core.target
    y_up = linked.gl_clip_space and target.form.is_framebuffer
    centre = x + 0.5, target.size[1] - y - 0.5 if y_up else y + 0.5
    wanted = {name: given[name] for name in probe.core.linked.inputs.keys() & given.keys()}
    room, found = 0, _USUAL_FRAGMENTS
    while found > room:
        room = found
        count, records = device.buffer([0]), device.buffer(np.zeros(3 * room, dtype_of(record)))
        with _restored([wanted[name] for name in probe.core.linked.written & wanted.keys()]):
            view.draw(probe, geometry, **wanted, **{_RECORDS: records, _COUNT: count, _CENTRE: centre})
        found = int(count.read()[0])
    # A quad starts at even coordinates, so the neighbours of an odd pixel come before it.
    steps = -1 if x % 2 else 1, -1 if y % 2 != y_up else 1
    return [_quad(record, rows, steps) for rows in records.read().reshape(-1, 3)[:found]]


@contextmanager
def _restored(stored_to: list[Any]) -> Iterator[None]:
    """Undoes the stores of a vertex stage, which the real draw is about to make again."""
    resources = [
        Texture(each.device, each.core.as_texture()) if isinstance(each, Target) else each
        for each in stored_to
    ]
    writes = [write for resource in resources for write in _writes_of_contents(resource)]
    yield
    for write in writes:
        write()


def _writes_of_contents(resource: Any) -> list[Callable[[], None]]:
    """Writing a texture's level 0 remakes its mipmaps, so the other levels are put back after it."""
    if not isinstance(resource, Texture):
        return [partial(resource.write, resource.read())]
    return [partial(resource.write, resource.read(level), level=level) for level in range(resource.levels)]


def _probe(pipeline: PipelineCore, inputs: list[Variable], record: ir.Struct) -> PipelineCore:
    """Each fragment adds three records: its inputs, and their derivatives along x and y."""
    linked, state = pipeline.linked, pipeline.state
    records = Variable(_RECORDS, ir.Array(record, None), Space.STORAGE)
    count = Variable(_COUNT, ir.Array(INT, None), Space.STORAGE)
    centre = Variable(_CENTRE, _VEC2, Space.UNIFORM)
    slot, rows = Variable("slot", INT), [Variable("row", record) for _ in range(3)]
    body: list[ir.Statement] = [
        ir.Assign(load(row), ir.Construct(record, tuple(_derived(name, load(each)) for each in inputs)))
        for row, name in zip(rows, (None, "dfdx", "dfdy"), strict=True)
    ]
    first = apply("mul", load(slot), constant(INT, 3))
    append = [
        ir.Assign(element(load(records), apply("add", first, constant(INT, number))), load(row))
        for number, row in enumerate(rows)
    ]
    take_slot = ir.Atomic("add", element(load(count), constant(INT, 0)), (constant(INT, 1),), slot)
    # Some drivers let a multisampled scissor leak into the next pixel.
    coord = next(load(each) for each in inputs if each.builtin is Builtin.FRAG_COORD)
    pixels = (convert(each, INT) for each in (components(coord, 0, 1), load(centre)))
    body.append(ir.If(apply("equals", *pixels), (take_slot, *append)))
    fragment = replace(
        linked.modules[1],
        variables=(*inputs, records, count, centre),
        entry=ir.Function("record_inputs", (), None, tuple(body)),
    )
    return new_pipeline(
        pipeline.queue,
        ir.Prebuilt(linked.modules[0]),
        ir.Prebuilt(fragment),
        state._replace(depth_test=state.depth_test and "always", depth_write=False, stencil=None),
        "gl" if linked.gl_clip_space else "vulkan",
        exact=True,
    )


def _derived(derivative: str | None, value: ir.Expression) -> ir.Expression:
    """The derivative of every float in a value, with its other parts as they are."""
    if derivative is None:
        return value
    if isinstance(value.type, ir.Scalar | ir.Vector):
        return apply(derivative, value) if ir.scalar_of(value.type) is FLOAT else value
    parts = [_derived(derivative, part(value, number)) for number in range(len(ir.parts_of(value.type)))]
    return ir.Construct(value.type, tuple(parts))


def _quad(record: ir.Struct, rows: Array, steps: tuple[int, int]) -> Quad:
    own, along_x, along_y = rows

    def lane(x: int, y: int) -> list[Any]:
        return [
            coerce_to(_moved(own[name], [(along_x[name], x), (along_y[name], y)]), type)
            for name, type in record.fields
        ]

    return Quad([lane(x, y) for y in (0, steps[1]) for x in (0, steps[0])], steps)


def _moved(value: Any, changes: list[tuple[Any, int]]) -> Any:
    """A value some pixels away. It is kept in float64, so that differences give back the derivatives."""
    if value.dtype.names and value.ndim:
        return [_moved(each, [(change[n], step) for change, step in changes]) for n, each in enumerate(value)]
    if value.dtype.names:
        return {
            name: _moved(value[name], [(change[name], step) for change, step in changes])
            for name in value.dtype.names
        }
    if value.dtype.kind != "f":
        return value
    return sum((change * np.float64(step) for change, step in changes if step), value.astype(np.float64))
