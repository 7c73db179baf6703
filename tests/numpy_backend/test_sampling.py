"""What the specification fixes about filtering, and drivers only approximate."""

from itertools import product

import numpy as np
import pytest

import isoshade as iso
from isoshade import vec2, vec3, vec4


@iso.compute
def sample_cube(id: iso.GlobalId, at: iso.Storage[vec3], texture: iso.TextureCube, out: iso.Storage[vec4]):
    out[id.x] = texture.sample(at[id.x])


@iso.compute
def sample_flat(id: iso.GlobalId, at: iso.Storage[vec4], texture: iso.Texture2D, out: iso.Storage[vec4]):
    out[id.x] = texture.sample_gradient(at[id.x].xy, at[id.x].zw, vec2(0))


def sampled(device, kernel, texture, at):
    out = device.buffer(np.zeros((len(at), 4), "f4"))
    device.kernel(kernel).run(len(at), at=np.array(at, "f4"), texture=texture, out=out)
    return out.read()[:, 0]


def test_a_cube_has_no_step_at_any_edge_or_corner(device):
    texture = device.texture(np.random.default_rng(0).random((6, 4, 4)), kind="cube")
    seams = [at for at in product((-1, -0.9, -0.3, 0.6, 1), repeat=3) if np.sum(np.abs(at) == 1) > 1]
    sides = [sampled(device, sample_cube, texture, seams * (1 + 1e-5 * axis)) for axis in np.eye(3)]
    assert np.ptp(sides[0]) > 0.3
    assert np.ptp(sides, axis=0).max() < 1e-4


def test_a_cubes_corner_is_the_mean_of_its_three_texels(device):
    faces = np.array([1, 2, 4, 8, 16, 32], "f4")[:, None, None] * np.ones((2, 2))
    found = sampled(device, sample_cube, device.texture(faces, kind="cube"), [(1, 1, 1), (-1, 1, -1)])
    np.testing.assert_allclose(found, [21 / 3, 38 / 3], rtol=1e-6)


@pytest.mark.parametrize("filter", ["linear", "nearest"])
def test_each_lane_takes_its_level_from_the_length_of_its_gradient(device, filter):
    texture = device.texture(np.zeros((16, 16), "f4"), mipmaps=True, filter=filter)
    for level in range(1, 5):
        texture.write(np.full((16 >> level, 16 >> level), level, "f4"), level=level)
    levels = np.array([-3, 0, 0.25, 1.4, 1.6, 3, 3.9, 9])
    at = [(0.5, 0.5, 0.6 * 2**level / 16, 0.8 * 2**level / 16) for level in levels]
    expected = np.clip(levels if filter == "linear" else levels.round(), 0, 4)
    np.testing.assert_allclose(sampled(device, sample_flat, texture, at), expected, atol=1e-6)


@pytest.mark.parametrize("wrap", ["clamp", "repeat", "mirror"])
@pytest.mark.parametrize("filter", ["linear", "nearest"])
def test_wild_coordinates_read_the_texture_and_nothing_else(device, filter, wrap):
    wild = (np.nan, np.inf, -np.inf, 3e38, -1e10, 0)
    options = {"filter": filter, "wrap": wrap, "mipmaps": True}
    flat = device.texture(np.full((5, 3), 7, "f4"), **options)
    cube = device.texture(np.full((6, 3, 3), 7, "f4"), kind="cube", **options)
    assert (sampled(device, sample_flat, flat, list(product(wild, repeat=4))) == 7).all()
    assert (sampled(device, sample_cube, cube, list(product(wild, repeat=3))) == 7).all()


def test_an_infinite_texel_spreads_only_as_far_as_its_weight(device):
    texture = device.texture(np.array([[1, np.inf, 3, 5]], "f4"))
    at = [(u / 4, 0.5, 0, 0) for u in (0.5, 1, 1.5, 2, 3)]
    assert sampled(device, sample_flat, texture, at).tolist() == [1, np.inf, np.inf, np.inf, 4]
