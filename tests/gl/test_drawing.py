"""Vulkan's conventions and the whole of drawing, against values worked out by hand.

All of it needs only OpenGL 4.0, and test_versions.py runs it there too.
"""

import numpy as np
import pytest

import isoshade as iso
from isoshade import ivec4, uvec4, vec2, vec3, vec4
from isoshade.backend import FORMATS
from isoshade_gl.work import uniforms
from support.gl_kit import WHITE, WHOLE, census, columns, driver_of, paint, place

STEP = (1 / 255, 0, 0, 0)


@iso.struct
class Tagged:
    position: iso.Position
    tag: int


@iso.struct
class Dot:
    position: iso.Position
    size: iso.PointSize


@iso.struct
class Three:
    color: vec4
    signed: ivec4
    unsigned: uvec4


@iso.fragment
def three() -> Three:
    return Three(vec4(1), ivec4(-9), uvec4(9))


@iso.fragment
def look(texture: iso.Texture2D, uv: iso.Uniform[vec2]) -> vec4:
    return texture.sample(uv)


def at_depth(z):
    return np.where([0, 0, 1, 0], np.float32(z), WHOLE)


def test_y_points_down_and_row_zero_is_the_top(device):
    target = device.target(1, 2, format="r8")
    target.draw(device.pipeline(place, paint), point=WHOLE * (1, -1, 1, 1) - (0, 1, 0, 0), color=WHITE)
    assert target.read().ravel().tolist() == [255, 0]


@pytest.mark.parametrize(("cull", "seen"), [(None, 255), ("back", 0), ("front", 255)])
def test_clockwise_in_the_picture_is_the_back(device, cull, seen):
    target = device.target(1, 1, format="r8")
    target.draw(device.pipeline(place, paint, cull=cull), point=WHOLE, color=WHITE)
    assert target.read().item() == seen


@pytest.mark.parametrize(("z", "kept"), [(-0.25, 1), (0, 0), (0.25, 0.25), (1.25, 1)])
def test_depth_runs_from_zero_to_one(device, z, kept):
    target = device.target(1, 1, format=None, depth=True)
    target.draw(device.pipeline(place, depth_test="always"), point=at_depth(z))
    assert target.depth.read().item() == kept


def test_flat_varyings_come_from_the_first_vertex(device):
    @iso.vertex
    def tag(point: vec4, index: iso.VertexIndex) -> Tagged:
        return Tagged(point, index + 5)

    @iso.fragment
    def show(v: Tagged) -> ivec4:
        return ivec4(v.tag)

    target = device.target(1, 1, format="r32i")
    target.draw(device.pipeline(tag, show), point=WHOLE)
    assert target.read().item() == 5


def test_a_point_has_its_size_and_its_origin_at_the_top_left(device):
    @iso.vertex
    def dot() -> Dot:
        return Dot(vec4(0, 0, 0, 1), 2.0)

    @iso.fragment
    def show(at: iso.PointCoord) -> vec4:
        return vec4(at, 0, 0)

    target = device.target(2, 2, format="rg8")
    target.draw(device.pipeline(dot, show, topology="points"), 1)
    assert target.read().tolist() == [[[64, 64], [191, 64]], [[64, 191], [191, 191]]]


def test_srgb_is_encoded_once_in_clears_and_blends(device):
    target = device.target(1, 1, format="rgba8_srgb")
    target.clear((0.1, 0.1, 0.15, 1))
    assert target.read().ravel().tolist() == [89, 89, 108, 255]
    target.clear((0, 0, 0, 1))
    target.draw(device.pipeline(place, paint, blend="alpha"), point=WHOLE, color=(1, 1, 1, 0.5))
    assert np.abs(target.read().ravel() - np.array([188, 188, 188, 255])).max() <= 1


@pytest.mark.parametrize("samples", [1, 4])
def test_a_clear_fills_every_format(device, samples):
    extremes = {"int32": (-(2**31), 2**31 - 1, 0, 1), "uint32": (5, 2**32 - 1, 0, 1)}
    for name, format in FORMATS.items():
        if name != "depth32f":
            color = extremes.get(format.dtype, (1, 0, 1, 0))[: format.channels]
            target = device.target(3, 2, format=name, samples=samples)
            target.clear(color)
            assert (target.read() == np.multiply(color, 255 if format.dtype == "uint8" else 1)).all(), name


