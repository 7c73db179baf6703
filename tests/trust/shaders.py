"""Shaders whose results are exact: whole pixels, flat values, and numbers that every format can hold."""

import isoshade as iso
from isoshade import FragCoord, Storage, Uniform, ivec2, ivec3, ivec4, uvec4, vec2, vec3, vec4

CORNERS = (ivec2(0, 0), ivec2(0, 1), ivec2(1, 0), ivec2(1, 0), ivec2(0, 1), ivec2(1, 1))


@iso.struct
class Spot:
    position: iso.Position
    value: int


@iso.struct
class Marked:
    color: vec4
    id: int


def at(pixel: vec2, size: ivec2, z: float, value: int) -> Spot:
    return Spot(vec4(pixel / vec2(size) * 2 - 1, z, 1), value)


def pixel_of(cell: int, size: ivec2) -> ivec2:
    return ivec2(cell % size.x, cell // size.x % size.y)


@iso.vertex
def box(
    index: iso.VertexIndex,
    instance: iso.InstanceIndex,
    rect: Uniform[ivec4],
    size: Uniform[ivec2],
    z: Uniform[float],
    value: Uniform[int] = 5,
) -> Spot:
    return at(vec2(rect.xy + CORNERS[index] * rect.zw), size, z, value + instance)


@iso.vertex
def dots(
    cell: int, instance: iso.InstanceIndex, size: Uniform[ivec2], z: Uniform[float], value: Uniform[int] = 5
) -> Spot:
    return at(vec2(pixel_of(cell + 3 * instance, size)) + 0.5, size, z, value + cell)


@iso.vertex
def tiles(
    index: iso.VertexIndex,
    instance: iso.InstanceIndex,
    picture: iso.BatchIndex,
    cell: iso.PerInstance[int],
    shift: Storage[int],
    size: Uniform[ivec2],
    z: Uniform[float],
    value: Uniform[int] = 5,
) -> Spot:
    return at(vec2(pixel_of(cell, size) + CORNERS[index] * 2), size, z, value + shift[instance] + picture)


def codes(value: int, levels: int) -> ivec4:
    return (ivec4(0, 1, 2, 3) + value) % levels


@iso.fragment
def paint(value: int, levels: Uniform[int], unit: Uniform[float]) -> vec4:
    return vec4(codes(value, levels)) * unit


@iso.fragment
def paint_int(value: int) -> ivec4:
    return codes(value, 16)


@iso.fragment
def paint_uint(value: int, picture: iso.BatchIndex) -> uvec4:
    return uvec4(codes(value + picture, 16))


@iso.fragment
def mark(value: int, levels: Uniform[int], unit: Uniform[float]) -> Marked:
    return Marked(vec4(codes(value, levels)) * unit, value % 16)


@iso.fragment
def tally(coord: FragCoord, value: int, most: Storage[int]) -> vec4:
    iso.atomic_max(most, int(coord.x) + int(coord.y), value % 16)
    return vec4(1)


@iso.fragment
def from_2d(coord: FragCoord, image: iso.Texture2D, level: Uniform[int]) -> vec4:
    return image.fetch(ivec2(coord.xy), level)


@iso.fragment
def from_array(coord: FragCoord, value: int, image: iso.TextureArray, level: Uniform[int]) -> vec4:
    return image.fetch(ivec3(ivec2(coord.xy), value % 4), level)


@iso.fragment
def from_3d(coord: FragCoord, value: int, image: iso.Texture3D, level: Uniform[int]) -> vec4:
    return image.fetch(ivec3(ivec2(coord.xy), value % 4), level)


@iso.fragment
def from_cube(image: iso.TextureCube, level: Uniform[int]) -> vec4:
    """The first texel of the face +z."""
    return image.sample(vec3(-0.97, 0.97, 1), level=float(level))


@iso.compute
def step(id: iso.GlobalId, source: Storage[int], result: Storage[int], value: Uniform[int]) -> None:
    result[id.x] = (3 * source[id.x] + value) % 16


@iso.compute
def order(
    id: iso.GlobalId, source: Storage[int], result: Storage[iso.DrawCommand], value: Uniform[int]
) -> None:
    result[id.x] = iso.DrawCommand(source[id.x] - 2, value % 4 - 1, source[id.x + 1] % 6 - 1)


@iso.compute
def stamp(
    id: iso.GlobalId, image: iso.Image2D, value: Uniform[int], levels: Uniform[int], unit: Uniform[float]
) -> None:
    image.store(id.xy, vec4(codes(value + id.x, levels)) * unit)


@iso.compute
def gather(
    id: iso.GlobalId,
    source: Storage[float],
    places: Storage[int],
    gain: Uniform[float],
    result: Storage[float],
) -> None:
    result[id.x] = gain * source[places[id.x]]


@iso.compute
def multiply(id: iso.GlobalId, source: Storage[float], result: Storage[float]) -> None:
    result[id.x] *= source[id.x]


@iso.compute
def scatter(id: iso.GlobalId, source: Storage[float], places: Storage[int], result: Storage[float]) -> None:
    iso.atomic_add(result, places[id.x] % len(result), source[id.x])


@iso.fragment
def tint(value: int, color: Uniform[vec4]) -> vec4:
    return color * float(value)
