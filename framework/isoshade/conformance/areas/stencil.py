"""The stencil. It cannot be read, so each case draws with a test to see what it holds."""

from typing import Any

import numpy as np

import isoshade as iso
from isoshade import vec4
from isoshade.backend import StencilOperation
from isoshade.conformance.case import case
from isoshade.conformance.judging import Array, expect
from isoshade.conformance.rig import WHITE, X, Y, box, canvas, flat_color, inside, place, red


def _holds(target: iso.Target, value: int) -> Array:
    """The share of each pixel's samples at which the stencil has that value."""
    target.clear(depth=None, stencil=None)
    target.draw(flat_color(target.device, stencil=iso.Stencil("equal", value)), at=box(), color=WHITE)
    return red(target)


def _marker(device: iso.Device, **options: Any) -> iso.Pipeline:
    return flat_color(device, stencil=iso.Stencil(reference=1, on_pass="replace"), **options)


# Two operations, the value before them, and what each makes of it with a reference of 0x35.
_OUTCOMES: dict[tuple[StencilOperation, StencilOperation], tuple[int, int, int]] = {
    ("zero", "invert"): (0x0F, 0, 0xF0),
    ("increment", "increment_wrap"): (255, 255, 0),
    ("decrement", "decrement_wrap"): (0, 0, 255),
    ("replace", "keep"): (0, 0x35, 0),
}


@case("stencil", each=_OUTCOMES)
def each_side_has_its_operation(device: iso.Device, names: tuple[StencilOperation, StencilOperation]) -> None:
    target, (before, *after) = canvas(device, stencil=True), _OUTCOMES[names]
    target.clear(stencil=before)
    sides = tuple(iso.Stencil(reference=0x35, on_pass=name) for name in names)
    target.draw(
        flat_color(device, stencil=sides),
        at=np.concatenate([box(0, 0, 4, 8), box(4, 0, 8, 8)[::-1]]),
        color=WHITE,
    )
    expect("where the result is 0", _holds(target, 0), np.where(X < 4, *after) == 0)
    expect("where it is the other", _holds(target, max(after)), np.where(X < 4, *after) == max(after))


@case("stencil")
def each_outcome_has_its_operation(device: iso.Device) -> None:
    target = canvas(device, stencil=True)
    target.draw(_marker(device), at=box(0, 0, 8, 4), color=WHITE)
    target.draw(device.pipeline(place), at=box(0, 0, 4, 8, 0.25))
    target.clear(depth=None, stencil=None)
    # Under the mask the reference is 0, which is less than 1 but not less than 0.
    test = iso.Stencil("less", 0xF0, "increment", "invert", "zero", read_mask=0x0F, write_mask=0x3F)
    target.draw(flat_color(device, stencil=test, depth_test="less"), at=box(), color=WHITE)
    expect("the colour", red(target), inside(4, 0, 8, 4))
    expect("the depth", target.depth.read(), np.where(X < 4, 0.25, np.where(Y < 4, 0.5, 1)))
    expect("what passed", _holds(target, 2), inside(4, 0, 8, 4))
    expect("what was hidden", _holds(target, 0), inside(0, 0, 4, 4))
    expect("what failed", _holds(target, 0x3F), Y > 4)


@iso.fragment
def _left_half(pixel: iso.FragCoord) -> vec4:
    if pixel.x > 4:
        iso.discard()
    return vec4(1)


@case("stencil")
def layers_of_one_draw_count_unless_discarded(device: iso.Device) -> None:
    target = canvas(device, stencil=True, batch=2)
    pipeline = device.pipeline(place, _left_half, stencil=iso.Stencil(on_pass="increment"))
    corners = np.concatenate([box(), box(0, 0, 8, 4)])
    target.draw(pipeline, at=iso.each([corners, corners * (1, -1, 1, 1)]))
    expect("two layers", _holds(target, 2), [inside(0, 0, 4, 4), inside(0, 4, 4, 8)])
    expect("none", _holds(target, 0), X > 4)


@case("stencil")
def each_sample_has_one(device: iso.Device) -> None:
    target = canvas(device, "rgba16f", stencil=True, samples=4)
    target.draw(_marker(device, depth_test="less"), at=box(0, 0, 3.5, 8), color=WHITE)
    expect("the marked samples", _holds(target, 1), np.clip(4 - X, 0, 1))
    expect("the depth beside it", target.depth.read(), np.where(X < 4, 0.5, 1))
    target.clear(None, depth=None)
    expect("after a clear of only the stencil", _holds(target, 0), 1)


@case("stencil")
def it_is_shared_with_the_depth(device: iso.Device) -> None:
    first = canvas(device, stencil=True)
    first.draw(_marker(device), at=box(0, 0, 3, 8), color=WHITE)
    expect("the other target's stencil", _holds(canvas(device, depth=first.depth), 1), X < 3)
