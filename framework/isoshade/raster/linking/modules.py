"""From library code to a program for the compute driver."""

import pickle
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

from isoshade import ir
from isoshade.backend import Program, disk_cache
from isoshade.compiler import Expander
from isoshade.errors import Span
from isoshade.frontend.python.library import compile_library
from isoshade.raster.kernels.uniforms import UniformBlock

_MAKERS = [
    Path(__file__).parents[2] / part
    for part in ("ir", "operations", "lang", "frontend/python", "compiler", "backend", "raster")
]


def lowered(function: Callable[..., object], *arguments: object) -> ir.Function:
    """Library code as primitives. Each `ir.Type` among the arguments becomes a parameter."""
    call, given = compile_library(function, *arguments)
    return Expander(lowered=given).function(call)


def cached_program(key: str, link: Callable[[], Program]) -> Program:
    """What `link` gives, which is kept on disk. `key` must tell it from every other."""
    name = f"raster {sys.version} {disk_cache.stamp_of(*_MAKERS)} {key}"
    if stored := disk_cache.get(name):
        program: Program = pickle.loads(stored)
        return program
    with ir.deep_recursion():
        program, file = link(), BytesIO()
    with suppress(RecursionError):  # the deepest shaders are linked each time
        _WithoutSpans(file).dump(program)
        disk_cache.put(name, file.getvalue())
    return program


class _WithoutSpans(pickle.Pickler):
    def reducer_override(self, part: object) -> Any:
        if isinstance(part, Span):
            return type(None), ()
        # A node is made again by its constructor, which is several times as fast as setting its state.
        names = getattr(type(part), "__match_args__", None)
        return (type(part), tuple([getattr(part, name) for name in names])) if names else NotImplemented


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
