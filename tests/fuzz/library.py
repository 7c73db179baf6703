"""What every random program may use."""

import math  # noqa: F401
from enum import IntEnum
from typing import Annotated

import isoshade as iso
from isoshade import bvec2, ivec2, ivec4, mat2, mat3x2, uint, uvec2, vec2, vec3, vec4  # noqa: F401


class Mode(IntEnum):
    OFF = 0
    ON = 2


@iso.struct
class Point:
    at: vec2
    weight: float = 0.5
    count: int = 1

    @property
    def height(self):
        return self.at.y + self.weight

    def moved(self, by, times=1):
        return Point(self.at + by, self.weight, self.count + times)

    def place(self):
        return self.at

    def __add__(self, other):
        return Point(self.at + other.at, other.weight, self.count - other.count)


@iso.struct
class Body:
    centre: Point
    path: Annotated[list[vec2], iso.Length(2)]


PRIMES = (2, 3, 5, 7)
CORNERS = (vec2(0, 1), vec2(-1.5, 2), vec2(0.25, -3))
ORIGIN = Point(vec2(1, -0.5), 2, -3)


def same(value):
    return value


def either(first, second, *, take_first):
    if take_first:
        return first
    return second


def twice(function, value):
    return function(function(value))


def adder(amount):
    return lambda value: value + amount


def tick(cells, at):
    cells[at] += 1
    return cells[at]


def exchange(cells, at, value):
    old, cells[at] = cells[at], value
    return old


def nudge(points, at):
    points[at].at.x += 1
    return points[at].count
