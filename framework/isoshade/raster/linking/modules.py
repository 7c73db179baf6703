"""From library code to a program for the compute driver."""

from collections.abc import Callable, Sequence

from isoshade import ir
from isoshade.backend import Program
from isoshade.compiler import Expander
from isoshade.frontend.python.library import compile_library
from isoshade.raster.kernels.uniforms import UniformBlock


def lowered(function: Callable[..., object], *arguments: object) -> ir.Function:
    """Library code as primitives. Each `ir.Type` among the arguments becomes a parameter."""
    call, given = compile_library(function, *arguments)
    return Expander(lowered=given).function(call)


def program_of(
    entry: ir.Function,
    block: UniformBlock,
    workgroup: tuple[int, int, int],
    buffers: Sequence[ir.Variable] = (),
) -> Program:
    """`buffers` are those that are bound, and not reached by address."""
    used = (node.variable for node in ir.walk(*entry.body, calls=True) if isinstance(node, ir.Load))
    variables = dict.fromkeys([*block.members, *buffers, *(v for v in used if v.space is not ir.Space.LOCAL)])
    module = ir.Module(entry.name, "compute", tuple(variables), entry, workgroup)
    return Program((module,), block.size, tuple(buffers), (), ())
