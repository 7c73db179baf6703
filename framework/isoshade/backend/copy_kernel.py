"""A kernel that copies or fills by address, for a device that is slow to turn from kernels to copies."""

from struct import Struct

from isoshade import ir
from isoshade.backend.specs import Program
from isoshade.ir.build import components, element, load, primitive

GROUP = 256
UNIFORMS = Struct("QQIi")  # the destination's address, the source's, the word to fill with, and the count


def program(fills: bool, type: ir.Type) -> Program:
    """One invocation for each element: `if at < count: destination[at] = word if fills else source[at]`."""
    into = ir.Variable("into", ir.UINT64, ir.Space.UNIFORM, offset=0)
    out_of = ir.Variable("out_of", ir.UINT64, ir.Space.UNIFORM, offset=8)
    word = ir.Variable("word", ir.UINT, ir.Space.UNIFORM, offset=16)
    count = ir.Variable("count", ir.INT, ir.Space.UNIFORM, offset=20)
    group = ir.Variable("group", ir.Vector(ir.INT, 3), ir.Space.INPUT, builtin=ir.Builtin.GROUP_ID)
    local = ir.Variable("local", ir.Vector(ir.INT, 3), ir.Space.INPUT, builtin=ir.Builtin.LOCAL_ID)
    destination = ir.Variable(
        "destination", ir.Array(type, None), ir.Space.STORAGE, address=into, written=True
    )
    source = ir.Variable("source", ir.Array(type, None), ir.Space.STORAGE, address=out_of)
    at = primitive("add", primitive("mul", components(load(group), 0), GROUP), components(load(local), 0))
    value: ir.Expression = element(load(source), at)
    if fills:
        value = load(word) if type is ir.UINT else ir.Construct(type, (load(word),))
    store = ir.Assign(element(load(destination), at), value)
    name = "fill" if fills else "copy"
    entry = ir.Function(name, (), None, (ir.If(primitive("lt", at, load(count)), (store,)),))
    variables = into, out_of, word, count, group, local, destination, source
    return Program((ir.Module(name, "compute", variables, entry, (GROUP, 1, 1)),), UNIFORMS.size, (), (), ())
