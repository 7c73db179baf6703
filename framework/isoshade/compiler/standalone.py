"""Lowers one stage with no pipeline around it, to show its code."""

from collections.abc import Iterator
from itertools import count, repeat

from isoshade import ir
from isoshade.backend import Program
from isoshade.compiler.compute import ComputeVariant, default_workgroup, lower_compute
from isoshade.compiler.graphics import (
    fetch_attributes,
    receive_varying,
    send_varying,
    varying_slots,
    write_colors,
)
from isoshade.compiler.layout import WordFormat, leaves_of
from isoshade.compiler.link import Linked, declared_in
from isoshade.compiler.resources import BoundResources, ResourceVariant
from isoshade.compiler.stage import StageBuilder
from isoshade.errors import ShaderError
from isoshade.ir import Space, Variable

MAX_LOCATIONS = 256  # several times what any driver has

_IMAGE_FORMATS = {ir.FLOAT: "rgba32f", ir.INT: "rgba32i", ir.UINT: "rgba32u"}


def lower_alone(linked: Linked) -> Program:
    """Keeps the locations that the author gave, so that stages compiled apart still meet."""
    [module] = linked.modules
    formats = tuple(_IMAGE_FORMATS[v.type.scalar] for v in linked.images if isinstance(v.type, ir.Image))
    variant = ResourceVariant((WordFormat.DECLARED,) * len(linked.buffers), formats)
    if module.stage == "compute":
        return lower_compute(linked, ComputeVariant(variant, module.workgroup or default_workgroup(1)))
    stage = StageBuilder(module, BoundResources(linked, variant))
    inputs, outputs = declared_in(module, Space.INPUT), declared_in(module, Space.OUTPUT)
    input_locations, output_locations = _locations(inputs), _locations(outputs)
    if module.stage == "vertex":
        fetch_attributes(stage, repeat(WordFormat.DECLARED), input_locations)
        for output in outputs:
            send_varying(stage, output, varying_slots(output, output_locations))
    else:
        for wanted in inputs:
            receive_varying(stage, wanted, varying_slots(wanted, input_locations))
        write_colors(stage, list(output_locations))
    stage.bind_resources()
    return stage.resources.program(stage.finish())


def _locations(variables: list[Variable]) -> Iterator[int]:
    """One for each leaf: as numbered where that is free, and else the lowest that is left."""
    wanted = [
        None if variable.location is None else variable.location + number
        for variable in variables
        for number in range(len(leaves_of(variable.type)))
    ]
    if len(wanted) > MAX_LOCATIONS:
        raise ShaderError(
            f"past the limit of {MAX_LOCATIONS} vectors in a stage's inputs or outputs", variables[-1].span
        )
    free = (location for location in count() if location not in wanted)
    for position, location in enumerate(wanted):
        yield next(free) if location is None or location in wanted[:position] else location
