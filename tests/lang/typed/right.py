"""Passes `mypy --strict` and pyright as it stands."""

import math
from enum import IntEnum
from typing import Annotated, assert_type

import numpy as np

import isoshade as iso
from isoshade import (
    bvec3,
    cos,
    ivec2,
    ivec3,
    mat2,
    mat3,
    mat3x2,
    mat4,
    sin,
    uint,
    uvec2,
    uvec3,
    vec2,
    vec3,
    vec4,
)

POSITIONS = (vec2(0.0, -0.6), vec2(0.6, 0.6), vec2(-0.6, 0.6))
COLORS = (vec3(1, 0, 0), vec3(0, 1, 0), vec3(0, 0, 1))


@iso.struct
class Varyings:
    position: iso.Position
    color: vec3


@iso.vertex
def spin(index: iso.VertexIndex, angle: iso.Uniform[float]) -> Varyings:
    p = POSITIONS[index]
    c, s = cos(angle), sin(angle)
    return Varyings(vec4(p.x * c - p.y * s, p.x * s + p.y * c, 0, 1), COLORS[index])


@iso.fragment
def shade(v: Varyings) -> vec4:
    return vec4(v.color, 1)


assert spin(0, 0.0).color == vec3(1, 0, 0)


class Finish(IntEnum):
    MATTE = 0
    GLOSS = 1


@iso.struct
class Light:
    direction: vec3
    color: vec3 = vec3(1)
    hits: iso.Flat[int] = 0

    def diffuse(self, normal: vec3) -> vec3:
        return self.color * iso.max(iso.dot(normal, -self.direction), 0)


def saturate(x: iso.GenFloat) -> iso.GenFloat:
    return iso.clamp(x, 0, 1)


def ease(x: iso.GenFloat, amount: float) -> iso.GenFloat:
    wave = 0.5 - 0.5 * iso.cos(x * math.pi) / iso.length(x)
    return iso.mix(saturate(x), iso.pow(abs(wave), 2.2) + iso.min(x, 1.0), amount)


def pcg(seed: uint) -> uint:
    state = seed * 747796405 + 2891336453
    word = ((state >> ((state >> 28) + 4)) ^ state) * 277803737
    return (word >> 22) ^ word


def lit(
    coord: iso.FragCoord,
    model: iso.Uniform[mat4],
    lights: iso.Uniform[Annotated[list[Light], iso.Length(4)]],
    finish: iso.Uniform[Finish],
    albedo: iso.Texture2D,
    shadow: iso.DepthTexture,
    sky: iso.TextureCube,
) -> vec4:
    uv = coord.xy / albedo.size()
    normal = iso.normalize(iso.transpose(iso.inverse(mat3(model))) @ vec3(uv, 1))
    color = albedo.sample(uv, bias=-1) * albedo.fetch(ivec2(coord.xy) % 2).a
    if color.a < 0.1 or any(normal > 2):
        iso.discard()
    for light in lights:
        color.rgb += light.diffuse(normal) * shadow.compare(uv, coord.z)
    if finish == Finish.GLOSS:
        color += sky.sample(iso.reflect(normal, vec3(0, 0, 1)), level=2) ** 2
    color.a = iso.smoothstep(0, iso.fwidth(uv.x), 1 - uv.y)
    color.zx = ease(color.xy, 0.5)
    return color


def count(
    at: iso.GlobalId,
    lights: iso.Storage[Light],
    bins: iso.Storage[uint],
    tile: iso.Shared[Annotated[list[int], iso.Length(64)]],
    picture: iso.Image2D,
) -> None:
    assert_type(iso.atomic_add(bins, pcg(uint(at.x)) % len(bins), 1), uint)
    assert_type(iso.atomic_max(tile, 0, at.y), int)
    iso.atomic_add(lights, at.x, 1, field="hits")
    iso.barrier()
    light = iso.copy(lights[at.x])
    light.color.g = tile[0]
    lights[at.x] = light
    picture.store(at.xy, picture.load(at.xy).bgra)


def results(v: vec3, i: ivec3, u: uvec3, n: uint, m: mat3x2) -> None:
    assert_type(v.zy, vec2)
    assert_type(v.rrgb, vec4)
    assert_type(u.x, uint)
    assert_type(u.xy >> 1, uvec2)
    assert_type(i * 2, ivec3)
    assert_type(i * 0.5, vec3)
    assert_type(i / 2, vec3)
    assert_type(i + v, vec3)
    assert_type(2 * v - i, vec3)
    assert_type(v < 0, bvec3)
    assert_type((v < 0) & ~(i >= 1), bvec3)
    assert_type(v == v, bool)
    assert_type(n + 1, uint)
    assert_type(n * 0.5, float)
    assert_type(m @ v, vec2)
    assert_type(v.xy @ m, vec3)
    assert_type(m @ iso.transpose(m), mat2)
    assert_type(m[0], vec2)
    assert_type(math.floor(v), ivec3)
    assert_type(saturate(v), vec3)
    assert_type(iso.sin(1), float)
    assert_type(iso.min(1, 2), int)
    assert_type(iso.min(1, 2.5), float)
    assert_type(iso.min(n, 2), uint)
    assert_type(iso.clamp(i, 0, 9), ivec3)
    assert_type(iso.step(0.5, v), vec3)
    assert_type(iso.mix(0, 1, v), vec3)
    assert_type(iso.mix(v, v, v < 0), vec3)
    assert_type(iso.select(v < 0, v, 0), vec3)
    assert_type(iso.select(n > 0, v, -v), vec3)
    assert_type(iso.select(n > 0, m, m), mat3x2)
    assert_type(iso.isnan(v), bvec3)
    assert_type(iso.less_than(i, 0), bvec3)
    assert_type(iso.frexp(v), tuple[vec3, ivec3])
    assert_type(iso.float_bits_to_uint(v.x), uint)
    assert_type(iso.bit_count(u), ivec3)
    assert_type(iso.atan(v.y, v.x), float)
    assert_type(iso.pow(v, 2), vec3)
    assert_type(iso.any(v > 0), bool)
    assert_type(iso.outer_product(v.xy, v), mat3x2)
    assert_type(iso.unpack_half2x16(iso.pack_half2x16(v.xy)), vec2)
    x, y, z = v
    u.x = 1
    m[0].y = x + y + z
    np.asarray(mat2(np.eye(2)) @ vec2(np.float32(1), 2))
