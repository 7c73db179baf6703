"""Structs, with annotations left as text."""

from __future__ import annotations

import pickle
import subprocess
import sys
import threading
from typing import Annotated, ClassVar

import pytest

import isoshade as iso
from isoshade import ir, uint, vec2, vec3
from isoshade.lang.reflection import annotations_of, class_of, defaults_of, fields_of, type_of


@iso.struct
class Body:
    UP: ClassVar[vec3] = vec3(0, 1, 0)

    shape: Sphere  # defined below
    velocity: vec3 = vec3(0)
    seed: uint = 1

    @property
    def height(self):
        return iso.dot(self.shape.centre, self.UP)


@iso.struct
class Sphere:
    centre: vec3
    radius: float


def test_fields_convert_what_they_are_given():
    body = Body(Sphere((1, 2, 3), 2), seed=5)
    body.seed = 2**32 - 1
    assert repr(body.shape) == "Sphere(centre=vec3(1.0, 2.0, 3.0), radius=2.0)"
    assert (body.seed + 1, body.height) == (0, 2)
    assert pickle.loads(pickle.dumps(body)) == body


def test_wrong_stores():
    with pytest.raises(iso.Error, match=r"`Sphere\.centre`: expected vec3, but found vec2"):
        Sphere(vec2(0), 1)
    with pytest.raises(AttributeError, match="no field `center`"):
        Sphere(vec3(0), 1).center = vec3(1)


def test_a_struct_shares_its_arguments_but_not_its_defaults_or_copies():
    sphere = Sphere(vec3(0), 1)
    first, second = Body(sphere), Body(sphere)
    twin = iso.copy(first)
    first.velocity.x = first.shape.centre.x = 7
    assert (second.velocity.x, second.shape.centre.x, twin.shape.centre.x) == (0, 7, 0)
    assert defaults_of(Body) == {"velocity": vec3(0), "seed": 1}


def test_a_copy_of_a_repeated_element_has_separate_elements():
    row = iso.copy([vec2(0)] * 2)
    row[0].x = 1
    assert row == [vec2(1, 0), vec2(0)]


def make_trail(count):
    @iso.struct
    class Point:
        at: vec2

    @iso.struct
    class Trail:
        points: Annotated[list[Point], iso.Length(count)]

        def first(self, other: Trail) -> Point:
            return self.points[0]

    return Point, Trail


def test_local_structs_keep_their_own_scope_and_class():
    (point, short), (other_point, long) = make_trail(2), make_trail(5)
    assert type_of(short).fields == (("points", ir.Array(type_of(point), 2)),)
    assert type_of(long).fields[0][1].length == 5
    assert type_of(point) == type_of(other_point)
    assert (class_of(type_of(point)), class_of(type_of(other_point))) == (point, other_point)
    assert annotations_of(long.first) == {"other": long, "return": other_point}


def test_inherited_fields_come_first():
    @iso.struct
    class Ball(Sphere):
        bounce: float

    assert list(fields_of(Ball)) == ["centre", "radius", "bounce"]
    assert Ball(vec3(0), 1, 2).bounce == 2


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({}, "has no fields"),
        ({"__annotations__": {"x": "str"}}, r"`Wrong\.x`: `str` is not a type"),
        ({"__annotations__": {"x": "Missing"}}, "annotation of `x` in `Wrong`: name 'Missing'"),
        ({"__annotations__": {"x": "tuple[Wrong, int]"}}, "cannot contain itself"),
        ({"__annotations__": {"x": "iso.Texture2D"}}, "is a resource"),
        ({"__annotations__": {"x": "int", "y": "int"}, "x": 0}, "cannot be a struct: non-default"),
        ({"__annotations__": {"x": "int"}, "__post_init__": print}, "cannot define `__post_init__`"),
    ],
)
def test_wrong_structs(members, message):
    with pytest.raises(iso.ShaderError, match=message):
        type_of(iso.struct(type("Wrong", (), members)))


@pytest.mark.needs("extras")
def test_a_struct_travels_by_value_without_its_module():
    import cloudpickle

    module = {"iso": iso, "unpicklable": threading.Lock(), "__name__": "__main__"}
    exec("@iso.struct\nclass Sent:\n    at: iso.Position\n    tint: iso.vec3 = iso.vec3(1)", module)
    type_of(module["Sent"])
    receiver = (
        "import pickle, sys; from isoshade.lang.reflection import *; sent = pickle.load(sys.stdin.buffer);"
        "print(sent((1, 2, 3, 4)).at, defaults_of(sent), class_of(type_of(sent)) is sent, end='')"
    )
    answer = subprocess.check_output(
        [sys.executable, "-c", receiver], input=cloudpickle.dumps(module["Sent"])
    )
    assert answer == b"vec4(1.0, 2.0, 3.0, 4.0) {'tint': vec3(1.0, 1.0, 1.0)} True"