@pytest.mark.parametrize("kind", ["2d", "array", "3d", "cube"])
def test_every_format_round_trips_in_every_kind_of_image(device, kind):
    for name, format in FORMATS.items():
        if name != "depth32f":
            shape = (6, 3, 3, format.channels)[kind == "2d" :]
            texels = np.random.default_rng(0).integers(0, 256, shape).astype(format.dtype)
            texture = device.texture(texels, kind=kind, format=name, filter="nearest")
            assert np.array_equal(texture.read(), texels), name


@pytest.mark.parametrize("kind", ["array", "3d", "cube"])
def test_a_box_is_written_and_the_rest_is_left(device, kind):
    expected, box = np.zeros((6, 5, 5, 1), "u1"), np.arange(1, 13, dtype="u1").reshape(2, 2, 3, 1)
    texture = device.texture(expected, kind=kind)
    texture.write(box, at=(1, 2, 3))
    expected[3:5, 2:4, 1:4] = box
    assert np.array_equal(texture.read(), expected)


def test_drawing_to_one_level_of_one_layer_leaves_the_rest(device):
    @iso.fragment
    def both(cube: iso.TextureCube, array: iso.TextureArray) -> vec4:
        return vec4(cube.sample(vec3(0, -1, 0), level=1.0).x, array.sample(vec3(0, 0, 4), level=1.0).x, 0, 0)

    textures = {
        kind: device.texture(np.full((6, 4, 4, 1), 9, "u1"), kind=kind, mipmaps=True)
        for kind in ("cube", "array")
    }
    for texture in textures.values():
        for layer in range(6):
            texture.target(level=1, layer=layer).clear((layer / 255, 0, 0, 0))
        assert texture.read(1).reshape(6, 4).tolist() == [[layer] * 4 for layer in range(6)]
        assert (texture.read(0) == 9).all() and (texture.read(2) == 9).all()
    target = device.target(1, 1, format="rg8")
    target.draw(device.pipeline(place, both), point=WHOLE, **textures)
    assert target.read().ravel().tolist() == [3, 4]


def test_one_image_is_sampled_in_each_way_in_turn(device):
    texture, pipeline = device.texture(np.uint8([[0, 200]])), device.pipeline(place, look)
    target = device.target(1, 1, format="r8")
    for filter, wrap, u, expected in [
        ("nearest", "clamp", 0.4, 0),
        ("linear", "clamp", 0.5, 100),
        ("nearest", "clamp", 1.25, 200),
        ("nearest", "repeat", 1.25, 0),
        ("nearest", "mirror", 1.75, 0),
        ("nearest", "mirror", 1.25, 200),
    ]:
        target.draw(pipeline, point=WHOLE, texture=texture.sampled(filter=filter, wrap=wrap), uv=(u, 0.5))
        assert target.read().item() == expected


def test_a_depth_only_pass_feeds_a_comparison(device):
    @iso.fragment
    def lit(shadow: iso.DepthTexture, z: iso.Uniform[float]) -> vec4:
        return vec4(shadow.compare(vec2(0.5), z))

    shadow, target = device.target(2, 2, format=None, depth=True), device.target(1, 1, format="r32f")
    shadow.draw(device.pipeline(place), point=WHOLE)
    for z, expected in [(0.25, 1), (0.5, 1), (0.75, 0)]:
        target.draw(device.pipeline(place, lit), point=WHOLE, shadow=shadow, z=z)
        assert target.read().item() == expected


def test_resolves_take_the_linear_mean_or_sample_zero(device):
    formats = {"color": "rgba8_srgb", "signed": "r32i", "unsigned": "r32u"}
    target = device.target(2, 1, format=formats, depth=True, samples=4)
    # The right half of one pixel and the left half of the next. Sample 0 is in a pixel's left half.
    band = np.float32([[x, y, 0.5, 1] for x in (-0.5, 0.5) for y in (-1, 1)])
    target.draw(device.pipeline(place, three, topology="triangle_strip", depth_test="less"), point=band)
    assert np.abs(target["color"].read() - np.array([188, 188, 188, 128])).max() <= 1
    assert target["signed"].read().ravel().tolist() == [0, -9]
    assert target["unsigned"].read().ravel().tolist() == [0, 9]
    assert target.depth.read().ravel().tolist() == [1, 0.5]


def test_each_colour_image_has_its_own_blend_and_mask(device):
    @iso.struct
    class Pair:
        a: vec4
        b: vec4

    @iso.fragment
    def pair() -> Pair:
        return Pair(vec4(3), vec4(3))

    target = device.target(1, 1, format={"a": "rg32f", "b": "rg32f"})
    target.clear(a=(1, 1), b=(1, 1))
    target.draw(device.pipeline(place, pair, blend={"b": "add"}, color_mask={"a": "g"}), point=WHOLE)
    assert [target[name].read().ravel().tolist() for name in "ab"] == [[1, 3], [4, 4]]


