"""Short ways to write IR by hand. Where an expression is wanted, a variable or a number will do."""

import numpy as np

from isoshade import ir
from isoshade.ir import BOOL, FLOAT, INT, UINT, Space

VEC2, VEC3, VEC4 = (ir.Vector(FLOAT, size) for size in (2, 3, 4))
IVEC2, IVEC3, IVEC4 = (ir.Vector(INT, size) for size in (2, 3, 4))
BREAK, CONTINUE, DISCARD = map(ir.Jump, ("break", "continue", "discard"))

_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")


def expression(value):
    if isinstance(value, ir.Variable):
        return ir.Load(value.type, value)
    if isinstance(value, float):
        return ir.Constant(FLOAT, float(np.float32(value)))
    if isinstance(value, int):
        return ir.Constant(BOOL if isinstance(value, bool) else INT, value)
    return value


def each(values):
    return tuple(map(expression, values))


def uint(value):
    return ir.Constant(UINT, value)


def op(name, *arguments, type=None):
    arguments = each(arguments)
    last = arguments[-1].type
    if name in _COMPARISONS or name == "highest_bit":
        last = ir.shaped(BOOL if name in _COMPARISONS else INT, ir.size_of(last))
    return ir.Operation(type or (BOOL if name in ("any", "all") else last), name, arguments)


def make(type, *arguments):
    return ir.Construct(type, each(arguments))


def swizzle(base, letters):
    base = expression(base)
    return ir.Swizzle(ir.shaped(base.type.scalar, len(letters)), base, tuple(map("xyzw".index, letters)))


def index(base, number):
    base = expression(base)
    part = base.type.element if isinstance(base.type, ir.Array) else ir.parts_of(base.type)[0]
    return ir.Index(part, base, expression(number))


def field(base, number):
    base = expression(base)
    return ir.Field(base.type.fields[number][1], base, number)


def call(function, *arguments):
    return ir.Call(function.result, function, each(arguments))


def assign(place, value):
    return ir.Assign(expression(place), expression(value))


def when(condition, then, otherwise=()):
    return ir.If(expression(condition), tuple(then), tuple(otherwise))


def loop(condition, body, step=()):
    return ir.Loop(expression(condition), tuple(body), tuple(step))


def count(counter, stop, body):
    """The two statements of `for counter in range(stop)`."""
    return assign(counter, 0), loop(op("lt", counter, stop), body, [assign(counter, op("add", counter, 1))])


def give(value=None):
    return ir.Return(expression(value))


def function(name, parameters, result, *body):
    return ir.Function(name, tuple(parameters), result, body)


def local(name, type):
    return ir.Variable(name, type)


def buffer(name, element, binding=1, written=True):
    return ir.Variable(name, ir.Array(element, None), Space.STORAGE, binding=binding, written=written)


def uniform(name, type, offset=0):
    return ir.Variable(name, type, Space.UNIFORM, offset=offset)


def module(stage, *body, variables=None):
    """A module that lists `variables`, or else all those that `body` mentions."""
    if variables is None:
        mentioned = (getattr(node, "variable", None) for node in ir.walk(*body, calls=True))
        variables = dict.fromkeys(each for each in mentioned if each and each.space is not Space.LOCAL)
    workgroup = (1, 1, 1) if stage == "compute" else None
    return ir.Module("shader", stage, tuple(variables), function("shader", (), None, *body), workgroup)
