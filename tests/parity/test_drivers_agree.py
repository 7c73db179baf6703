"""Vulkan and OpenGL, on one device's own rasteriser, give the same pixels for random work."""

from contextlib import ExitStack
from typing import get_args

import numpy as np
import pytest

import isoshade as iso
from isoshade import vec2, vec4
from isoshade.backend import BlendFactor, BlendOperation, Compare
from support.soups import Varyings, label, place, soup

WIDTH, HEIGHT = 67, 53
FACTORS = tuple(name for name in get_args(BlendFactor) if "constant" not in name)
FORMATS = ["rgba8", "rgba8_srgb", "rgba16f", "rgba32f"]
TOPOLOGIES = ["triangles", "triangle_strip", "lines", "line_strip"]


@iso.struct
class Sprite:
    position: iso.Position
    size: iso.PointSize
    color: vec4


@pytest.fixture(scope="module")
def agree(backends):
    """Asserts that `render(device)` gives the same arrays on both, and that they show something."""
    if not {"vulkan", "gl"} <= set(backends):
        pytest.skip("--backend leaves one of the two out")
    with ExitStack() as stack:
        vulkan, gl = (stack.enter_context(iso.open(name, raster="driver")) for name in ("vulkan", "gl"))

        def agree(render):
            for number, (expected, actual) in enumerate(zip(render(vulkan), render(gl), strict=True)):
                assert len(np.unique(expected)) > 3
                differs = (expected != actual).reshape(HEIGHT, WIDTH, -1).any(axis=2)
                assert not differs.any(), (
                    f"image {number}: {differs.sum()} pixels differ, by up to "
                    f"{np.abs(expected.astype(float) - actual).max():g}, "
                    f"first at (y, x) = {np.argwhere(differs)[0]}"
                )

        yield agree


def drawn(device, vertices, *, format="rgba8", samples=1, **state):
    """The colours, the labels and the depths."""
    target = device.target(
        WIDTH, HEIGHT, format={"color": format, "label": "r32i"}, depth=True, samples=samples
    )
    target.clear((0.1, 0.3, 0.6, 0.8), depth=0.7)
    target.draw(device.pipeline(place, label, **state), **vertices)
    images = [target["color"].read(), target["label"].read()]
    return [*images, target.depth.read()] if state.get("depth_test") else images


@pytest.mark.parametrize("samples", [1, 4])
@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_primitives(agree, topology, samples):
    state = {"topology": topology, "depth_test": "less"}
    agree(lambda device: drawn(device, soup(90), format="rgba32f", samples=samples, **state))


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_primitives_that_cross_the_near_and_far_planes(agree, topology):
    vertices = soup(90)
    vertices["point"][::5, 2] *= 3
    vertices["point"][::7, 2] *= -1
    agree(lambda device: drawn(device, vertices, topology=topology, depth_test="less"))


# Not lines: a driver may clip one at the picture's edge or beyond it, which moves its pixels.
@pytest.mark.parametrize("topology", ["triangles", "triangle_strip"])
def test_triangles_that_are_off_the_picture_or_behind_the_eye(agree, topology):
    vertices = soup(90, reach=2)
    vertices["point"][::7] *= (1, 1, -1, -1)
    agree(lambda device: drawn(device, vertices, topology=topology, depth_test="less"))


