"""`PrimitiveIndex`, `Barycentric` and wireframes, beyond what the conformance suite draws."""

import numpy as np
import pytest

import isoshade as iso
from isoshade import vec2, vec4

SIDE = 128


@iso.vertex
def place(at: vec2) -> vec4:
    return vec4(at * 2 / SIDE - 1, 0.5, 1)


@iso.fragment
def number(index: iso.PrimitiveIndex) -> int:
    return index


@iso.fragment
def number_and_shares(index: iso.PrimitiveIndex, shares: iso.Barycentric) -> int:
    return index if shares.x > 0 else -1


IN_GLSL = iso.glsl(
    """#version 450
    #extension GL_EXT_fragment_shader_barycentric : require
    out int number;
    void main() { number = gl_BaryCoordEXT.x > 0.0 ? gl_PrimitiveID : -1; }
    """,
    "fragment",
)


def one_triangle_a_pixel():
    at = np.stack(np.meshgrid(np.arange(SIDE + 1), np.arange(SIDE + 1)), -1).reshape(-1, 2) + 0.25
    first = (np.arange(SIDE)[:, None] * (SIDE + 1) + np.arange(SIDE)).reshape(-1, 1)
    return at, first + np.array([0, SIDE + 1, 1])


@pytest.mark.parametrize("fragment", [number, number_and_shares, IN_GLSL])
def test_every_face_of_a_large_mesh_has_its_number_in_each_of_many_draws(device, fragment):
    at, faces = (device.buffer(each) for each in one_triangle_a_pixel())
    target, pipeline = device.target(SIDE, SIDE, format="r32i"), device.pipeline(place, fragment)
    target.draw(pipeline, faces, at=at)
    assert target.read().ravel().tolist() == list(range(SIDE * SIDE))
    for _ in range(40):  # enough to be merged
        target.draw(pipeline, iso.Geometry(9, indices=faces, first=6), at=at)
    assert target.read().ravel()[:6].tolist() == [0, 1, 0, 1, 2, 5]


def test_an_indirect_draw_has_barycentrics_or_names_what_is_lacking(device):
    at, faces = one_triangle_a_pixel()
    target, pipeline = device.target(SIDE, SIDE, format="r32i"), device.pipeline(place, number_and_shares)
    geometry = iso.Geometry(indices=faces, indirect=[iso.DrawCommand(6, 1, 3), iso.DrawCommand(6, 1, 9)])
    if "barycentrics" in device.info.capabilities:
        target.draw(pipeline, geometry, at=at)
        assert target.read().ravel()[:5].tolist() == [0, 0, 1, 0, 1]
    else:
        with pytest.raises(iso.Unsupported, match="barycentrics"):
            target.draw(pipeline, geometry, at=at)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"cull": "back"}, "no side to cull"), ({"topology": "lines"}, "edges of triangles")],
)
def test_a_wireframe_refuses_what_means_nothing_for_it(device, options, message):
    with pytest.raises(iso.Error, match=message):
        device.pipeline(place, number, wireframe=True, **options)


@pytest.mark.parametrize("target", ["spirv", "glsl"])
def test_one_stage_compiles_alone(target):
    assert "barycentric" in str(iso.compile(number_and_shares, target))
