"""Depth images that targets share, depth cubes and arrays, and slices of a 3d texture as targets."""

import numpy as np

import isoshade as iso
from isoshade import vec4
from isoshade.conformance.case import case
from isoshade.conformance.judging import expect
from isoshade.conformance.rig import (
    SIZE,
    WHITE,
    Probed,
    X,
    box,
    canvas,
    flat_color,
    place,
    probe,
    ramp,
    red,
    sample_2d,
)

_AXES = np.array([(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)])


@iso.fragment
def _compare_cube(v: Probed, image: iso.DepthTextureCube) -> vec4:
    return vec4(image.compare(v.at.xyz, v.at.w))


@iso.fragment
def _compare_array(v: Probed, image: iso.DepthTextureArray) -> vec4:
    return vec4(image.compare(v.at.xyz, v.at.w))


@case()
def targets_share_a_depth_image(device: iso.Device) -> None:
    first = canvas(device, None, depth=True)
    first.draw(device.pipeline(place), at=ramp(0, 1))
    second = canvas(device, depth=first.depth)
    second.draw(flat_color(device, depth_test="less"), at=box(), color=WHITE)
    expect("what the first one's depth hides", red(second), X > 4)
    expect("what the second one adds to it", first.depth.read(), np.minimum(X / 8, 0.5), 1e-6)


@case("depth_textures")
def a_depth_cube_is_drawn_face_by_face(device: iso.Device) -> None:
    cube = device.texture(np.full((6, SIZE, SIZE), 0.75), kind="cube", format="depth32f")
    for face in 1, 4:
        cube.target(layer=face).draw(device.pipeline(place), at=box(z=0.25))
    depths = np.array([0.75, 0.25, 0.75, 0.75, 0.25, 0.75])
    expect("the faces", cube.read(), depths[:, None, None], 1e-6)
    lit = probe(device, _compare_cube, np.column_stack([_AXES, [0.5] * 6]), image=cube)
    expect("the comparisons", lit[:, 0], depths > 0.5)


@case("depth_textures")
def a_layer_of_a_depth_array_serves_a_colour_target(device: iso.Device) -> None:
    stack = device.texture(np.ones((3, SIZE, SIZE)), kind="array", format="depth32f")
    layer = stack.target(layer=1).depth
    target, pipeline = canvas(device, depth=layer), flat_color(device, depth_test="less")
    for depth in 0.5, 0.25:
        target.draw(pipeline, at=box(z=depth), color=WHITE)
        expect(
            "the layer, as a texture", probe(device, sample_2d, [(0.5, 0.5)], image=layer)[0, 0], depth, 1e-6
        )
    lit = probe(device, _compare_array, [(0.5, 0.5, number, 0.4) for number in range(3)], image=stack)
    expect("the comparisons", lit[:, 0], [1, 0, 1])


@case("volume_targets")
def a_slice_is_drawn_and_the_others_are_kept(device: iso.Device) -> None:
    volume = device.texture(np.full((4, SIZE, SIZE, 4), 0.5, np.float32), kind="3d", mipmaps=True)
    target = volume.target(layer=2, depth=True)
    target.clear(0)
    target.draw(flat_color(device, depth_test="less"), at=box(0, 0, 4, 8), color=WHITE)
    expect("the slice", red(target), X < 4)
    expect("the volume", volume.read()[..., 0], np.where(np.arange(4)[:, None, None] == 2, X < 4, 0.5))
    target["color"].build_mipmaps()
    volume.target(level=1, layer=0).clear(2)
    expect("level 1", volume.read(1)[:, 0, :, 0], [(2, 2, 2, 2), (0.75, 0.75, 0.25, 0.25)])