def test_edges_through_pixel_centres(agree):
    vertices, size = soup(300), np.array([WIDTH, HEIGHT])
    centres = np.random.default_rng(1).integers(0, size // 6, (300, 2)) * 6 + 0.5
    vertices["point"] = np.column_stack([centres / size * 2 - 1, np.zeros(300), np.ones(300)])
    agree(lambda device: drawn(device, vertices, blend="alpha"))


@pytest.mark.parametrize("samples", [1, 4])
def test_points(agree, samples):
    @iso.vertex
    def sprite(point: vec4, color: vec4) -> Sprite:
        return Sprite(point, 1 + color.w * 6, color)

    @iso.fragment
    def shade_sprite(v: Sprite, at: iso.PointCoord) -> vec4:
        return vec4(at, v.color.xy)

    def render(device):
        target = device.target(WIDTH, HEIGHT, depth=True, samples=samples)
        target.draw(device.pipeline(sprite, shade_sprite, topology="points", depth_test="less"), **soup(200))
        return target.read(), target.depth.read()

    agree(render)


@pytest.mark.parametrize("cull", ["back", "front"])
def test_culling(agree, cull):
    agree(lambda device: drawn(device, soup(60), cull=cull))


@pytest.mark.parametrize("test", [name for name in get_args(Compare) if name not in ("never", "equal")])
def test_depth_tests(agree, test):
    agree(lambda device: drawn(device, soup(60), depth_test=test))


@pytest.mark.parametrize("bias", [(1000, 0), (0, 2), (-500, -1.5)])
def test_depth_bias(agree, bias):
    agree(lambda device: drawn(device, soup(60), depth_test="less", depth_bias=bias))


@pytest.mark.parametrize("samples", [1, 4])
@pytest.mark.parametrize("format", FORMATS)
def test_alpha_blending_in_each_format(agree, format, samples):
    agree(lambda device: drawn(device, soup(60), format=format, samples=samples, blend="alpha"))


@pytest.mark.parametrize("first", range(len(FACTORS)))
def test_every_blend_factor_and_operation(agree, first):
    factors, operations = FACTORS * 2, get_args(BlendOperation) * 3
    blend = iso.Blend(*factors[first : first + 10 : 3], *operations[first : first + 2])
    agree(lambda device: drawn(device, soup(30), format="rgba16f", blend=blend))


@pytest.mark.parametrize("clip_space", ["vulkan", "gl"])
def test_viewports_scissors_coordinates_and_derivatives(agree, clip_space):
    @iso.fragment
    def slopes(v: Varyings, at: iso.FragCoord) -> vec4:
        return vec4(at.xy, iso.dfdx(v.color.x), iso.dfdy(v.color.x))

    def render(device):
        target = device.target(WIDTH, HEIGHT, format="rgba32f")
        view = target.view(viewport=(-9, 5, 60, 70), scissor=(3, 8, 41, 37))
        view.draw(device.pipeline(place, slopes, clip_space=clip_space), **soup(30))
        return [target.read()]

    agree(render)


@iso.fragment
def flat(v: Varyings, texture: iso.Texture2D) -> vec4:
    return texture.sample(v.color.xy * 4 - vec2(1.5))


@iso.fragment
def layered(v: Varyings, texture: iso.TextureArray) -> vec4:
    return texture.sample(v.color.xyz * 6 - 1)


@iso.fragment
def solid(v: Varyings, texture: iso.Texture3D) -> vec4:
    return texture.sample(v.color.xyz * 4 - 1.5)


@iso.fragment
def cubic(v: Varyings, texture: iso.TextureCube) -> vec4:
    return texture.sample(v.color.xyz - 0.5)


def textured(device, kind, **options):
    shader = {"2d": flat, "array": layered, "3d": solid, "cube": cubic}[kind]
    texels = np.random.default_rng(2).integers(0, 256, (23, 37, 4) if kind == "2d" else (6, 16, 16, 4), "u1")
    target, texture = device.target(WIDTH, HEIGHT), device.texture(texels, kind=kind, **options)
    target.draw(device.pipeline(place, shader), texture=texture, **soup(60))
    return [target.read()]


@pytest.mark.parametrize("wrap", ["clamp", "repeat", "mirror"])
@pytest.mark.parametrize("filter", ["nearest", "linear"])
@pytest.mark.parametrize("mipmaps", [False, True])
def test_samplers(agree, filter, wrap, mipmaps):
    agree(lambda device: textured(device, "2d", filter=filter, wrap=wrap, mipmaps=mipmaps))


@pytest.mark.parametrize("srgb", [False, True])
@pytest.mark.parametrize("kind", ["2d", "array", "3d", "cube"])
def test_each_kind_of_texture(agree, kind, srgb):
    agree(lambda device: textured(device, kind, wrap="repeat", mipmaps=True, srgb=srgb))


def test_depth_comparison(agree):
    @iso.fragment
    def lit(v: Varyings, shadow: iso.DepthTexture) -> vec4:
        return vec4(shadow.compare(v.color.xy, v.color.z))

    def render(device):
        shadow, target = device.target(16, 16, format=None, depth=True), device.target(WIDTH, HEIGHT)
        shadow.draw(device.pipeline(place), **soup(30, seed=3))
        target.draw(device.pipeline(place, lit), shadow=shadow, **soup(60))
        return [target.read()]

    agree(render)
