"""The Python function, called for a pixel, gives what the device draws there."""

import sys
from contextlib import nullcontext
from typing import Annotated

import numpy as np
import pytest

import isoshade as iso
from isoshade import ivec2, mat2, vec2, vec3, vec4
from support.soups import Varyings, at_pixels, place, soup

SIZE = 16
COVER = at_pixels([(0, 0), (0, 40), (40, 0)], SIZE)
QUAD = [(6, 8), (7, 8), (6, 9), (7, 9)]


def debugged(device, shader, pixel=(6, 8), vertex=iso.fullscreen, state=None, **inputs):
    """The fragments of one draw, and the colour that it leaves."""
    target = device.target(SIZE, SIZE, format="rgba32f")
    with iso.debug_pixel(target, *pixel) as fragments:
        target.draw(device.pipeline(vertex, shader, **state or {}), 3, **inputs)
    return fragments, target.read()[pixel[::-1]]


def assert_as_drawn(device, shader, *arguments, within=1e-5, **inputs):
    [fragment], drawn = debugged(device, shader, *arguments, **inputs)
    assert drawn.any()
    np.testing.assert_allclose(fragment.result, drawn, rtol=1e-5, atol=within)


@iso.fragment
def chatty(v: Varyings, front: iso.FrontFacing) -> vec4:
    print("vertex", v.number, front)
    if v.color.a < 0.5:
        iso.discard()
    return v.color


@pytest.mark.parametrize("samples", [1, 4])
def test_one_call_for_each_fragment_that_covers_the_pixel(device, samples, capsys):
    pipeline = device.pipeline(place, chatty, depth_test="less")
    elsewhere = at_pixels([(0, 0), (0, 6), (6, 0)], SIZE)
    hidden = COVER[::-1] + np.array([0, 0, 0.25, 0])
    colors = np.repeat([(1, 0, 0, 1), (0, 1, 0, 1), (0, 0, 1, 0), (1, 1, 0, 1)], 3, axis=0)
    inputs = {
        "point": device.buffer(np.concatenate([COVER, elsewhere, COVER, hidden])),
        "color": colors * 1.0,
    }
    target, other = (device.target(SIZE, SIZE, depth=True, samples=samples) for _ in range(2))
    target.draw(pipeline, **inputs)
    plain = target.read()
    target.clear()
    with iso.debug_pixel(target, 6, 8) as fragments:
        other.draw(pipeline, **inputs)
        target.view(scissor=(0, 0, 6, 16)).draw(pipeline, **inputs)
        target.draw(pipeline, **inputs)
        target.draw(pipeline, 3, **inputs)
        target.draw(pipeline, 3, **inputs)
    target.draw(pipeline, **inputs)
    assert (target.read() == plain).all()
    red, found = (
        (1, vec4(1, 0, 0, 1), False),
        [(f.draw, f.inputs["number"], f.result, f.discarded) for f in fragments],
    )
    assert sorted(found) == [
        (2, *red),
        (2, 7, None, True),
        (2, 10, vec4(1, 1, 0, 1), False),
        (3, *red),
        (4, *red),
    ]
    assert sorted(capsys.readouterr().out.splitlines()) == [
        *["vertex 1 True"] * 3,
        "vertex 10 False",
        "vertex 7 True",
    ]
    assert list(fragments[0].inputs["position"].xy) == [6.5, 8.5]


def test_any_number_of_fragments(device):
    target = device.target(SIZE, SIZE)
    pipeline = device.pipeline(place, chatty, topology="points")
    with iso.debug_pixel(target, 2, 3) as fragments:
        target.draw(pipeline, point=at_pixels([(2.5, 3.5)] * 150, SIZE), color=np.ones((150, 4)))
    assert sorted(each.inputs["number"] for each in fragments) == list(range(1, 151))


def test_a_breakpoint_stops_once_in_the_shader_itself(device, monkeypatch, capsys):
    @iso.fragment
    def shade(uv: vec2) -> vec4:
        print("before")
        slope = iso.dfdx(uv.x)
        breakpoint()
        return vec4(slope)

    stops = []
    monkeypatch.setattr(sys, "breakpointhook", lambda: stops.append(dict(sys._getframe(1).f_locals)))
    debugged(device, shade)
    assert stops == [{"uv": vec2(6.5, 8.5) / SIZE, "slope": 1 / SIZE}]
    assert capsys.readouterr().out == "before\n"


