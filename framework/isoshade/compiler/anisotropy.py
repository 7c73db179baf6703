"""Anisotropic filtering, as several plain samples. No specification fixes a driver's own, and they differ."""

from collections.abc import Callable

from isoshade import ir
from isoshade.ir import FLOAT, Expression, Function, Variable
from isoshade.ir.build import cast, component, constant, gathered, load, primitive

_VEC2, _VEC4 = ir.Vector(FLOAT, 2), ir.Vector(FLOAT, 4)


def anisotropic(
    name: str,
    at_type: ir.Type,
    size: Expression,
    most: int,
    sample: Callable[[Expression, Expression], Expression],
) -> Function:
    """`(at, d(at)/dx, d(at)/dy, bias) -> colour`, given `sample(at, level)`.

    The longer side of the pixel's footprint is cut into pieces as long as its shorter side, and each is
    sampled at its middle. The last piece is a part of one, so the colour never jumps as the count changes.
    """
    at, bias = Variable("at", at_type), Variable("bias", FLOAT)
    across, down = Variable("across", _VEC2), Variable("down", _VEC2)
    body: list[ir.Statement] = []

    def let(name: str, value: Expression, block: list[ir.Statement] = body) -> Expression:
        local = load(Variable(name, value.type))
        block.append(ir.Assign(local, value))
        return local

    def in_texels(gradient: Variable) -> Expression:
        side = let("side", primitive("mul", load(gradient), cast("convert", size, FLOAT)))
        squares = primitive("mul", side, side)
        return let(
            "length", primitive("sqrt", primitive("add", component(squares, 0), component(squares, 1)))
        )

    wide, high = in_texels(across), in_texels(down)
    longer = let("longer", primitive("max", primitive("max", wide, high), 2.0**-20))
    axis = let("axis", load(down))
    body.append(ir.If(primitive("gt", wide, high), (ir.Assign(axis, load(across)),)))
    ratio = primitive("div", longer, primitive("max", primitive("min", wide, high), 1))
    count = let("count", primitive("min", primitive("max", ratio, 1), most))
    level = let(
        "level", primitive("add", primitive("rough_log2", primitive("div", longer, count)), load(bias))
    )
    total, done = let("total", constant(_VEC4, 0)), let("done", constant(FLOAT, 0))

    piece: list[ir.Statement] = []
    length = let("piece", primitive("min", primitive("sub", count, done), 1), piece)
    middle = primitive("div", primitive("add", done, primitive("mul", length, 0.5)), count)
    along = let("along", primitive("sub", middle, 0.5), piece)
    offset: list[ir.Expression] = [primitive("mul", component(axis, n), along) for n in (0, 1)]
    moved = primitive("add", load(at), gathered([*offset, constant(FLOAT, 0)][: ir.size_of(at_type)]))
    weight = ir.Construct(_VEC4, (primitive("div", length, count),))
    piece.append(ir.Assign(total, primitive("add", total, primitive("mul", sample(moved, level), weight))))
    step = ir.Assign(done, primitive("add", done, 1))
    body += ir.Loop(primitive("lt", done, count), tuple(piece), (step,), most_rounds=most), ir.Return(total)
    return Function(name, (at, across, down, bias), _VEC4, tuple(body))
