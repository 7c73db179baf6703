"""Filters, wraps and levels, for each kind of texture.

Coordinates lie on eighths of a texel, so that the four bits of weight that Vulkan promises are exact.
"""

from itertools import product
from typing import get_args

import numpy as np

import isoshade as iso
from isoshade import ir, vec2, vec3, vec4
from isoshade.backend import Filter, Wrap
from isoshade.conformance.case import case
from isoshade.conformance.judging import Array, expect, from_srgb, noise
from isoshade.conformance.rig import Probed, box, canvas, column, place, probe, red, sample_2d, show

# Drivers filter 8-bit texels in little more than 8 bits, and round after each axis.
_FILTERING = 2.5 / 255

_WRAPS: tuple[Wrap, ...] = ("clamp", "repeat", "mirror")  # a border is a capability of its own


def _wrapped(index: Array, size: int, wrap: Wrap) -> Array:
    if wrap == "mirror":
        return np.asarray(np.minimum(index % (2 * size), (-1 - index) % (2 * size)))
    return np.asarray(index % size if wrap == "repeat" else index.clip(0, size - 1))


def _filtered(texels: Array, at: Array, filter: Filter, wrap: Wrap) -> Array:
    """Samples with any number of axes. `at` is in texels, x first."""
    start = at - 0.5 if filter == "linear" else np.floor(at)
    total = np.zeros((len(at), 4))
    for corner in product((0, 1), repeat=at.shape[1]):
        index = np.floor(start).astype(int) + corner
        weight = np.prod(1 - abs(start - index), axis=1, keepdims=True)
        axes = [_wrapped(each, size, wrap) for each, size in zip(index.T[::-1], texels.shape, strict=False)]
        total += weight * texels[tuple(axes)]
    return total


def _places(*sizes: int) -> Array:
    """In texels: inside the texture and to both sides of it, but never where two texels meet."""
    return np.stack(
        [(noise(48, below=20 * size, seed=n) * 2 + 1) / 8 - 2 * size for n, size in enumerate(sizes)], 1
    )


@iso.fragment
def _sample_3d(v: Probed, image: iso.Texture3D) -> vec4:
    return image.sample(v.at.xyz)


@iso.fragment
def _sample_array(v: Probed, image: iso.TextureArray) -> vec4:
    return image.sample(v.at.xyz)


@iso.fragment
def _sample_cube(v: Probed, image: iso.TextureCube) -> vec4:
    return image.sample(v.at.xyz)


@case("textures", each=product(get_args(Filter), _WRAPS))
def in_two_dimensions(device: iso.Device, sampler: tuple[Filter, Wrap]) -> None:
    filter, wrap = sampler
    texels, at = noise(2, 4, 4).astype(np.uint8), _places(4, 2)
    got = probe(device, sample_2d, at / (4, 2), image=device.texture(texels, filter=filter, wrap=wrap))
    expect("the samples", got, _filtered(texels / 255, at, filter, wrap), _FILTERING)


@case("textures", each=[("nearest", "mirror"), ("linear", "clamp"), ("linear", "repeat")])
def in_three_dimensions(device: iso.Device, sampler: tuple[Filter, Wrap]) -> None:
    filter, wrap = sampler
    texels, at = noise(8, 2, 4, 4).astype(np.uint8), _places(4, 2, 8)
    image = device.texture(texels, kind="3d", filter=filter, wrap=wrap)
    got = probe(device, _sample_3d, at / (4, 2, 8), image=image)
    expect("the samples", got, _filtered(texels / 255, at, filter, wrap), _FILTERING)


@case("textures", each=[1, 3])
def an_array_takes_the_nearest_layer(device: iso.Device, layers: int) -> None:
    texels = noise(layers, 1, 1, 4).astype(np.uint8)
    asked = np.array([-4, 0, 0.4, 0.6, 1.4, 2, 9])
    image = device.texture(texels, kind="array", wrap="repeat")
    got = probe(device, _sample_array, [(0.5, 0.5, layer) for layer in asked], image=image)
    expect("the samples", got, texels[np.rint(asked).clip(0, layers - 1).astype(int), 0, 0] / 255, _FILTERING)