@pytest.mark.parametrize("clip_space", ["vulkan", "gl"])
@pytest.mark.parametrize("pixel", QUAD)
def test_derivatives_are_those_of_the_quad(device, pixel, clip_space):
    def bent(x):
        return iso.dfdy(x * x)

    @iso.fragment
    def shade(v: Varyings, at: iso.FragCoord) -> vec4:
        total = 0.0
        for power in range(1, 3):
            total += iso.fwidth(at.x**power) + bent(at.y + total)
        return vec4(iso.dfdx(v.color.x * v.color.x), bent(v.color.y), iso.dfdx(at.x * at.x), total)

    vertices = {"point": COVER * [[1], [2], [3]], "color": soup(3)["color"]}
    assert_as_drawn(device, shade, pixel, place, {"clip_space": clip_space}, within=1e-4, **vertices)


@iso.struct
class Light:
    on: bool
    turn: mat2
    tints: Annotated[list[vec3], iso.Length(2)]


def test_uniforms_and_buffers_arrive_as_the_device_sees_them(device):
    @iso.fragment
    def shade(
        light: iso.Uniform[Light],
        lights: iso.Storage[Light],
        /,
        greys: iso.Storage[float],
        none: iso.Storage[int],
        *,
        gain: iso.Uniform[float] = 0.1,
    ) -> vec4:
        turned = light.turn @ vec2(1, 10) if light.on else vec2(0)
        return vec4(turned, lights[-1].tints[1].y + len(lights) + len(none), greys[1] + gain)

    light = Light(True, mat2(1, 2, 3, 4), [vec3(5), vec3(6, 7, 8)])
    greys, none = np.array([0, 51], "u1"), np.zeros(0, "i4")
    assert_as_drawn(device, shade, light=light, lights=device.buffer([light] * 3), greys=greys, none=none)


@iso.struct
class Rich:
    position: iso.Position
    size: iso.PointSize
    turn: mat2
    light: Light
    cell: ivec2


def test_varyings_of_every_type(device):
    @iso.vertex
    def dot(index: iso.VertexIndex) -> Rich:
        light = Light(True, mat2(1, 2, 3, 4), [vec3(5), vec3(6, 7, 8)])
        return Rich(vec4(index * 9, 0, 0, 1), 8, mat2(9, 10, 11, 12), light, ivec2(13, 14))

    @iso.fragment
    def shade(v: Rich, at: iso.PointCoord) -> vec4:
        return vec4(at, v.turn[1].x + v.light.turn[0].y * v.light.on, v.light.tints[1].z + v.cell.y)

    assert_as_drawn(device, shade, vertex=dot, state={"topology": "points"})


@iso.fragment
def flat(uv: vec2, texture: iso.Texture2D) -> vec4:
    return texture.sample(uv * 4) + texture.sample(uv * 4, bias=1) * 2 + texture.sample(uv, level=1) * 4


@iso.fragment
def layered(uv: vec2, texture: iso.TextureArray) -> vec4:
    return texture.sample(vec3(uv * 2, 3)) + texture.fetch(texture.size(1) - 2, 1)


@iso.fragment
def solid(uv: vec2, texture: iso.Texture3D) -> vec4:
    return texture.sample(vec3(uv * 2, 0.4)) + texture.sample_gradient(vec3(uv, 0), vec3(0.25, 0, 0), vec3(0))


@iso.fragment
def cubic(uv: vec2, texture: iso.TextureCube) -> vec4:
    return texture.sample(vec3(uv * 4 - 2, 1)) * texture.size().x


@pytest.mark.parametrize(
    ("kind", "shader"), {"2d": flat, "array": layered, "3d": solid, "cube": cubic}.items()
)
def test_textures_are_sampled_at_the_quads_level(device, kind, shader):
    texels = np.random.default_rng(0).random((6, 16, 16, 4), "f4")
    texture = device.texture(texels[0] if kind == "2d" else texels, kind=kind, mipmaps=True, wrap="repeat")
    assert_as_drawn(device, shader, texture=texture)


