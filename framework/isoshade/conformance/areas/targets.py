"""Targets: their sizes, their several images, and drawing into textures."""

import numpy as np

import isoshade as iso
from isoshade import ir, vec2, vec4
from isoshade.conformance.case import case
from isoshade.conformance.judging import expect, noise
from isoshade.conformance.rig import WHITE, X, box, canvas, flat_color, inside, place, red

_SEVERAL = {"color": "rgba8", "id": "r32i", "motion": "rg32f"}


@case()
def a_target_starts_as_zeros_with_depth_1(device: iso.Device) -> None:
    for _ in range(2):  # the second may get the memory of the first
        target = canvas(device, _SEVERAL, depth=True)
        for name in _SEVERAL:
            expect(f"the image {name!r}", target[name].read(), 0)
        expect("the depth", target.depth.read(), np.ones((8, 8)))
        target.clear(WHITE, id=5, motion=3, depth=0.5)
        target.release()
        device.wait()


@iso.fragment
def _own_place(pixel: iso.FragCoord) -> vec4:
    return vec4(int(pixel.x) % 251, int(pixel.y) % 251, 7, 255) / 255


@case(each=["rgba8", "r8"])
def odd_sizes_have_no_skew(device: iso.Device, format: str) -> None:
    pipeline = device.pipeline(iso.fullscreen, _own_place)
    for width, height in ((1, 1), (3, 5), (255, 257)):
        target = device.target(width, height, format=format)
        target.draw(pipeline, 3)
        y, x = np.mgrid[:height, :width] % 251
        wanted = np.dstack(np.broadcast_arrays(x, y, 7, 255))[..., : len(format) - 1]
        expect(f"a {width}x{height} target", target.read(), wanted)


@iso.struct
class _Outputs:
    motion: vec2
    color: vec4
    id: int


@iso.fragment
def _all_three(number: iso.Uniform[int]) -> _Outputs:
    return _Outputs(vec2(-2.5, number), vec4(1, 0, 0.2, 1), number)


@iso.struct
class _IdAlone:
    id: int


@iso.fragment
def _only_id() -> _IdAlone:
    return _IdAlone(3)


@case()
def outputs_go_to_images_by_name(device: iso.Device) -> None:
    target = canvas(device, _SEVERAL)
    target.clear(color=(0, 1, 0, 1), id=-1, motion=(4, 5))
    target.draw(device.pipeline(place, _all_three), at=box(0, 0, 4, 8), number=-70000)
    left = (X < 4)[..., None]
    expect("color", target["color"].read(), np.where(left, (255, 0, 51, 255), (0, 255, 0, 255)))
    expect("id", target["id"].read(), np.where(left, -70000, -1))
    expect("motion", target["motion"].read(), np.where(left, (-2.5, -70000), (4, 5)))


@case()
def an_image_with_no_output_is_kept(device: iso.Device) -> None:
    target = canvas(device, _SEVERAL)
    target.clear(WHITE, motion=(4, 5))
    target.draw(device.pipeline(place, _only_id), at=box())
    for name, wanted in (("color", 255), ("id", 3), ("motion", (4, 5))):
        expect(name, target[name].read(), wanted)


@case()
def a_clear_keeps_the_images_given_none(device: iso.Device) -> None:
    target = canvas(device, _SEVERAL, depth=True)
    target.draw(device.pipeline(place, _all_three, depth_test="less"), at=box(z=0.25), number=9)
    target.clear(None, id=2**31 - 1, motion=None, depth=None)
    for name, wanted in (("color", (255, 0, 51, 255)), ("id", 2**31 - 1), ("motion", (-2.5, 9))):
        expect(name, target[name].read(), wanted)
    expect("depth", target.depth.read(), 0.25)


@case()
def eight_bits_are_clamped_and_floats_are_not(device: iso.Device) -> None:
    pipeline, color = flat_color(device), (-3, 1000, 0.2, 2)
    for format, wanted in (("rgba8", (0, 255, 51, 255)), ("rgba32f", np.array(color, "f4"))):
        target = canvas(device, format)
        target.clear(color)
        target.draw(pipeline, at=box(0, 0, 4, 8), color=color)
        expect(f"a clear and a draw to {format}", target.read(), wanted)


@case("textures", each=["2d", "array", "cube"])
def drawing_to_one_level_of_one_layer(device: iso.Device, kind: ir.ImageKind) -> None:
    layer = 0 if kind == "2d" else 4
    texels = noise(6, 16, 16, 4).astype(np.uint8)
    texture = device.texture(texels[0] if kind == "2d" else texels, kind=kind, mipmaps=True)
    wanted = [texture.read(level).copy() for level in range(texture.levels)]
    drawn = wanted[1] if kind == "2d" else wanted[1][layer]
    target = texture.target(level=1, layer=layer, depth=True)
    pipeline = flat_color(device, depth_test="less")
    target.draw(pipeline, at=box(1, 0, 3, 5), color=WHITE)
    target.draw(pipeline, at=box(1, 0, 3, 5, z=0.75), color=(0, 0, 0, 0))
    drawn[inside(1, 0, 3, 5)] = 255
    expect("the target", target.read(), drawn)
    texture.target(level=2, layer=layer).clear((1, 0, 1, 0))
    (wanted[2] if kind == "2d" else wanted[2][layer])[:] = (255, 0, 255, 0)
    for level, texels in enumerate(wanted):
        expect(f"level {level} of the texture", texture.read(level), texels)


@iso.fragment
def _brighter(pixel: iso.FragCoord, source: iso.Texture2D) -> vec4:
    return source.fetch(iso.ivec2(pixel.xy)) * 2 + 1


@case("textures")
def targets_feed_each_other_in_turn(device: iso.Device) -> None:
    first, second = canvas(device), canvas(device)
    first.draw(flat_color(device), at=box(1, 0, 3, 5), color=WHITE)
    pipeline = device.pipeline(iso.fullscreen, _brighter)
    for _ in range(3):
        second.draw(pipeline, 3, source=first)
        first.draw(pipeline, 3, source=second)
    expect("six passes of 2x + 1", red(first), 63 + 64 * inside(1, 0, 3, 5))
