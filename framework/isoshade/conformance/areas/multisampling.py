"""Four samples for each pixel, at the standard places: 1/8, 3/8, 5/8 and 7/8 of the way along each axis."""

import numpy as np

import isoshade as iso
from isoshade.conformance.case import case
from isoshade.conformance.judging import ONE_LEVEL, expect
from isoshade.conformance.rig import WHITE, X, Y, box, canvas, flat_color, inside, place, ramp, red


@case()
def edges_are_resolved_to_their_coverage(device: iso.Device) -> None:
    pipeline = flat_color(device)
    for share in (0.25, 0.5, 0.75):
        target = canvas(device, "rgba8", samples=4)
        target.draw(pipeline, at=box(0, 0, 2 + share, 5 + share), color=WHITE)
        covered = np.clip(2.5 + share - X, 0, 1) * np.clip(5.5 + share - Y, 0, 1)
        expect(f"edges {share} into a pixel", red(target), covered * 255, ONE_LEVEL, ~inside(2, 5, 3, 6))


@case()
def samples_last_from_one_pass_to_the_next(device: iso.Device) -> None:
    target, pipeline = canvas(device, "rgba8", samples=4), flat_color(device)
    target.draw(pipeline, at=box(0, 0, 3.5, 8), color=WHITE)
    expect("the first half of a pixel", red(target)[:, 3], 127.5, ONE_LEVEL)
    target.draw(pipeline, at=box(3.5, 0, 8, 8), color=WHITE)
    expect("both halves, which leave no seam", red(target), 255)
    target.clear((0.2, 0, 0, 0))
    expect("a clear with no draw", red(target), 51)


@case()
def depth_is_tested_for_each_sample(device: iso.Device) -> None:
    target = canvas(device, "rgba8", samples=4, depth=True)
    target.draw(device.pipeline(place), at=box(0, 0, 3.5, 8, z=0.25))
    device.flush()
    target.draw(flat_color(device, depth_test="less"), at=ramp(0.5, 0.75), color=WHITE)
    expect("what shows past an edge in depth", red(target), np.clip(X - 3, 0, 1) * 255, ONE_LEVEL)


@case()
def blending_is_for_each_sample(device: iso.Device) -> None:
    target = canvas(device, "rgba8", samples=4)
    target.draw(flat_color(device, blend="add"), at=np.r_[box(0, 0, 3.5, 8), box()], color=(0.8, 0, 0, 0))
    expect("two samples that saturate and two that do not", red(target)[:, 3], (255 + 204) / 2, ONE_LEVEL)


@case()
def a_scissor_cuts_between_pixels(device: iso.Device) -> None:
    target = canvas(device, "rgba8", samples=4)
    target.view(scissor=(2, 2, 3, 3)).draw(flat_color(device), at=box(), color=WHITE)
    target.view(viewport=(6, 5, 1, 2)).draw(flat_color(device), at=box(-8, -8, 16, 16), color=WHITE)
    expect("a scissor and a viewport", red(target), 255 * (inside(2, 2, 5, 5) | inside(6, 5, 7, 7)))


@iso.struct
class _Two:
    color: iso.vec4
    glow: iso.vec4


@iso.fragment
def _upper_half(pixel: iso.FragCoord) -> _Two:
    if pixel.y > 4:
        iso.discard()
    return _Two(iso.vec4(1), iso.vec4(8))


@case()
def each_image_is_resolved_and_cleared_on_its_own(device: iso.Device) -> None:
    target = canvas(device, {"color": "rgba8", "glow": "rgba16f"}, samples=4)
    target.draw(device.pipeline(place, _upper_half), at=box(0, 0, 3.5, 8))
    covered = np.clip(4 - X, 0, 1) * (Y < 4)
    expect("the first image", red(target), covered * 255, ONE_LEVEL)
    target.clear((0.2, 0, 0, 0), glow=None)
    expect("the image that was cleared", red(target), 51)
    expect("the image that was kept", target["glow"].read()[..., 0], covered * 8)
