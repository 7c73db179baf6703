"""Lengths and directions, and derivatives across the picture."""

import math
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial

from isoshade import ir
from isoshade.operations.rows.basic import chain
from isoshade.operations.rows.exponential import inversesqrt, sqrt
from isoshade.operations.rows.logic import choose
from isoshade.operations.table import primitive, row, section
from isoshade.operations.terms import Term, total

section("Geometry and derivatives")

_TO_FLOAT = "float, float -> float | vecN, vecN -> float"


@row(_TO_FLOAT, derivative=lambda _, x, y: (y, x))
def dot(x: Term, y: Term) -> Term:
    """The sum of the components' products, from first to last."""
    product = x * y
    return total(product.parts or [product])


@row("F -> float", derivative=lambda result, x: chain(x, 1 / result))
def length(x: Term) -> Term:
    """`sqrt(dot(x, x))`."""
    return abs(x) if x.type is ir.FLOAT else sqrt(dot(x, x))


@row(
    _TO_FLOAT,
    twins=(math.dist,),
    derivative=lambda result, x, y: (chain(x - y, 1 / result), chain(y - x, 1 / result)),
)
def distance(x: Term, y: Term) -> Term:
    """`length(x - y)`."""
    return length(x - y)


@row("vec3, vec3 -> vec3", derivative="formula")
def cross(x: Term, y: Term) -> Term:
    """The cross product."""
    return x.join(x.type, [x[i] * y[j] - x[j] * y[i] for i, j in ((1, 2), (2, 0), (0, 1))])


@row("F -> F", derivative="formula")
def normalize(x: Term) -> Term:
    """`x` scaled to length 1. Zero gives NaN."""
    return x * inversesqrt(dot(x, x))


@row("float, float, float -> float | vecN, vecN, vecN -> vecN", derivative="formula")
def faceforward(normal: Term, incident: Term, reference: Term) -> Term:
    """`normal` if `dot(reference, incident) < 0`, else `-normal`."""
    return choose(dot(reference, incident) < 0, normal, -normal)


@row("float, float -> float | vecN, vecN -> vecN", derivative="formula")
def reflect(incident: Term, normal: Term) -> Term:
    """The direction of a ray after it bounces off a surface with a unit `normal`."""
    return incident - 2 * dot(normal, incident) * normal


@row("float, float, float -> float | vecN, vecN, float -> vecN", derivative="formula")
def refract(incident: Term, normal: Term, eta: Term) -> Term:
    """The direction of a unit ray past a surface whose indices have the ratio `eta`; zero if it reflects."""
    cosine = dot(normal, incident)
    k = 1 - eta * eta * (1 - cosine * cosine)
    return choose(k < 0, 0, eta * incident - (eta * cosine + sqrt(k)) * normal)


def _variants(name: str) -> tuple[str, ...]:
    # GLSL lets a coarse derivative be a fine one, which leaves less to the driver.
    return name, f"{name}_fine", f"{name}_coarse"


# Set while a pixel is debugged: a value's derivative along an axis, from the pixel's neighbours.
cpu_derivative: ContextVar[Callable[[int, float], float] | None] = ContextVar("cpu_derivative", default=None)


def _slope_on_cpu(axis: int, x: float) -> float:
    derivative = cpu_derivative.get()
    return derivative(axis, x) if derivative else 0.0


_SLOPE = "The change to the next pixel {}. Fragment stage only; 0 on the CPU, which has no neighbours."
_dfdx, _dfdy = (
    primitive(
        name, "F -> F", partial(_slope_on_cpu, axis), _SLOPE.format(way), _variants(name), fragment_only=True
    )
    for axis, (name, way) in enumerate((("dfdx", "on the right"), ("dfdy", "below")))
)


@row("F -> F", public=_variants("fwidth"), fragment_only=True)
def fwidth(x: Term) -> Term:
    """`abs(dfdx(x)) + abs(dfdy(x))`."""
    return abs(_dfdx(x)) + abs(_dfdy(x))
