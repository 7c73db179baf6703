"""Helpers, closures and structs mean what CPython says."""

# ruff: noqa: B008, B023, E731
import dataclasses
import functools
from types import SimpleNamespace
from typing import Annotated

import isoshade as iso
from isoshade import GenFloat, mat2, vec2, vec3
from support.python_judge import Programs, check, define

programs = Programs()
on = programs.on


def double(x):
    return x + x


def square(x: GenFloat) -> GenFloat:
    return x * x


@on(1.5)
def one_helper_two_types(x):
    return double(x), double(vec3(x)), double(int(x)), double((x,)), square(x), square(vec2(x, 2))


first_scale = define("def scale(x):\n    return x * 2\n", "first.py")["scale"]
second_scale = define("def scale(x):\n    return x * 3\n", "second.py")["scale"]


@on(1.5)
def two_helpers_of_one_name(x):
    return first_scale(x), second_scale(x)


def affine(x, /, scale=2, *, shift=vec2(1, 2), limit=None):
    if limit is None:
        limit = 100.0
    return iso.min(x * scale + shift, limit)


def gather(first, *rest, **named):
    return first + sum(rest) + affine(first, **named).x


@on(1.5)
def default_and_keyword_arguments(x):
    defaults = affine(x), affine(x, 3), affine(x, limit=x, scale=x)
    return defaults, gather(x), gather(x, 1, x, scale=x), gather(*vec2(x, 2)), iso.mix(x, 3, 0.5)


def grow(x: float) -> float:
    x += 0.5
    return 1 if x > 2 else x


def split(x) -> tuple[float, int]:
    if x < 0:
        return 0, -1
    return x % 1, int(x)


@on(-1, 1, 3)
def ints_widen_in_arguments_and_results(n):
    fraction, whole = split(n + 0.25)
    return grow(n), grow(1), fraction, whole


def make_shading(mode, bands):
    def shade(x):
        if mode == "toon":
            return round(x * bands) / bands
        if mode is None:
            return vec2(x)
        raise ValueError(mode)

    return shade


toon, flat = make_shading("toon", 4), make_shading(None, 0)


@on(0.3, 0.9)
def constant_conditions_drop_dead_branches(x):
    return toon(x), flat(x), make_shading("toon", x * 10)(x)


def twice(function, x):
    return function(function(x))


def compose(outer, inner):
    return lambda x: outer(inner(x))


def union(a, b):
    return lambda x: min(a(x), b(x))


@on(1.5, -3.0)
def functions_as_arguments(x):
    offset = x + 1
    nested = twice(lambda y: twice(lambda z: z + offset * y, y), x)
    shape = union(union(abs, double), compose(double, lambda y: y - offset))
    return twice(double, x), nested, shape(x)


@on(2.0)
def closures_bind_late(x):
    k = 1.0

    def scaled(y, fixed=k):
        return y * k + fixed

    before = scaled(x)
    for _ in range(2):
        k += scaled(x)
    late = [lambda: i * x for i in range(3)]
    early = [lambda i=i: i * x for i in range(3)]
    return before, scaled(x), [f() for f in late], [f() for f in early]


def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs) + 1

    return wrapper


@logged
def decorated(x, y=1):
    return x * y


class Material:
    def __init__(self, gain):
        self.gain = gain

    def apply(self, x):
        return x * self.gain

    def __call__(self, x):
        return self.apply(x) + 1


GLOSS, SETTINGS, TABLE = Material(3), SimpleNamespace(steps=2), {"a": 1.5, "b": 2}
halve = functools.partial(decorated, y=0.5)
pair = lambda x: x + 1, lambda x: x - 1
curried = lambda x: lambda y: x - y


@on(2.0)
def other_callables(x):
    settings = SETTINGS.steps, TABLE["a"], TABLE.get("c", 7), sum(TABLE.values())
    return (
        decorated(x, y=x),
        halve(x),
        GLOSS.apply(x),
        GLOSS(x),
        pair[0](x),
        pair[1](x),
        curried(x)(5),
        settings,
    )


def components(x):
    return 1 if isinstance(x, (int, float)) else len(x)


@on(1.0)
def generic_helpers(x):
    return components(x), components(vec3(x)), components([x, x]), isinstance(vec2(x), vec2 | vec3)


def brightest(value):
    return value if isinstance(value, (int, float)) else max(brightest(part) for part in value)


@on(1.0)
def a_helper_may_call_itself_on_other_types(x):
    return brightest((x, [vec2(x, 3), vec2(2)]))


@iso.struct
class Ray:
    origin: vec3
    direction: vec3 = vec3(0, 0, 1)

    def at(self, t: float = 1) -> vec3:
        return self.origin + t * self.direction

    @property
    def back(self) -> "Ray":
        return Ray(self.origin, -self.direction)

    @staticmethod
    def up(height):
        return Ray(vec3(0, height, 0))

    @classmethod
    def still(cls):
        return cls(direction=vec3(0), origin=vec3(1))


@iso.struct
class Hit:
    ray: Ray
    times: Annotated[list[float], iso.Length(2)]
    span: tuple[int, int]
    basis: mat2
    inside: bool = False


@on(2)
def structs(n):
    ray = Ray.up(n)
    ray.direction.x = 1
    hit = Hit(ray.back, [n, 3], (n, 1), mat2(n))
    hit.times[1] += 1
    hit.basis[0].y = 4
    hit.ray.direction = hit.ray.direction * 2
    return hit, ray.at(n), hit.ray.at(), Ray.still(), Ray.up(n) == Ray.up(2), hit.span == (2, 1)


def tilted(ray):
    ray = Ray.up(ray.origin.y * 2)
    return ray.origin.y + 1


@on(2.0)
def a_struct_made_from_its_own_part(x):
    ray = Ray.up(x)
    ray = Ray.up(ray.origin.y)
    return ray.origin.y * 3 + tilted(ray)


@on(2.0)
def replacing_fields(x):
    return dataclasses.replace(Ray.up(x), direction=vec3(x)), dataclasses.replace(Ray.still())


@iso.struct
class Complex:
    re: float
    im: float

    def __add__(self, other):
        return Complex(self.re + other.re, self.im + other.im)

    def __rmul__(self, k):
        return Complex(self.re * k, self.im * k)

    def __neg__(self):
        return -1 * self

    def __eq__(self, other):
        return self.re == other.re

    def __bool__(self):
        return self.re != 0


@on(0.0, 1.0)
def special_methods(x):
    z = Complex(x, 2)
    z += 2 * z
    truths = 1 if z else 0, not z, bool(z), any([z])
    return -z, z == Complex(3, 0), z != Complex(3, 0), [z] == [Complex(0, 9)], truths


@on(0.5)
def a_long_sum_of_structs(x):
    return sum([Complex(x, k) for k in range(100)], Complex(0, 0))


def twin(gain):
    @iso.struct
    class Twin:
        x: float

        def value(self):
            return self.x * gain

    return Twin


Left, Right = twin(2), twin(3)


def value_of(thing):
    return thing.value()


@on(1.5)
def two_structs_of_one_shape(x):
    return value_of(Left(x)), value_of(Right(x)), value_of(iso.select(x > 1, Right(x), Right(0)))


@programs.each()
def test_agrees_with_cpython(function, rows, device):
    check(function, rows, device)
