"""What no gradient can pass is refused by name."""

import numpy as np
import pytest

import isoshade as iso
from isoshade import Storage, Uniform, vec2, vec4

CORNERS = np.array([[-1.0, -1], [1, -1], [0, 1]])


@iso.vertex
def flat(at: vec2) -> vec4:
    return vec4(at, 0.5, 1)


@iso.fragment
def white() -> vec4:
    return vec4(1)


@iso.fragment
def storing(out: Storage[float]) -> vec4:
    out[0] = 1
    return vec4(1)


@iso.fragment
def grey(level: Uniform[float]) -> vec4:
    return vec4(level)


@iso.struct
class Cut:
    position: iso.Position
    side: iso.ClipDistance


@iso.vertex
def cut(at: vec2) -> Cut:
    return Cut(vec4(at, 0.5, 1), at.x)


@pytest.mark.parametrize(
    ("named", "shaders", "options", "of_the_target"),
    [
        ("a multisampled target that holds earlier samples", (flat, white), {}, {"samples": 4}),
        ("a multisampled draw that blends", (flat, white), {"blend": "add"}, {"samples": 4}),
        (
            "blends and also writes depth",
            (flat, white),
            {"blend": "add", "depth_test": "less"},
            {"depth": True},
        ),
        (
            "blends under a stencil test",
            (flat, white),
            {"blend": "add", "stencil": iso.Stencil()},
            {"stencil": True},
        ),
        ("a wireframe", (flat, white), {"wireframe": True}, {}),
        ("a stencil test", (flat, white), {"stencil": iso.Stencil()}, {"stencil": True}),
        ("clip distances", (cut, white), {}, {}),
        ("a draw that stores to `out`", (flat, storing), {}, {}),
    ],
)
def test_a_kind_of_draw(device, named, shaders, options, of_the_target):
    pipeline, target = (
        device.pipeline(*shaders, **options),
        device.target(4, 4, format="rgba32f", **of_the_target),
    )
    inputs = {"out": device.buffer(np.zeros(1))} if storing in shaders else {}
    with pytest.raises(iso.Unsupported, match=f"a gradient cannot pass through .*{named}"):
        iso.vjp(lambda at: target.draw(pipeline, at=at, **inputs), CORNERS)


def test_an_indirect_draw(device):
    pipeline, target = device.pipeline(flat, white), device.target(4, 4, format="rgba32f")
    geometry = iso.Geometry(indirect=np.array([[3, 1, 0]], np.int32))
    with pytest.raises(iso.Unsupported, match="an indirect draw"):
        iso.vjp(lambda at: target.draw(pipeline, geometry, at=at), CORNERS)


def test_an_output_of_whole_numbers_and_a_read_inside(device):
    def texture(texels):
        return device.texture(texels, format="rgba8")

    with pytest.raises(iso.Error, match=r"read as whole numbers.*rgba32f"):
        iso.vjp(texture, np.zeros((2, 2, 4)))
    with pytest.raises(iso.Error, match="would lose its gradient"):
        iso.vjp(lambda texels: texture(texels).read(), np.zeros((2, 2, 4)))
    with pytest.raises(iso.Unsupported, match="from floats to a texture of rgba8_srgb"):
        iso.vjp(lambda texels: device.texture(texels, srgb=True), np.zeros((2, 2, 4)))


def test_a_depth_test_against_edges_that_another_pass_moves(device):
    first, second = (
        device.pipeline(flat, white, depth_test="less", color_mask=mask) for mask in ("rgba", "r")
    )
    target = device.target(4, 4, format="rgba32f", depth=True)

    def picture(at):
        target.draw(first, at=at)
        target.draw(second, at=CORNERS)

    with pytest.raises(iso.Unsupported, match="a depth test against surfaces that move"):
        iso.vjp(picture, CORNERS)


def test_a_mistake_in_a_draw_has_its_usual_error(device):
    pipeline, target = device.pipeline(flat, white), device.target(4, 4, format="rgba32f")
    with pytest.raises(iso.Error, match="`indices` holds 3, but the attributes have 3 vertices"):
        iso.vjp(lambda at: target.draw(pipeline, np.array([0, 1, 3]), at=at), CORNERS)


def test_a_device_with_another_rasteriser():
    with iso.open("numpy", raster="driver") as device:
        pipeline, target = device.pipeline(iso.fullscreen, grey), device.target(4, 4, format="rgba32f")
        with pytest.raises(iso.Unsupported, match=r'needs the kernel rasteriser.*open "cpu"'):
            iso.vjp(lambda level: target.draw(pipeline, 3, level=level), 0.5)
