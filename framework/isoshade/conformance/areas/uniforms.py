"""Uniforms of every type and size arrive whole, in both stages."""

from typing import Annotated, Any

import numpy as np

import isoshade as iso
from isoshade import bvec3, ivec3, ivec4, mat2x3, mat3, mat4, uint, uvec2, vec2, vec3, vec4
from isoshade.conformance.case import case
from isoshade.conformance.judging import expect, noise, refused
from isoshade.conformance.rig import Probed, box, canvas, column, probe, show


@iso.fragment
def _tight(
    v: Probed,
    a: iso.Uniform[float],
    b: iso.Uniform[vec3],
    c: iso.Uniform[float],
    d: iso.Uniform[vec2],
    e: iso.Uniform[float],
    f: iso.Uniform[vec4],
) -> vec4:
    return (vec4(a, b), vec4(c, d, e), f)[int(v.at.x)]


@case()
def floats_and_vectors_side_by_side(device: iso.Device) -> None:
    got = probe(device, _tight, range(3), a=1, b=(2, 3, 4), c=5, d=vec2(6, 7), e=8, f=np.arange(9, 13))
    expect("the values", got.ravel(), range(1, 13))


@iso.fragment
def _integers(
    v: Probed,
    a: iso.Uniform[int],
    b: iso.Uniform[ivec3],
    c: iso.Uniform[uvec2],
    d: iso.Uniform[bool],
    e: iso.Uniform[uint],
    f: iso.Uniform[bvec3],
) -> ivec4:
    return (ivec4(a, b), ivec4(iso.ivec2(c), int(d), int(e)), ivec4(ivec3(f), 0))[int(v.at.x)]


@case()
def integers_and_bools_keep_every_bit(device: iso.Device) -> None:
    inputs: dict[str, Any] = {
        "a": -(2**31),
        "b": (2**31 - 1, -1, 1),
        "c": (2**32 - 2, 2**24 + 1),
        "e": 0x7FC00001,
    }
    got = probe(device, _integers, range(3), "rgba32i", d=True, f=(True, False, True), **inputs)
    expect("the values", got, [(-(2**31), 2**31 - 1, -1, 1), (-2, 2**24 + 1, 1, 0x7FC00001), (1, 0, 1, 0)])


@iso.fragment
def _products(v: Probed, a: iso.Uniform[mat3], b: iso.Uniform[mat2x3], c: iso.Uniform[mat4]) -> vec4:
    return c @ vec4(a @ v.at.xyz + b @ v.at.xy, 1)


@case()
def matrices_are_read_as_in_mathematics(device: iso.Device) -> None:
    a, b, c, points = (noise(*shape, below=20) for shape in ((3, 3), (3, 2), (4, 4), (5, 3)))
    wanted = np.c_[points @ a.T + points[:, :2] @ b.T, np.ones(5)] @ c.T
    expect("the products", probe(device, _products, points, a=a, b=b, c=c), wanted)


@iso.struct
class _Light:
    power: float
    color: vec3
    reach: float


@iso.fragment
def _lit(
    v: Probed,
    one: iso.Uniform[_Light],
    weights: iso.Uniform[Annotated[list[float], iso.Length(5)]],
    on: iso.Uniform[Annotated[list[bool], iso.Length(5)]],
    lights: iso.Uniform[Annotated[list[_Light], iso.Length(5)]],
) -> vec4:
    n = int(v.at.x)
    return vec4(
        one.power + one.color[n % 3] * one.reach,
        weights[n] * float(on[n]),
        lights[n].color.z,
        lights[n].reach,
    )


@case()
def structs_and_arrays_have_no_padding(device: iso.Device) -> None:
    lights = [_Light(n, vec3(0, 1, 10 + n), 20 + n) for n in range(5)]
    weights, on = [1, 2, 3, 4, 5], [True, False, True, True, False]
    got = probe(
        device, _lit, range(5), one=_Light(0.5, vec3(1, 2, 3), 100), weights=weights, on=on, lights=lights
    )
    expect("the values", got, [(100.5 + n % 3 * 100, weights[n] * on[n], 10 + n, 20 + n) for n in range(5)])


def _check_table(device: iso.Device, length: int) -> None:
    @iso.fragment
    def shader(v: Probed, table: iso.Uniform[Annotated[list[vec4], iso.Length(length)]]) -> vec4:
        return table[int(v.at.x)]

    table, asked = noise(length, 4), [0, length // 2, length - 1]
    expect(f"a table of {length} vec4", probe(device, shader, asked, table=table), table[asked])


@case(each=[7, 8, 1000])
def a_table(device: iso.Device, length: int) -> None:
    """With the count that `probe` adds, 7 end at 128 bytes, where drivers change their way."""
    _check_table(device, length)


@case("storage")
def a_table_past_the_size_of_a_uniform_block(device: iso.Device) -> None:
    _check_table(device, min(device.info.limits.uniform_bytes, 1 << 16) // 16 + 100)


@iso.vertex
def _scale(index: iso.VertexIndex, shared: iso.Uniform[float], own: iso.Uniform[vec2]) -> Probed:
    return Probed(column(index, 0, 1), vec4(shared, own, 0))


@iso.fragment
def _offset(
    v: Probed, shared: iso.Uniform[float], unread: iso.Uniform[vec3], last: iso.Uniform[float] = 9.0
) -> vec4:
    return vec4(v.at.x + shared, v.at.yz, last)


@case()
def stages_share_a_name_and_defaults_fill_in(device: iso.Device) -> None:
    target, pipeline = canvas(device), device.pipeline(_scale, _offset, topology="triangle_strip")
    target.draw(pipeline, 4, shared=2, own=(5, 6), unread=(0, 0, 0))
    expect("with the default", target.read(), (4, 5, 6, 9))
    target.draw(pipeline, 4, shared=3, own=(5, 6), unread=(0, 0, 0), last=1)
    expect("without it", target.read(), (6, 5, 6, 1))
    with refused("a name that is not declared", naming="did you mean 'unread'"):
        target.draw(pipeline, 4, shared=2, own=(5, 6), unred=(0, 0, 0))


@iso.vertex
def _ignoring(
    first: vec3, at: vec4, table: iso.Storage[float], image: iso.Texture2D, last: iso.PerInstance[int]
) -> Probed:
    return Probed(at, vec4(1))


@case("storage")
def inputs_that_are_never_read(device: iso.Device) -> None:
    target, image = canvas(device), device.texture(np.zeros((1, 1, 4), np.uint8))
    target.draw(
        device.pipeline(_ignoring, show), first=np.zeros((6, 3)), at=box(), table=[1.0], image=image, last=[0]
    )
    expect("the draw", target.read(), 1)