@case("textures")
def cube_faces_have_their_order_and_orientation(device: iso.Device) -> None:
    texels = noise(6, 2, 2, 4).astype(np.uint8)
    directions = [
        [(1, -t, -s), (-1, -t, s), (s, 1, t), (s, -1, -t), (s, -t, 1), (-s, -t, -1)][face]
        for face, t, s in product(range(6), (-0.5, 0.5), (-0.5, 0.5))
    ]
    image = device.texture(texels, kind="cube", filter="nearest")
    expect(
        "each texel",
        probe(device, _sample_cube, np.array(directions) * 3, image=image),
        texels.reshape(-1, 4) / 255,
        _FILTERING,
    )


@case("textures")
def cubes_are_seamless(device: iso.Device) -> None:
    faces = noise(6, 1, 1, 4).astype(np.uint8)
    image = device.texture(np.tile(faces, (1, 4, 4, 1)), kind="cube")
    got = probe(device, _sample_cube, [(1, 1, 0), (0, -1, -1)], image=image)
    expect(
        "the mean of two faces at their edge",
        got,
        faces[[(0, 2), (3, 5)], 0, 0].mean(axis=1) / 255,
        _FILTERING,
    )


@case("textures")
def srgb_is_decoded_before_filtering(device: iso.Device) -> None:
    texels = np.array([[(0, 255, 100, 0), (255, 10, 200, 255)]], np.uint8)
    got = probe(device, sample_2d, [(0.5, 0.5)], image=device.texture(texels, srgb=True))
    expect("the mean of two texels", got, from_srgb(texels).mean(axis=1), _FILTERING)


def _numbered_levels(device: iso.Device, filter: Filter = "linear", kind: ir.ImageKind = "2d") -> iso.Texture:
    """32 texels wide. Level n is filled with n / 5."""
    layers = {"2d": (), "array": (2,), "3d": (1,), "cube": (6,)}[kind]
    texture = device.texture(np.zeros((*layers, 32, 32, 4), np.uint8), mipmaps=True, filter=filter, kind=kind)
    for level in range(1, 6):
        texture.write(np.full((*layers, 32 >> level, 32 >> level, 4), 51 * level, np.uint8), level=level)
    return texture


# In levels: what a driver may lose in a logarithm and in blending two levels.
_LEVEL_ERROR = 0.1


@iso.fragment
def _at_level(v: Probed, image: iso.Texture2D) -> vec4:
    return image.sample(vec2(0.5), level=v.at.x) * 5


@case("textures")
def an_explicit_level(device: iso.Device) -> None:
    got = probe(device, _at_level, [-2, 0, 1, 2.5, 5, 20], image=_numbered_levels(device))
    expect("the level, filtered linearly", got[:, 0], [0, 0, 1, 2.5, 5, 5], _LEVEL_ERROR)
    got = probe(device, _at_level, [0.3, 0.7, 3.2], image=_numbered_levels(device, "nearest"))
    expect("the nearest level", got[:, 0], [0, 1, 3], _LEVEL_ERROR)


@iso.fragment
def _by_derivatives(pixel: iso.FragCoord, image: iso.Texture2D, step: iso.Uniform[vec2]) -> vec4:
    at = pixel.xy * step / 32
    return 5 * vec4(
        image.sample(at).x,
        image.sample(at, bias=1.0).x,
        image.sample_gradient(vec2(0.5), vec2(step.x / 32, 0), vec2(0, step.y / 32)).x,
        0,
    )


@case("textures")
def the_level_follows_derivatives_bias_and_gradients(device: iso.Device) -> None:
    target, image = canvas(device), _numbered_levels(device)
    pipeline = device.pipeline(iso.fullscreen, _by_derivatives)
    for step, level in (((0.25, 0.25), -2), ((1, 1), 0), ((4, 1), 2), ((2, 8), 3)):
        target.draw(pipeline, 3, image=image, step=step)
        wanted = np.maximum([level, level + 1, level], 0)
        expect(f"the levels for {step} texels a pixel", target.read()[..., :3], wanted, _LEVEL_ERROR)


