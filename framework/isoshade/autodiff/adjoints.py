"""A value's adjoint is the derivative of the final result by that value.

It has the value's own type, and is zero in every part that is not a float.
"""

from isoshade import ir
from isoshade.ir.build import constant, element, load, part, primitive


def holds_floats(type: ir.Type) -> bool:
    if isinstance(type, ir.Array):
        return holds_floats(type.element)
    return type is ir.FLOAT or any(map(holds_floats, ir.parts_of(type)))


def increment(counter: ir.Expression, step: int = 1) -> ir.Assign:
    return ir.Assign(counter, primitive("add", counter, step))


def accumulate(place: ir.Expression, amount: ir.Expression) -> list[ir.Statement]:
    """Statements that add the floats of `amount` to those of `place`."""
    type = place.type
    if not holds_floats(type):
        return []
    if isinstance(type, ir.Scalar | ir.Vector):
        return [ir.Assign(place, primitive("add", place, amount))]
    if isinstance(type, ir.Array):
        assert type.length
        at = load(ir.Variable("at", ir.INT))
        body = tuple(accumulate(element(place, at), element(amount, at)))
        loop = ir.Loop(primitive("lt", at, type.length), body, (increment(at),))
        return [ir.Assign(at, constant(ir.INT, 0)), loop]
    numbers = range(len(ir.parts_of(type)))
    return [each for number in numbers for each in accumulate(part(place, number), part(amount, number))]
