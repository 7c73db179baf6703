"""Small shaders for testing the host API."""

from typing import Annotated

import isoshade as iso
from isoshade import vec2, vec3, vec4

CORNERS = (vec2(-1, -1), vec2(-1, 3), vec2(3, -1))
COVER = [[-1, -1], [-1, 3], [3, -1]]


@iso.struct
class Colored:
    position: iso.Position
    color: vec4


@iso.vertex
def placed(position: vec2) -> vec4:
    return vec4(position, 0, 1)


@iso.vertex
def colored(position: vec2, color: vec4) -> Colored:
    return Colored(vec4(position, 0, 1), color)


@iso.vertex
def moved(index: iso.VertexIndex, instance: iso.InstanceIndex, place: iso.Uniform[vec3]) -> Colored:
    corner = CORNERS[index]
    return Colored(vec4(corner * place.z + place.xy, 0, 1), vec4(corner, 1 - instance, 1))


@iso.fragment
def interpolated(v: Colored) -> vec4:
    return v.color


@iso.fragment
def tinted(v: Colored, tint: iso.Uniform[vec4]) -> vec4:
    return v.color * tint


@iso.fragment
def solid(color: iso.Uniform[vec4]) -> vec4:
    return color


@iso.fragment
def white() -> vec4:
    return vec4(1)


@iso.fragment
def looked_up(uv: vec2, image: iso.Texture2D) -> vec4:
    return image.sample(uv)


@iso.compute
def doubled(id: iso.GlobalId, source: iso.Storage[float], result: iso.Storage[float]) -> None:
    result[id.x] = 2 * source[id.x]


@iso.struct
class Light:
    power: float
    direction: vec3
    lit: bool
    turn: iso.mat3
    steps: Annotated[list[int], iso.Length(3)]