def test_a_target_serves_as_a_texture_and_as_a_shadow_map(device):
    @iso.fragment
    def shade(uv: vec2, shadow: iso.DepthTexture, picture: iso.Texture2D) -> vec4:
        return vec4(shadow.compare(uv, 0.4), shadow.compare(uv, 0.6), picture.sample(uv).xy)

    earlier = device.target(4, 4, depth=True)
    earlier.clear((0.2, 0.4, 0, 1), depth=0.5)
    assert_as_drawn(device, shade, shadow=earlier, picture=earlier)


def test_debugging_stores_nothing_twice(device):
    @iso.vertex
    def counting(point: vec4, corners: iso.Storage[int]) -> vec4:
        iso.atomic_add(corners, 0, 1)
        return point

    @iso.fragment
    def shade(at: iso.FragCoord, hits: iso.Storage[int], image: iso.Image2D) -> vec4:
        before = iso.atomic_add(hits, 0, 1)
        image.store(ivec2(at.xy), image.load(ivec2(at.xy)) + iso.dfdx(at.x))
        return vec4(before, hits[0], image.load(ivec2(at.xy)).xy)

    hits, corners = device.buffer([10]), device.buffer([0])
    image = device.texture(np.full((SIZE, SIZE, 4), 5, "f4"))
    [fragment], _ = debugged(
        device, shade, vertex=counting, point=COVER, corners=corners, hits=hits, image=image
    )
    assert fragment.result == vec4(10, 11, 6, 6)
    assert (hits.read()[0], corners.read()[0]) == (10 + SIZE * SIZE, 3)
    assert (image.read() == 6).all()


def test_a_shader_in_another_language_has_its_inputs_reported(device):
    class Foreign:
        def to_ir(self):
            return chatty.to_ir()

    [fragment], drawn = debugged(device, Foreign(), vertex=place, point=COVER, color=np.ones((3, 4)))
    assert (fragment.called, fragment.inputs["color"], drawn.tolist()) == (False, vec4(1), [1] * 4)


def test_an_exception_comes_from_the_shader_and_ends_the_debugging(device):
    @iso.fragment
    def shade(at: iso.FragCoord) -> vec4:
        return vec4(1 / (at.x - 0.5))

    target, pipeline = device.target(2, 2), device.pipeline(iso.fullscreen, shade)
    with pytest.raises(ZeroDivisionError) as caught, iso.debug_pixel(target, 0, 0):
        target.draw(pipeline, 3)
    assert caught.traceback[-1].name == "shade"
    target.draw(pipeline, 3)
    assert (target.read() == 255).all()
    assert iso.dfdx(3.0) == 0


def test_refusals(device):
    target = device.target(4, 2)
    for given, message in [
        ((target, 4, 0), "the pixel's x"),
        ((target, 0, -1), "the pixel's y"),
        ((target, 0.5, 0), "the pixel's x"),
        ((device, 0, 0), "debugged on a target"),
    ]:
        with pytest.raises(iso.Error, match=message), iso.debug_pixel(*given):
            pass
    with (
        iso.debug_pixel(target, 0, 0),
        pytest.raises(iso.Error, match="already"),
        iso.debug_pixel(target, 1, 1),
    ):
        pass


@iso.vertex
def storing_to_an_image(index: iso.VertexIndex, image: iso.Image2D) -> vec4:
    image.store(ivec2(0, 0), vec4(1))
    return vec4(index % 2 * 4 - 1, index // 2 * 4 - 1, 0, 1)


@pytest.mark.parametrize("level", [None, 0, 1])
def test_debugging_leaves_every_level_of_a_stored_image_as_the_draw_alone_does(device, level):
    @iso.fragment
    def white() -> vec4:
        return vec4(1)

    def levels_after(watch):
        texture = device.texture(np.zeros((4, 4, 4), "f4"), mipmaps=True)
        texture.write(np.full((2, 2, 4), 5, "f4"), level=1)
        texture.write(np.full((1, 1, 4), 7, "f4"), level=2)
        target = device.target(4, 4)
        image = texture if level is None else texture.target(level=level)
        with watch(target):
            target.draw(device.pipeline(storing_to_an_image, white), 3, image=image)
        return [texture.read(each).tolist() for each in range(3)]

    debugged_levels = levels_after(lambda target: iso.debug_pixel(target, 1, 1))
    assert debugged_levels == levels_after(nullcontext)
    assert debugged_levels[2] == [[[7] * 4]]
