"""Data that would be drawn or stored wrongly is refused, by a message that leads to the fix."""

import numpy as np
import pytest

import isoshade as iso
from support.host_shaders import COVER, colored, doubled, interpolated, placed, solid, white


@pytest.mark.parametrize("wrap", [lambda device, array: array, iso.Device.buffer])
@pytest.mark.parametrize(
    ("topology", "shape", "message"),
    [
        ("triangles", (3, 4), r"rows of 4, but triangles take 3 .*split quads"),
        ("triangles", (1, 4), "rows of 4"),
        ("triangles", (6, 2), "rows of 2"),
        ("lines", (4, 3), r"rows of 3, but lines take 2 .*a triangle's edges"),
        ("triangle_strip", (3, 4), "a strip would join the rows"),
        ("line_strip", (6, 2), "a strip would join the rows"),
    ],
)
def test_rows_of_indices_must_be_whole_primitives(device, wrap, topology, shape, message):
    pipeline, target = device.pipeline(placed, white, topology=topology), device.target(2, 2)
    indices = np.zeros(shape, int)
    for fine in (indices.ravel(), indices.reshape(-1, 1)):
        target.draw(pipeline, iso.Geometry(indices=wrap(device, fine)), position=COVER)
    with pytest.raises(iso.Error, match=message):
        target.draw(pipeline, iso.Geometry(indices=wrap(device, indices)), position=COVER)


def test_one_row_is_a_strip_though_several_are_not(device):
    pipeline, target = device.pipeline(placed, white, topology="triangle_strip"), device.target(2, 2)
    target.draw(pipeline, iso.Geometry(indices=[[0, 1, 2]]), position=COVER)
    assert target.read().all()
    with pytest.raises(iso.Error, match="a strip would join"):
        target.draw(pipeline, iso.Geometry(indices=[[0, 1, 2]] * 2), position=COVER)


TOO_LARGE = {
    "texture": lambda d: d.texture(np.array([[65535]], "u2"), format="r16f"),
    "negative": lambda d: d.texture(np.array([[np.inf, -7e4]], "f4"), format="r16f"),
    "double": lambda d: d.texture(np.array([[1e39]])),
    "texture write": lambda d: d.texture(np.zeros((1, 1), "f2")).write([[1e5]]),
    "clear": lambda d: d.target(1, 1, format="r16f").clear(1e5),
    "buffer": lambda d: d.buffer([1e39]),
    "buffer write": lambda d: d.buffer(np.zeros(1, "f2")).write([1e5]),
    "storage": lambda d: d.kernel(doubled).run(1, source=np.array([1e39]), result=d.buffer([0.0])),
    "attribute": lambda d: d.target(1, 1).draw(d.pipeline(placed, white), position=[[1e39, 0]] * 3),
    "uniform": lambda d: d.target(1, 1).draw(d.pipeline(iso.fullscreen, solid), 3, color=(1e39, 0, 0, 0)),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_a_finite_number_never_becomes_infinity(device, name):
    with pytest.raises(iso.Error, match=r"holds -?[\d.e+]+, which does not fit float(16|32)"):
        TOO_LARGE[name](device)


def test_infinity_and_the_largest_half_are_kept(device):
    values = [[np.inf, -np.inf, 65504]]
    assert device.texture(values, format="r16f").read()[..., 0].tolist() == values


@pytest.mark.parametrize("value", [128.0, -0.5, np.nan])
def test_floats_fill_8_bits_only_from_0_to_1(device, value):
    with pytest.raises(iso.Error, match=f"holds {value}, but floats fill rgba8_srgb from 0 to 1"):
        device.texture(np.full((1, 1, 3), value), srgb=True)
    assert device.texture([[1.0001, -0.0001]], format="r8").read().ravel().tolist() == [255, 0]


@pytest.mark.parametrize(
    ("asked", "advice"), [("r16ui", "r16u"), ("rgb8i", "rgba8i"), ("rgb32ui", "rgba32u")]
)
def test_an_unknown_integer_format_leads_to_an_integer_one(device, asked, advice):
    for make in (lambda: device.texture([[1]], format=asked), lambda: device.target(1, 1, format=asked)):
        with pytest.raises(iso.Error, match=f"use '{advice}'"):
            make()


def test_a_volume_given_as_a_picture_leads_to_its_kind(device):
    with pytest.raises(iso.Error, match=r'not \(8, 8, 8\); for a stack of pictures or a volume, .*"3d"$'):
        device.texture(np.zeros((8, 8, 8)))
    with pytest.raises(iso.Error, match="if the channels come first"):
        device.texture(np.zeros((3, 8, 8)))


@pytest.mark.parametrize("geometry", [None, 3, iso.Geometry(indices=[0, 1, 2])])
@pytest.mark.parametrize("color", [(1, 0, 0, 1), iso.vec4(1), 0.5])
def test_a_constant_given_as_an_attribute_leads_to_a_uniform(device, geometry, color):
    with pytest.raises(iso.Error, match=r"`color` is an attribute.*`iso.Uniform\[vec4\]`"):
        device.target(1, 1).draw(
            device.pipeline(colored, interpolated), geometry, position=COVER, color=color
        )


class Tensor:
    def __array__(self, *_, **__):
        raise RuntimeError("it requires a gradient")


def test_a_tensor_that_cannot_be_read_is_named(device):
    pipeline, target = device.pipeline(placed, solid), device.target(1, 1)
    for name in ("position", "color"):
        with pytest.raises(iso.Error, match=rf"`{name}` \(Tensor\) cannot be read .*requires a gradient"):
            target.draw(pipeline, **{"position": COVER, "color": (1, 1, 1, 1), name: Tensor()})