@iso.fragment
def _other_kinds(
    pixel: iso.FragCoord, layers: iso.TextureArray, volume: iso.Texture3D, cube: iso.TextureCube
) -> vec4:
    """Each way to choose a level, one for each row, asks for level 2."""
    at, dx, dy = vec3(pixel.xy / 32, 1), vec3(1 / 8, 0, 0), vec3(0, 1 / 8, 0)
    ahead = vec3((pixel.xy - 4) / 16, 1)
    biased = layers.sample(at, bias=2.0).x, volume.sample(at, bias=2.0).x, cube.sample(ahead, bias=2.0).x
    chosen = layers.sample(at, level=2.0).x, volume.sample(at, level=2.0).x, cube.sample(ahead, level=2.0).x
    sloped = (
        layers.sample_gradient(at, dx.xy, dy.xy).x,
        volume.sample_gradient(at, dx, dy).x,
        cube.sample_gradient(ahead, dx * 2, dy * 2).x,
    )
    return vec4(vec3((biased, chosen, sloped)[int(pixel.y) % 3]) * 5, 2)


@case("textures")
def levels_of_arrays_volumes_and_cubes(device: iso.Device) -> None:
    layers, volume, cube = (_numbered_levels(device, kind=kind) for kind in ("array", "3d", "cube"))
    target = canvas(device)
    target.draw(device.pipeline(iso.fullscreen, _other_kinds), 3, layers=layers, volume=volume, cube=cube)
    expect("the level, by rows of bias, level and gradient", target.read(), 2, _LEVEL_ERROR)


@iso.vertex
def _in_vertex_stage(index: iso.VertexIndex, image: iso.Texture2D) -> Probed:
    levels = vec2(image.sample(vec2(0.5)).x, image.sample(vec2(0.5), level=2.0).x)
    return Probed(column(index, 0, 1), vec4(levels * 5, image.size()))


@case("textures")
def in_the_vertex_stage(device: iso.Device) -> None:
    target = canvas(device)
    target.draw(
        device.pipeline(_in_vertex_stage, show, topology="triangle_strip"), 4, image=_numbered_levels(device)
    )
    expect("level 0, level 2 and the size", target.read(), (0, 2, 32, 32), _LEVEL_ERROR)


@iso.compute
def _in_kernel(image: iso.Texture2D, seen: iso.Storage[vec2]) -> None:
    seen[0] = vec2(image.sample(vec2(0.5)).x, image.sample(vec2(0.5), level=3.0).x) * 5


@case("compute")
def in_a_kernel(device: iso.Device) -> None:
    seen = device.buffer(np.ones(2, np.float32))
    device.kernel(_in_kernel).run(1, image=_numbered_levels(device), seen=seen)
    expect("level 0 and level 3", seen.read(), (0, 3), _LEVEL_ERROR)


@iso.fragment
def _shadowed(v: Probed, shadows: iso.DepthTexture) -> vec4:
    return vec4(shadows.compare(v.at.xy, v.at.z), shadows.size(), 0)


@case("textures")
def depth_comparison(device: iso.Device) -> None:
    shadows = canvas(device, None, depth=True)
    shadows.clear(depth=0.75)
    shadows.draw(device.pipeline(place), at=box(0, 0, 4, 2, z=0.25))
    asked = [
        (0.2, 0.1, 0.2),
        (0.2, 0.1, 0.3),
        (0.2, 0.9, 0.3),
        (0.8, 0.1, 0.75),
        (0.8, 0.1, 0.8),
        (0.5, 0.1, 0.5),
    ]
    got = probe(device, _shadowed, asked, shadows=shadows)
    expect("the share of texels with z <= depth", got[:, 0], [1, 0, 1, 1, 0, 0.5], 0.01)
    expect("the size", got[:, 1:3], 8)
    got = probe(device, _shadowed, [(0.49, 0.1, 0.5)], shadows=shadows.depth.sampled(filter="nearest"))
    expect("the nearest texel alone", got[0, 0], 0)


@iso.fragment
def _two_ways(first: iso.Texture2D, second: iso.Texture2D, third: iso.Texture2D) -> vec4:
    at = vec2(1.375, 0.5)
    return vec4(first.sample(at).x + 10 * second.sample(at).x + 100 * third.sample(at).x)


@case("textures")
def each_binding_has_its_own_sampler(device: iso.Device) -> None:
    texture = device.texture(np.array([[0, 255]], np.uint8))
    other = device.texture(np.array([[51]], np.uint8))
    target = canvas(device)
    pipeline = device.pipeline(iso.fullscreen, _two_ways)
    target.draw(pipeline, 3, first=texture, second=texture.sampled(wrap="repeat"), third=other)
    expect("one image clamped and repeated, and another", red(target), 1 + 2.5 + 20, 0.1)