@pytest.mark.parametrize("samples", [1, 4])
def test_no_state_of_a_draw_reaches_a_later_clear_resolve_or_draw(device, samples):
    target = device.target(4, 1, format="rg32f", depth=True, samples=samples)
    awkward = device.pipeline(
        place, paint, blend="add", color_mask="g", depth_test="less", depth_write=False, cull="front"
    )
    plain, corner = device.pipeline(place, paint), target.view(viewport=(-1, 0, 4, 1), scissor=(0, 0, 1, 1))
    for _ in range(2):
        target.clear((1, 2), depth=0.75)
        corner.draw(awkward, point=WHOLE, color=WHITE)
        assert target.read()[0].tolist() == [[1, 3], [1, 2], [1, 2], [1, 2]]
        target.clear((5, 6), depth=0.25)
        assert (target.read() == (5, 6)).all() and (target.depth.read() == 0.25).all()
        corner.draw(awkward, point=WHOLE, color=WHITE)
        target.draw(plain, point=WHOLE[::-1], color=(7, 8, 0, 0))
        assert (target.read() == (7, 8)).all()


def test_indexed_instanced_and_indirect_draws(device):
    target, pipeline = device.target(4, 1, format="r8"), device.pipeline(place, paint, blend="add")
    points, indices = columns(0, 1, 2, 3), np.uint32([0, 1, 2, 6, 7, 8])

    def records(*rows):
        return np.array(list(rows), iso.dtype(iso.DrawCommand))

    for geometry, expected in [
        (iso.Geometry(6, first=3, instances=2), [0, 2, 2, 0]),
        (iso.Geometry(3, first=3, indices=indices), [0, 0, 1, 0]),
        (iso.Geometry(indirect=records((3, 1, 0), (3, 3, 9))), [1, 0, 0, 3]),
        (iso.Geometry(indices=indices, indirect=records((3, 2, 0), (3, 1, 3))), [2, 0, 1, 0]),
    ]:
        target.clear()
        target.draw(pipeline, geometry, point=points, color=STEP)
        assert target.read().ravel().tolist() == expected


def test_integer_attributes_keep_every_bit(device):
    @iso.vertex
    def tag(point: vec4, signed: iso.PerInstance[int], unsigned: iso.PerInstance[iso.uint]) -> Tagged:
        return Tagged(point, signed + int(unsigned >> 8))

    @iso.fragment
    def show(v: Tagged) -> ivec4:
        return ivec4(v.tag)

    target = device.target(1, 1, format="r32i")
    target.draw(device.pipeline(tag, show), point=WHOLE, signed=[1 - 2**30], unsigned=np.uint32([2**32 - 1]))
    assert target.read().item() == 2**24 - 2**30


def test_every_record_arrives_as_the_uniform_ring_wraps_and_grows(monkeypatch):
    monkeypatch.setattr(uniforms, "RING_BYTES", 1024)
    with iso.open("gl") as device:
        target, whole = device.target(1, 1, format="r32f"), device.buffer(WHOLE)
        pipelines, total = [device.pipeline(place, paint, blend="add") for _ in range(2)], 0
        for length in (3, 20, 20, 20, 20, 300, 1, 50, 50, 100, 300, *[2] * 40):
            for n in range(length):
                target.draw(pipelines[n // 3 % 2], point=whole, color=(n, 0, 0, 0))
                total += n
            device.flush()
        assert target.read().item() == total


def test_one_vertex_array_serves_every_mesh_and_keeps_no_buffer_alive(device):
    """With an array for each mesh, NVIDIA's driver fails a few conformance cases that share a device."""
    target, pipeline = device.target(4, 1, format="r8"), device.pipeline(place, paint, blend="add")
    device.wait()
    before = census(driver_of(device)._context)
    buffers = [device.buffer(columns(n)) for n in range(4)]
    for n in (0, 1, 2, 3, 0, 1, 0, 3):
        target.draw(pipeline, point=buffers[n], color=STEP)
    assert target.read().ravel().tolist() == [3, 2, 1, 2]
    during = census(driver_of(device)._context)
    assert during["VertexArray"] == before["VertexArray"] == 1
    for buffer in buffers[::-1]:
        buffer.release()
    device.wait()
    assert census(driver_of(device)._context)["Buffer"] == during["Buffer"] - 4
    # Each of these may get the name of the one before, which has left the vertex array.
    for n in range(4):
        target.draw(pipeline, point=device.buffer(columns(n)), color=STEP)
        device.wait()
    assert target.read().ravel().tolist() == [4, 3, 2, 3]
